/* Blocks that held work up, summed by the thread at the end of their chain. */
#pragma once

#include "base/vector.h"
#include "explain/blame.h"

enum {
	MAX_LINKS = 4,
	CHAINS_KEPT = 8,
};

/* One thread of a chain, and what it mostly did while it held the one before it up. */
struct link {
	struct identity who;
	uint64_t ns;
	uint8_t activity;
	uint8_t cause;		  /* with ACTIVITY_WAITING */
	bool was_idle;		  /* it was waiting for a request */
	struct holder_key behind; /* with CAUSE_CONTENTION */
};

struct chain {
	uint32_t length;
	struct link links[MAX_LINKS]; /* the waker first */
};

static inline const struct link *chain_root(const struct chain *chain)
{
	return &chain->links[chain->length - 1];
}

/* Blocks whose chains ended in the same way. An empty chain stands for all that found no room. */
struct chain_total {
	struct chain chain; /* the shortest stands for all */
	struct identity blocked;
	uint8_t activity; /* of the blocked thread */
	uint32_t threads;
	uint64_t count;
	uint64_t longest_ns; /* of the blocks, as measured */
	uint64_t ns;	     /* the part of the blocks that their chains explain */
	uint64_t most_ns;    /* of that, in one block */
	uint64_t start_ns;   /* of that, which may lie before the interval */
};

struct chain_totals {
	struct chain_total *items; /* a vector */
	size_t count;
	size_t capacity;
};

/*
 * The counter that a block's time is in. A poll or a lock that timed out half way has some of its
 * time under ACTIVITY_TIMER, so the sleeps that a thread chooses all count as ACTIVITY_OTHER here.
 */
enum activity block_account(enum activity activity);

/* Leaves out the time before `from_ns`. `total` is one thread's. */
struct chain_total chain_total_since(const struct chain_total *total, uint64_t from_ns);

/* Merges it with one that ends alike. Returns 0 or -ENOMEM. */
int chain_totals_add(struct chain_totals *into, const struct chain_total *from, bool is_new_thread);
