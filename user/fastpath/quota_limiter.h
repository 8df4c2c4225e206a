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

/* Whether it is so full that the pause will last for half a quota period or more. */
static inline bool quota_limiter_is_full(const struct quota_limiter *limiter,
					 const struct period *period)
{
	return period->quota_ns && limiter->level_ns > period->quota_ns / 2;
}

/* Returns whether spinning must pause in the next period. */
bool quota_limiter_step(struct quota_limiter *limiter, const struct period *period);
