/* Blocks that held work up, summed by the thread at the end of their chain. */
#pragma once

#include "base/vector.h"
#include "explain/blame.h"
#include "requests_abi.h"

enum {
	MAX_LINKS = 4,
	CHAINS_KEPT = 8,
};

/* What a thread or a request can be in, besides an enum activity. */
enum link_state {
	LINK_BACKEND = ACTIVITIES,
	LINK_PIPE,
	LINK_KERNEL_LOCK,
	LINK_PAUSE,
	LINK_QUEUE,
	LINK_NETWORK,
	LINK_INTERNAL,
	LINK_STATES
};

extern const char *const state_names[LINK_STATES];

/* One thread of a chain, and what it mostly did while it held the one before it up. */
struct link {
	struct identity who;
	uint64_t ns;
	uint8_t activity;	  /* or an enum link_state */
	uint8_t cause;		  /* with ACTIVITY_WAITING */
	bool was_idle;		  /* it was waiting for a request */
	bool is_shared;		  /* `ns` is of several threads of its pool */
	struct holder_key behind; /* with CAUSE_CONTENTION */
	struct peer peer;	  /* with LINK_BACKEND */
};

struct chain {
	uint32_t length;
	struct link links[MAX_LINKS]; /* the waker first */
	uint64_t ns;		      /* the time that was followed, of one block or call */
};

static inline const struct link *chain_root(const struct chain *chain)
{
	return &chain->links[chain->length - 1];
}

/* Blocks whose chains ended in the same way. An empty chain stands for all that found no room. */
struct chain_total {
	struct chain chain; /* the shortest stands for all */
	struct identity blocked;
	uint8_t activity;   /* of the blocked thread, as in a link */
	uint32_t lock_name; /* with LINK_KERNEL_LOCK */
	uint32_t threads;
	uint64_t count;
	uint64_t longest_ns; /* of the blocks, as measured */
	uint64_t ns;	     /* the part of the blocks that their chains explain */
	uint64_t most_ns;    /* of that, in one block */
	uint64_t start_ns;   /* of that, which may lie before the interval */
};

struct chain_totals VECTOR_MEMBERS(struct chain_total);

/*
 * The counter that a block's time is in. A poll or a lock that timed out half way has some of its
 * time under ACTIVITY_TIMER, so the sleeps that a thread chooses all count as ACTIVITY_OTHER here.
 */
enum activity block_account(unsigned int activity);

/* Leaves out the time before `from_ns`. `total` is one thread's. */
struct chain_total chain_total_since(const struct chain_total *total, uint64_t from_ns);

/* Merges it with one that ends alike. Returns 0 or -ENOMEM. */
int chain_totals_add(struct chain_totals *into, const struct chain_total *from, bool is_new_thread);
