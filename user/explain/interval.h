/* The facts of the time between two reports. Whoever takes them from the collector owns them. */
#pragma once

#include "explain/chains.h"
#include "explain/demand.h"
#include "explain/stalls.h"
#include "stats/table.h"

/* The part of the sampled waits that one cgroup's quota caused. */
struct throttle {
	struct cpu_limit limit;
	uint64_t ns;
	uint64_t stalls;
};

struct throttles {
	struct throttle *items; /* a vector */
	size_t count;
	size_t capacity;
};

/* Merges it with one of the same limit. Returns that, or NULL without memory. */
struct throttle *throttles_add(struct throttles *into, const struct throttle *from);

/* One selected thread's part of an interval. */
struct thread_times {
	uint64_t key; /* tells it from all other threads of the run */
	struct identity who;
	uint32_t folded;       /* 0, or the number of ended threads of which this is the sum */
	bool has_ended;	       /* and nothing more will be added */
	uint64_t ns[COUNTERS]; /* exact; the first ACTIVITIES add up to its lifetime here */

	/*
	 * A sample of its waiting time, open waits included. It is right on average, and may be
	 * empty: blame_add_scaled() fits a sum of these to the exact time.
	 */
	struct blame blame;
	uint64_t slow_ns[CAUSES]; /* the part of that sample in waits of SLOW_WAIT_NS or more */
	uint64_t slow_own_ns;	  /* and of that, behind its own program */
	struct throttles throttles;
	struct stalls *stalls; /* NULL if it had none */

	/* A wait that had lasted OPEN_WAIT_NS and not ended when the interval did. */
	uint64_t open_ns; /* from its start, which may lie before the interval; 0 for none */
	struct blame open_blame;

	/* The rest only with causes_opts.for_findings. */
	uint64_t interrupted_ns; /* of its running time, as are the next two */
	uint64_t stolen_ns;
	uint64_t reclaim_ns;
	struct sources interrupters;
	uint64_t open_block_ns; /* on a mutex, or stopped, when the interval ended; like open_ns */
	uint8_t open_block_activity;
	struct chain_totals chains;
};

uint64_t lifetime_ns(const uint64_t ns[COUNTERS]);

/* Why some causes could not be known. */
enum caveat {
	CAVEAT_SCHED_EXT = 1,
	CAVEAT_CORE_SCHEDULING = 2,
};

struct interval {
	struct table *table;  /* the waits that ended; its totals have the start and the end */
	uint64_t realtime_ns; /* of its end */
	/*
	 * Of struct thread_times. With causes: each selected thread, but without for_findings only
	 * those that ran or waited. Otherwise only those with an open wait, if they were asked for.
	 */
	struct hash_map threads;
	struct hash_map demands; /* of struct demand, for each quota that was hit; for_findings */
	uint64_t lost_waits;	 /* long ones that their CPU's ring had no room for */
	uint64_t lost_records;	 /* threads' ends and long blocks, likewise */
	unsigned int caveats;
};

struct interval *interval_new(void);	       /* NULL without memory; it has no table yet */
void interval_free(struct interval *interval); /* accepts NULL */

struct time_span interval_span(const struct interval *interval);

/* Finds or adds the thread; NULL without memory. */
struct thread_times *interval_thread(struct interval *interval, uint64_t key);

/* NULL if that quota was not followed. */
struct demand *interval_demand(const struct interval *interval, const struct cpu_limit *limit);

/* Starts to follow a quota, in place of an earlier one of its cgroup. NULL without memory. */
struct demand *interval_follow(struct interval *interval, const struct cpu_limit *limit,
			       uint64_t from_ns);

/* Lengthens `into`, which may be new, by the interval that follows it. Returns 0 or -ENOMEM. */
int interval_append(struct interval *into, const struct interval *next);

/*
 * Sums the short-lived threads that have ended, so that memory grows with the values of `keys`, a
 * mask without KEY_TID, and not with the threads. `*table` has the waits of the interval so far. It
 * is replaced by one in which their rows are summed too. Returns 0 or -ENOMEM.
 */
int interval_fold(struct interval *interval, struct table **table, unsigned int keys);
