/* One wait: its budget, its spin and its report. Private; shared by the events and the shim. */
#pragma once

#include "client/link.h"
#include "client/wakelat.h"

/*
 * A spin begins with polls in which the clock would cost more than it tells. Their number is fitted
 * to this time as the thread spins, since a pause takes from 10 to 160 cycles by the make of CPU.
 */
#define UNTIMED_NS 800
#define UNTIMED_POLLS_MIN 16
#define UNTIMED_POLLS_MAX 256

/* Longer between two polls means that the spinner was off its CPU, and gained nothing. */
#define ABSENT_NS 5000

struct wait {
	struct spin_counts *counts; /* NULL with no governor */
	uint32_t budget_ns;
	bool timed;	   /* whether to read the clock around a park */
	bool slow_polls;   /* each is a system call */
	uint64_t start_ns; /* CLOCK_MONOTONIC; 0 until the clock is read */

	/* The caller sets these, if there is one, so that no spin outlasts a timeout. */
	const struct timespec *deadline;
	clockid_t deadline_clock;
};

INTERNAL void wakelat_wait_begin_afresh(struct wait *wait, enum wakelat_role role);

static inline void wait_begin(struct wait *wait, enum wakelat_role role)
{
	struct recent_decision *recent = &wakelat_recent;

	if (!recent->uses_left || recent->role != role ||
	    recent->sequence !=
		    atomic_load_explicit(&recent->page->header.sequence, memory_order_relaxed)) {
		wakelat_wait_begin_afresh(wait, role);
		return;
	}
	recent->uses_left--;
	*wait = (struct wait){ .counts = recent->counts, .budget_ns = recent->budget_ns };
}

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

/* The other thread waits for what follows a win, so a busy thread puts off the atomic addition. */
static inline void count_quick_win(const struct wait *wait)
{
	if (wakelat_recent.uses_left)
		wakelat_recent.unreported_quick++;
	else
		count_one(&wait->counts->quick);
}

/* Polls for the budget. If it returns false, park between wait_parking() and wait_woken(). */
static inline bool wait_spin(struct wait *wait, bool (*ready)(void *), void *arg)
{
	if (!wait->budget_ns)
		return false;
	/* What is ready at once was no wait, and says nothing about spinning. */
	if (ready(arg))
		return true;
	for (unsigned int left = wakelat_recent.untimed_polls; left; left--) {
		cpu_relax();
		if (ready(arg)) {
			count_quick_win(wait);
			return true;
		}
	}
	return wakelat_wait_spin_on(wait, ready, arg);
}

static inline void wait_parking(struct wait *wait)
{
	if (wait->timed && !wait->start_ns)
		wait->start_ns = link_clock_ns(CLOCK_MONOTONIC);
}

/*
 * A park that was not timed counts as long as the last that was. A wait that timed out was not for
 * another thread, so no spin would have won it.
 */
static inline void wait_woken(const struct wait *wait, bool handed_off)
{
	if (!wait->counts)
		return;
	if (wait->start_ns && handed_off)
		wakelat_recent.gap_bucket =
			gap_bucket(link_clock_ns(CLOCK_MONOTONIC) - wait->start_ns);
	count_one(&wait->counts->parked[handed_off ? wakelat_recent.gap_bucket : GAP_OPEN_BUCKET]);
}
