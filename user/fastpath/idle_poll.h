/*
 * When a group's idle CPUs should poll. A fast loop wants that while the group is often woken onto
 * an idle CPU, and a slow loop of its own keeps it only where it is proven to pay.
 *
 * Polling takes all of a CPU's idle time, and spinning only a part. So spinning is compared with
 * polling off, and polling must gain on top of whatever spinning was kept.
 */
#pragma once

#include "fastpath/slow_loop.h"

struct idle_poll_status {
	bool is_on;
	bool is_wanted; /* by the fast loop */
	struct slow_status slow;
};

struct idle_poll {
	struct idle_poll_status status;
	struct slow_loop slow_loop;
	uint32_t seed;
	bool spinning_was_proven;

	/* The stretch that is being measured. */
	uint64_t length_ns;
	uint64_t wakeups;
	uint64_t idle_wakeups;

	uint64_t wakeups_per_s; /* in the last one */
	uint64_t since_busy_ns;
};

void idle_poll_init(struct idle_poll *poll, uint32_t seed);

/* `spinning` has had its step for this period. */
void idle_poll_step(struct idle_poll *poll, const struct period *period,
		    const struct slow_loop *spinning);
