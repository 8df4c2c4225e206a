/*
 * Lost time, split into cells of (what, culprit). Each nanosecond of a thread's counters goes into
 * one cell at most, and only from within the interval. Like cells are summed into a cost, which is
 * what a gate looks at and what a finding describes.
 */
#pragma once

#include "explain/kinds.h"
#include "explain/summary.h"

struct cell {
	size_t cost;		  /* what it was lost to: an index of the ledger's costs */
	enum activity account;	  /* what it is part of: running, waiting, or a block_account() */
	enum cause cause;	  /* if it is part of waiting */
	struct holder_key holder; /* with CAUSE_CONTENTION */
	uint64_t ns;
};

/* Some threads, with the one that has most of something. */
struct thread_tally {
	uint64_t count;
	uint64_t most_ns;
	struct identity most;
};

/* What a cost adds to requests. */
struct request_cost {
	const struct holdup *main; /* the one that its finding names; NULL for none */
	uint64_t main_ns;
	const struct holdup *worst; /* the one of worst_ns */
	uint64_t ns[GROUPS];	    /* for each request of the group */
	double share;		    /* of a group's time; the larger */
	uint64_t worst_ns;	    /* of one request */
	double worst_share;	    /* of the slowest request's latency */
	uint64_t longest_ns;	    /* of one incident */
	uint64_t count;		    /* of the requests that felt it */
	uint64_t incidents;
	uint64_t total_ns; /* of all requests */
	uint64_t thread_ns;
	bool is_felt; /* it passes its gate, however short */
	bool is_of_streams;
};

struct cost {
	enum finding_kind kind;
	uint64_t measures[MEASURES]; /* MEASURE_ALL is the sum of its cells */
	struct thread_tally threads;
	struct sources sources;		 /* of its interrupts */
	struct cpu_limit limit;		 /* throttled: all zeros if it was not seen */
	const struct chain_total *total; /* blocked: NULL for blocks that have no waker yet */
	const struct thread_times *open; /* blocked: with the longest of those; may be NULL */
	unsigned int state;		 /* blocked: what its threads were in, as in a link */
	struct request_cost requests;
	bool is_superseded; /* requests have shown that its thread time says nothing */
};

struct ledger {
	const struct summary *summary;
	VECTOR(struct cell) cells;
	/* One for each kind, at that index; then one for each quota and each way of blocking. */
	VECTOR(struct cost) costs;
	struct chain_totals chains;
};

/* The summary is finished, and must outlive it. Returns 0 or -ENOMEM; release it either way. */
int ledger_build(struct ledger *ledger, const struct summary *summary);
void ledger_release(struct ledger *ledger);

/* Adds the cost's cells of waiting time to `blame`. Returns 0 or -ENOMEM. */
int ledger_blame(const struct ledger *ledger, const struct cost *cost, struct blame *blame);

/* The kind of finding for a wait with this cause. */
enum finding_kind kind_of_cause(enum cause cause, bool is_own);
