/* The wall clock's logic, with the system clock as a parameter so that tests can step it. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

#define WALLCLOCK_NS_PER_S INT64_C(1000000000)

/* Written once a tick and read all the time, so it shares its cache line with nothing. */
struct wallclock {
	_Alignas(64) _Atomic int64_t latest_ns;
};

/*
 * The later of `source` and every reading so far. Relaxed order is enough: all threads agree on
 * the order of the values of one atomic, and this one only grows.
 */
static inline int64_t wallclock_read(struct wallclock *clock,
				     int (*source)(clockid_t id, struct timespec *now))
{
	struct timespec now = { 0 };

	source(CLOCK_REALTIME_COARSE, &now);

	int64_t now_ns = now.tv_sec * WALLCLOCK_NS_PER_S + now.tv_nsec;
	int64_t latest_ns = atomic_load_explicit(&clock->latest_ns, memory_order_relaxed);

	while (__builtin_expect(now_ns > latest_ns, 0)) {
		if (atomic_compare_exchange_weak_explicit(&clock->latest_ns, &latest_ns, now_ns,
							  memory_order_relaxed,
							  memory_order_relaxed))
			return now_ns;
	}
	return latest_ns;
}
