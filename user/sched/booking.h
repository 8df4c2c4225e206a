/* Blames waits, ended or still open, and long blocks, and books them to their threads. */
#pragma once

#include "sched/causes.h"
#include "sched/usage.h"
#include "explain/cause.h"

struct bookkeeper {
	const struct causes_opts *opts;
	struct members *members;
	struct usage *usage;
	struct blame_source source;
	uint64_t work; /* entries of the logs read for blame; the caller resets it */
};

/* All return 0 or -ENOMEM. `stack` may be NULL. */
int book_wait(struct bookkeeper *keeper, const struct wait_event *wait,
	      const struct stack_copy *stack);
int book_sample(struct bookkeeper *keeper, const struct thread_sample *sample);
int book_block(struct bookkeeper *keeper, const struct block_record *record);
