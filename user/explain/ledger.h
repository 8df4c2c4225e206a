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

struct cost {
	enum finding_kind kind;
	uint64_t measures[MEASURES]; /* MEASURE_ALL is the sum of its cells */
	struct thread_tally threads;
	struct sources sources;		 /* of its interrupts */
	struct cpu_limit limit;		 /* throttled: all zeros if it was not seen */
	const struct chain_total *total; /* blocked: NULL for blocks that have no waker yet */
	enum activity state;		 /* blocked: what its threads were in */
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
