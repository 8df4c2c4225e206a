/*
 * Keeps spinning from running a group into its CPU quota. It is a leaky bucket: CPU time fills it,
 * and it drains a little more slowly than the quota allows. Nobody spins while it is over its
 * brim, so no stretch of one quota period holds more than the quota because of spinning.
 */
#pragma once

#include "fastpath/period.h"

/* All zeros at the start. */
struct quota_limiter {
	uint64_t level_ns;
};

/* Returns whether spinning must pause in the next period. */
bool quota_limiter_step(struct quota_limiter *limiter, const struct period *period);
