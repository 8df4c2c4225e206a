/* The figures of a series of timed wakeups. */
#pragma once

#include <stddef.h>

#include "stats/histogram.h"

struct wakeup {
	uint64_t total_ns;
	uint64_t waking_ns; /* from sched_waking to sched_wakeup */
	uint64_t queued_ns; /* from sched_wakeup to running */
	bool was_seen;	    /* by the collector; a spin has no wakeup to see */
};

struct wakeup_figures {
	size_t count;
	size_t seen;
	uint64_t min_ns, p50_ns, p90_ns, p99_ns, max_ns;
	uint64_t waking_ns, queued_ns, rest_ns; /* they add up to p50_ns */
	struct histogram fine;			/* the caller's to release */
};

/* Sorts the wakeups, of which there is at least one. Returns 0 or -ENOMEM. */
int wakeups_summarise(struct wakeup *wakeups, size_t count, struct wakeup_figures *figures);
