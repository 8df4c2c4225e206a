/* The sum of some threads' parts of an interval: all that findings are drawn from. */
#pragma once

#include "explain/interval.h"

struct open_wait {
	struct identity who;
	uint64_t ns;
};

/* Some of the threads, with the one that has most of the time. */
struct thread_tally {
	uint32_t threads;
	uint64_t ns;
	uint64_t most_ns;
	struct identity most;
};

struct summary {
	uint64_t span_ns;
	uint32_t threads;
	uint64_t ns[COUNTERS];
	struct row waits; /* those that ended; the caller merges them in */

	/* After summary_finish(), `blame` adds up to ns[ACTIVITY_WAITING]. */
	struct blame blame;
	uint64_t slow_ns[CAUSES];
	uint64_t slow_own_ns;
	/* A bit for each cause that holds one thread up badly, however well the others do. */
	unsigned int single_thread_causes;
	bool single_thread_neighbours;
	struct stalls *stalls; /* may be NULL */

	VECTOR(struct open_wait) open_waits; /* longest first */
	struct thread_tally starved;	     /* most_ns is the whole wait, and ns its part here */
	struct blame starved_blame;

	struct cpu_limit limit; /* the quota that throttled one thread most */
	uint64_t limit_ns;

	uint64_t interrupted_ns;
	uint64_t stolen_ns;
	uint64_t reclaim_ns;
	struct sources interrupters;
	struct thread_tally cpu_bound; /* threads that hardly ever blocked, and mostly ran */
	bool is_surely_cpu_bound;      /* one of them lost little to waits, interrupts or steal */
	uint64_t busy_disk_ns;	       /* of threads that had something to do most of the time */

	struct blockages blockages; /* costliest first */
	struct thread_tally open_locks;
	struct thread_tally stopped;
};

struct summary summary_empty(uint64_t span_ns);
void summary_release(struct summary *summary);

/* Both return 0 or -ENOMEM. */
int summary_add(struct summary *summary, const struct thread_times *times);
int summary_finish(struct summary *summary);

uint64_t summary_blocked_ns(const struct summary *summary);

/* Waiting's share of the time that a CPU was wanted, from 0 to 100. */
double summary_wait_percent(const struct summary *summary);
