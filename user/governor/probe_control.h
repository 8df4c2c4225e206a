/*
 * Attaches and detaches a governor's probes. The period loop only asks, because an attach can wait
 * tens of milliseconds for the kernel; the main thread does the work.
 *
 * Each `is_` flag is set before its probes go, and cleared after they are back. So a period that
 * sees it clear at both ends had them throughout: they cannot go and return without a request in
 * between, and requests are made only between periods.
 */
#pragma once

#include <stdatomic.h>

#include "sched/roles.h"

struct probe_wishes {
	bool untraced;	/* the scheduler's hooks */
	bool counted;	/* progress */
	bool by_client; /* which the program reports, so that its writes need no probe */
};

struct probe_control {
	struct roles *roles;
	atomic_bool wants_untraced;
	atomic_bool wants_counted;
	atomic_bool by_client;
	atomic_bool is_untraced;
	atomic_bool is_uncounted;

	/* The period loop's own: the flags as the period began. */
	bool began_untraced;
	bool began_uncounted;
};

void probe_control_init(struct probe_control *control, struct roles *roles);

/* For the period loop. Returns whether probe_control_apply() has something to do. */
bool probe_control_ask(struct probe_control *control, struct probe_wishes wishes);

/* For the period loop: ends a period, and says what held for the whole of it. */
void probe_control_end_period(struct probe_control *control, bool *untraced, bool *counted);

/* For the main thread. */
int probe_control_apply(struct probe_control *control, struct error *err);
