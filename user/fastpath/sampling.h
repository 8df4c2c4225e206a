/*
 * When the scheduler probes may be detached. They add to the cost of every context switch, which a
 * program that switches all the time feels. For such a program a sample has to do.
 */
#pragma once

#include "fastpath/machine.h"

/* All zeros at the start. */
struct sampling {
	bool detached;
	uint64_t phase_ns; /* how long the probes have been detached, or been costly */

	/* The rates that were seen lately, in waits a second; zeros if none. */
	uint64_t slowest;
	uint64_t fastest;
	uint64_t latest;

	/* The stretch that is being measured. */
	uint64_t length_ns;
	uint64_t waits;	  /* that clients reported */
	uint64_t wakeups; /* that the kernel saw */
};

/*
 * Returns whether the probes should be detached in the next period. While the slow loop
 * compares, they would slow the parked arm alone, and that would pass for a gain.
 */
bool sampling_step(struct sampling *sampling, const struct period *period,
		   const struct machine_status *status);
