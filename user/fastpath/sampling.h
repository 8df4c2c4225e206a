/*
 * When the scheduler probes may rest. They add to the cost of every context switch, which a program
 * that parks all the time feels. While its clients report those waits themselves, a sample will do.
 */
#pragma once

#include "fastpath/period.h"

/* All zeros at the start. */
struct sampling {
	bool resting;
	uint64_t phase_ns;    /* since the probes last went on or off */
	uint64_t parks_per_s; /* as the rest began */

	/* The stretch that is being measured. */
	uint64_t length_ns;
	uint64_t parked;
	uint64_t won;
};

/* Returns whether the probes should rest in the next period. */
bool sampling_step(struct sampling *sampling, const struct period *period);
