#include "fastpath/quota_limiter.h"

#include "base/array.h"
#include "base/units.h"

/*
 * What spinning can add before the next step sees it: one more CPU for the longest period. And the
 * 5 ms slice of the quota that another CPU may hold unused (sched_cfs_bandwidth_slice_us).
 */
#define RESERVE_NS (15 * NS_PER_MS)

bool quota_limiter_step(struct quota_limiter *limiter, const struct period *period)
{
	uint64_t brim_ns = period->quota_ns / 20;
	double drained_ns;

	if (!period->quota_ns || !period->quota_period_ns) {
		limiter->level_ns = 0;
		return false;
	}
	if (period->quota_ns <= brim_ns + RESERVE_NS)
		return true;
	drained_ns = (double)(period->quota_ns - brim_ns - RESERVE_NS) * (double)period->length_ns /
		     (double)period->quota_period_ns;
	limiter->level_ns += period->quota_used_ns;
	limiter->level_ns -= (uint64_t)MIN(drained_ns, (double)limiter->level_ns);
	/* Whoever used it up, a quota that was hit has no room for spinning. */
	if (period->throttled || limiter->level_ns > period->quota_ns)
		limiter->level_ns = period->quota_ns;
	return limiter->level_ns > brim_ns;
}
