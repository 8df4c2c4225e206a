/* One wait: its budget, its spin and its report. Private; shared by the events and the shim. */
#pragma once

#include "client/link.h"
#include "client/wakelat.h"

/* About half a microsecond of polls, in which the clock would cost more than it tells. */
#define UNTIMED_POLLS 16

/* Longer between two polls means that the spinner was off its CPU, and gained nothing. */
#define ABSENT_NS 5000

struct wait {
	struct spin_counts *counts; /* NULL with no governor */
	uint32_t budget_ns;
	uint64_t start_ns; /* CLOCK_MONOTONIC; 0 until the clock is read */

	/* The caller sets these, if there is one, so that no spin outlasts a timeout. */
	const struct timespec *deadline;
	clockid_t deadline_clock;
};

INTERNAL void wakelat_wait_begin(struct wait *wait, enum wakelat_role role);

/* The timed part of wait_spin(). */
INTERNAL bool wakelat_wait_spin_on(struct wait *wait, bool (*ready)(void *), void *arg);

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	/* `yield` is a no-op on most cores. */
	__asm__ volatile("isb" ::: "memory");
#endif
}

static inline void count_one(_Atomic uint32_t *counter)
{
	atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

/* Polls for the budget. If it returns false, park between wait_parking() and wait_woken(). */
static inline bool wait_spin(struct wait *wait, bool (*ready)(void *), void *arg)
{
	if (!wait->budget_ns)
		return false;
	/* What is ready at once was no wait, and says nothing about spinning. */
	if (ready(arg))
		return true;
	for (int i = 0; i < UNTIMED_POLLS; i++) {
		cpu_relax();
		if (ready(arg)) {
			count_one(&wait->counts->quick);
			return true;
		}
	}
	return wakelat_wait_spin_on(wait, ready, arg);
}

static inline void wait_parking(struct wait *wait)
{
	if (wait->counts && !wait->start_ns)
		wait->start_ns = link_clock_ns(CLOCK_MONOTONIC);
}

/* A wait that timed out was not for another thread, so no spin would have won it. */
static inline void wait_woken(const struct wait *wait, bool handed_off)
{
	if (!wait->counts)
		return;
	count_one(&wait->counts->parked[handed_off ? gap_bucket(link_clock_ns(CLOCK_MONOTONIC) -
								wait->start_ns)
						   : GAP_OPEN_BUCKET]);
}
