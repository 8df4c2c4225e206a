/* Adds up a run's periods, and answers from them whether a fast path pays. */
#pragma once

#include "fastpath/machine.h"

/* Periods with work in them, under one kind of decision. */
struct totals_mode {
	uint64_t ns;
	uint64_t handoffs;
	uint64_t traced_ns;
	uint64_t cpu_ns; /* in that part of the time */
};

struct totals {
	uint64_t ns;
	uint64_t untraced_ns;
	uint64_t state_ns[STATES];
	uint64_t handoffs; /* wakeups, and spins won */
	uint64_t won;
	uint64_t lost;
	uint64_t gaps[GAP_BUCKETS]; /* every wait that a client reported */
	bool reported;		    /* there was one */
	bool could_run_beside;	    /* its partner: it had two CPUs, or the partner was outside */
	uint64_t near_quota_ns;
	uint64_t polling_ns;
	uint64_t polling_wanted_ns;
	struct totals_mode spinning;
	struct totals_mode off;
	struct totals_mode paused; /* parked for a moment in the midst of spinning */
};

/* `during` is the decision that was in force in the period. */
void totals_add(struct totals *totals, const struct period *period,
		const struct machine_status *during);

enum advice {
	ADVICE_SPIN,
	ADVICE_SPIN_FOR_MEDIAN,
	ADVICE_SPIN_AT_TIMES,
	ADVICE_TRY,
	ADVICE_FEW_WAITS,
	ADVICE_ONE_CPU,
	ADVICE_LONG_WAITS,
	ADVICE_SPINS_FAIL,
	ADVICE_UNPROVEN,
	ADVICE_SLOWS, /* spins win, and progress falls */
	ADVICE_TAIL,  /* the p99 rises */
	ADVICE_TAIL_IN_DOUBT,
	ADVICE_RESPONSE, /* no gain in progress, but shorter waits */
	ADVICE_QUOTA,	 /* which left no room to try */
	ADVICE_UNSEEN,	 /* the program reported no wait */
};

struct spin_summary {
	enum advice advice;
	bool reported; /* else the waits are the kernel's wakeups, and the shares unknown */
	double waits_per_s;
	double short_share;    /* of the waits: within the longest budget. NAN if unknown */
	double won_share;      /* of the spins. NAN if there were none */
	double spinning_share; /* of the time with work in it, pauses aside */
	struct totals_mode spinning;
	struct totals_mode parked;
};

/* `gain` is the slow loop's, at the end of the run. */
struct spin_summary totals_summary(const struct totals *totals, const struct gain *gain,
				   const struct fastpath_settings *settings);

enum poll_advice {
	POLL_FOR_PROGRESS,
	POLL_FOR_MEDIAN,
	POLL_NEVER_WANTED,
	POLL_UNMEASURED, /* it has no requests, and no progress that can be counted */
	POLL_UNPROVEN,
	POLL_SLOWS,
	POLL_TAIL,
	POLL_TAIL_IN_DOUBT,
};

enum poll_advice totals_poll_advice(const struct totals *totals, const struct gain *gain);
