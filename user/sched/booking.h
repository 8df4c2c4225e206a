/* Blames waits, ended or still open, and long blocks, and books them to their threads. */
#pragma once

#include "explain/cause.h"
#include "sched/causes.h"
#include "sched/usage.h"

struct booking {
	const struct causes_opts *opts;
	struct members *members;
	struct usage *usage;
	struct blame_source source;
	struct block_judge blocks;
	unsigned int thinning; /* from events_end_drain() */
	/* Entries of the logs read for blame, since the caller last reset these. */
	uint64_t sampled_work;
	uint64_t other_work; /* the sampler cannot lessen this, so it is not held against it */
};

/* All return 0 or -ENOMEM. `stack` may be NULL. */
int book_wait(struct booking *booking, const struct wait_event *wait,
	      const struct stack_copy *stack);
int book_sample(struct booking *booking, const struct thread_sample *sample);
int book_block(struct booking *booking, const struct block_record *record);
