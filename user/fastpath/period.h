/* All that a policy sees: the settings of a run, and what happened in one period. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "buckets.h"
#include "client/gaps.h"
#include "role.h"

#define WINDOW_BUCKETS 80

#define FASTPATH_PERIOD_NS 400000U
#define FASTPATH_BUCKET_NS 1024U
#define FASTPATH_MAX_SPIN_NS 40000U

/* Limits on input. Within them no policy's arithmetic overflows. */
#define FASTPATH_CPUS_LIMIT 65536U
#define FASTPATH_PERIOD_MIN_NS 50000U
#define FASTPATH_PERIOD_LIMIT_NS 250000000U
#define FASTPATH_BUCKET_LIMIT_NS 1000000000U
#define FASTPATH_COUNT_LIMIT UINT32_MAX
#define FASTPATH_TIME_LIMIT_NS (UINT64_C(1) << 44)

static inline enum role other_role(enum role role)
{
	return role == DISPATCHER ? WORKER : DISPATCHER;
}

enum policy {
	POLICY_ADAPTIVE,
	POLICY_SYSTRAP,
	POLICIES
};

struct fastpath_settings {
	enum policy policy;
	uint32_t cpus; /* at the start */
	bool never;
	uint32_t period_ns;
	uint32_t bucket_ns;
	uint32_t max_spin_ns;
	bool counts_progress; /* whenever the slow loop asks; recordings before version 3 did not */
	uint32_t seed;	      /* for the order of the slow loop's stints */
	bool needs_client;    /* only clients follow, so nothing is tried until one reports */
	bool idle_poll;	      /* idle CPUs may be asked to poll */
	uint32_t version;     /* of the recording that these were read from */
};

#define FASTPATH_DEFAULTS                                                                          \
	{                                                                                          \
		.policy = POLICY_ADAPTIVE, .cpus = 1, .period_ns = FASTPATH_PERIOD_NS,             \
		.bucket_ns = FASTPATH_BUCKET_NS, .max_spin_ns = FASTPATH_MAX_SPIN_NS,              \
	}

struct period_role {
	uint64_t latencies[WINDOW_BUCKETS]; /* the kernel's wakeups, and handoffs to a spinner */
	bool used;
	uint64_t preempted_ns; /* runnable, after losing the CPU */

	/* From clients. Each of their waits is in either `won` or `parked`, by its length. */
	uint64_t won[GAP_BUCKETS];
	uint64_t parked[GAP_BUCKETS];
	uint64_t lost; /* spins that gained nothing */
	uint64_t spun_ns;
};

struct period {
	struct period_role roles[ROLES];
	uint64_t length_ns;
	uint64_t untraced;	/* 1: the probes were off, so there is only what clients reported */
	uint64_t cpu_ns;	/* the group ran this long */
	uint64_t neighbours_ns; /* threads outside the group waited this long behind it */
	uint64_t awake;		/* workers */
	uint64_t cpus;
	uint64_t outside;      /* wakeups that no thread of the group gave */
	uint64_t idle_wakeups; /* that took a CPU out of idle */

	/* Progress. Writes are counted only while the slow loop asks for them. */
	uint64_t counted;		    /* 1: they were, for the whole period */
	uint64_t progress;		    /* what clients gave to wakelat_progress() */
	uint64_t sends;			    /* on network sockets */
	uint64_t writes;		    /* to anything else outside the group */
	uint64_t bytes;			    /* of both */
	uint64_t requests[REQUEST_BUCKETS]; /* that were answered, by their latency */

	/* All zeros without a quota that the group could reach. */
	uint64_t allowed_cpus; /* by affinity alone; `cpus` is at most the quota, rounded down */
	uint64_t quota_ns;
	uint64_t quota_period_ns;
	uint64_t quota_used_ns; /* by all that share the quota */
	uint64_t throttled;	/* 1: they ran into it */
};

/* On how many CPUs the group can run at one moment. A quota limits only for how long. */
static inline uint64_t period_parallel_cpus(const struct period *period)
{
	return period->allowed_cpus ? period->allowed_cpus : period->cpus;
}

/* The latencies that the kernel saw: those that are not of a spin won. */
static inline uint64_t period_wakeups(const struct period *period)
{
	uint64_t wakeups = 0;

	for (const struct period_role *role = period->roles; role < period->roles + ROLES; role++) {
		uint64_t won = gaps_total(role->won);
		uint64_t handoffs = 0;

		for (int i = 0; i < WINDOW_BUCKETS; i++)
			handoffs += role->latencies[i];
		wakeups += handoffs > won ? handoffs - won : 0;
	}
	return wakeups;
}

/* The waits that clients reported. */
static inline uint64_t period_waits(const struct period *period)
{
	uint64_t waits = 0;

	for (const struct period_role *role = period->roles; role < period->roles + ROLES; role++)
		waits += gaps_total(role->won) + gaps_total(role->parked);
	return waits;
}

static inline uint64_t requests_total(const uint64_t requests[REQUEST_BUCKETS])
{
	uint64_t total = 0;

	for (int i = 0; i < REQUEST_BUCKETS; i++)
		total += requests[i];
	return total;
}
