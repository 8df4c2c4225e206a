/*
 * Run time in one word, so that the loader can read it while it grows: twice the nanoseconds so
 * far, and while it runs, plus one and less twice the time at which it started.
 */
#pragma once

#include "types.h"

enum {
	RUN_CLOCK_RUNNING = 1
};

ALWAYS_INLINE bool run_clock_is_running(__u64 clock)
{
	return clock & RUN_CLOCK_RUNNING;
}

ALWAYS_INLINE __u64 run_clock_started(__u64 clock, __u64 now_ns)
{
	return clock - 2 * now_ns + RUN_CLOCK_RUNNING;
}

ALWAYS_INLINE __u64 run_clock_stopped(__u64 clock, __u64 now_ns)
{
	return clock + 2 * now_ns - RUN_CLOCK_RUNNING;
}

ALWAYS_INLINE __u64 run_clock_advanced(__u64 clock, __u64 ns)
{
	return clock + 2 * ns;
}

/* A clock that was started after `now_ns` reads too little, and 0 at the least. */
ALWAYS_INLINE __u64 run_clock_ns(__u64 clock, __u64 now_ns)
{
	__s64 twice_ns = run_clock_is_running(clock) ? run_clock_stopped(clock, now_ns) : clock;

	return twice_ns > 0 ? twice_ns / 2 : 0;
}
