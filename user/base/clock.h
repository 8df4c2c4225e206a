/* The monotonic clock, which is also the one that the BPF programs read. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/units.h"

#define NO_DEADLINE UINT64_MAX

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* The time since the epoch at which the monotonic clock read `then_ns`. */
static inline uint64_t realtime_at(uint64_t then_ns)
{
	return clock_ns(CLOCK_REALTIME) - (monotonic_ns() - then_ns);
}

static inline struct timespec timespec_from_ns(uint64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S };
}
