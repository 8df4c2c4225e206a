/* A wall clock for hot paths that never goes backwards. */
#include "wallclock.h"

#include "wakelat.h"

/*
 * The kernel moves the coarse clock at each tick, and by whole ticks, so it lags by up to two.
 * If the CPU that keeps time stalls, another steps in after five more (MAX_STALLED_JIFFIES).
 */
#define MOST_TICKS_BEHIND 7

static struct wallclock wall;

int64_t wakelat_time_ns(void)
{
	return wallclock_read(&wall, clock_gettime);
}

int64_t wakelat_time(void)
{
	return (int64_t)((uint64_t)wallclock_read(&wall, clock_gettime) / WALLCLOCK_NS_PER_S);
}

int64_t wakelat_time_staleness_ns(void)
{
	struct timespec tick = { 0 };

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	return MOST_TICKS_BEHIND * (tick.tv_sec * WALLCLOCK_NS_PER_S + tick.tv_nsec);
}
