/* All that a policy sees: the settings of a run, and what happened in one period. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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
	uint64_t untraced;	/* 1: the probes rested, so there is only what clients reported */
	uint64_t cpu_ns;	/* the group ran this long */
	uint64_t neighbours_ns; /* threads outside the group waited this long behind it */
	uint64_t awake;		/* workers */
	uint64_t cpus;
};
