/*
 * A process that asks idle CPUs to poll, on a lease. It lets go when the lease runs out or when we
 * end, so no CPU goes on polling for a governor that was killed or stopped.
 */
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "governor/cpu_mask.h"

/* Polling ends within a second of the last request. */
#define IDLE_LEASE_NS (900 * NS_PER_MS)

struct idle_request {
	struct cpu_mask cpus; /* empty to let go */
	bool is_for_all;      /* then one request for the machine stands for them */
	bool awaits_answer;
	uint64_t until_ns;
};

struct idle_usage {
	unsigned int cpus;  /* that it holds now */
	uint64_t polled_ns; /* by all CPUs while it held them; up to a tenth of a second late */
};

struct idle_guard;

/* Before any thread starts. `run_dir` must outlive it. */
int idle_guard_start(const char *run_dir, struct idle_guard **out, struct error *err);

/* When these return, the machine's settings are as they were. Both accept NULL. */
void idle_guard_stop(struct idle_guard *guard);
void idle_guard_free(struct idle_guard *guard);

/* Waits only if it `awaits_answer`. Fails if the guard has died, or could not do it. */
int idle_guard_ask(struct idle_guard *guard, const struct idle_request *request, struct error *err);

struct idle_usage idle_guard_usage(const struct idle_guard *guard);
