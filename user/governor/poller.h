/* Turns the decision to poll into requests to the guard, for the CPUs where the group wakes. */
#pragma once

#include "fastpath/period.h"
#include "governor/idle_guard.h"
#include "governor/thread_scan.h"

struct poller;

/* For free(). NULL without memory. */
struct poller *poller_new(struct idle_guard *guard, const struct roles *roles);

/* After each period. */
int poller_step(struct poller *poller, const struct period *period, bool polls,
		const struct thread_scan_result *group, uint64_t now_ns, struct error *err);
