/*
 * When the scheduler probes may rest. They add to the cost of every context switch, which a program
 * that switches all the time feels. While its clients report their waits, a sample will do.
 */
#pragma once

#include "fastpath/period.h"

/* All zeros at the start. */
struct sampling {
	bool detached;
	uint64_t phase_ns; /* how long the probes have rested, or been costly */

	/* The rates that were seen lately, in waits a second; zeros if none. */
	uint64_t slowest;
	uint64_t fastest;

	/* The stretch that is being measured. */
	uint64_t length_ns;
	uint64_t waits;	  /* that clients reported */
	uint64_t wakeups; /* that the kernel saw */
};

/* Returns whether the probes should rest in the next period. */
bool sampling_step(struct sampling *sampling, const struct period *period);
