/* What the adaptive policy remembers besides the shared state. Private to fastpath/. */
#pragma once

#include "fastpath/idle_poll.h"
#include "fastpath/quota_limiter.h"

/* A role's spins since its last judgement. */
struct evidence {
	uint64_t won;
	uint64_t lost;
	uint64_t spun_ns;
	uint64_t length_ns;
	uint64_t cpu_ns;    /* the whole group's; a full CPU while the probes are detached */
	uint64_t queued_ns; /* threads waited this long for a CPU meanwhile */
};

struct adaptive_role {
	struct evidence evidence;
	uint64_t gaps[GAP_BUCKETS]; /* recent waits, by length */
	uint64_t baseline_age_ns;
	uint64_t good_ns;   /* judged good since a failure was last forgiven */
	uint64_t credit_ns; /* what its spins have saved, less what its early trials took */
	uint32_t budget_ns;
	bool proven; /* passed a judgement since it was turned on */
};

/* The load at the start of the last trial. */
struct load_watch {
	bool armed;
	unsigned int latency; /* both medians together, in buckets */
	uint64_t cpus;
	unsigned int periods_changed;
};

struct adaptive {
	struct adaptive_role roles[ROLES];
	struct load_watch load;
	bool reporting; /* a client has reported a wait */
	bool paused; /* the state stays, but nobody spins: for a baseline, or as it is held back */
	uint64_t since_pause_ns;
	uint64_t untried_ns; /* for how long the group has worked with nothing to try */
	uint64_t gaps_age_ns;
	uint64_t queued_percent; /* of the time, lately, some thread waited for a CPU */
	unsigned int periods_crowded;
	uint64_t wakeups; /* lately */
	uint64_t outside; /* of those */
	struct quota_limiter quota;
	struct slow_loop slow_loop; /* on spinning */
	struct idle_poll idle_poll;
};
