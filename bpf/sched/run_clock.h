/*
 * Run time in one word, so that user space can read it while it grows, with no lock and no second
 * load that could disagree with the first.
 *
 * A stopped clock holds twice the nanoseconds so far. Starting it subtracts twice the present time
 * and sets the lowest bit; stopping it adds twice the present time and clears that bit. So the bit
 * says whether it runs, and a reader stops a copy of a running clock at its own "now". The thread's
 * CPU is the one writer, and each change is one aligned store.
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
