/*
 * Idle or blocked? A server that waits for a request sleeps in the same system calls as one that
 * waits for a lock or a backend. This is the one place that tells them apart, by how a block ended.
 *
 * A block on a mutex or a file lock counts, unless the holder only sat in accept or epoll. One on a
 * full pipe, a kernel lock or vfork always counts. One on a socket never does if a request ended
 * it, and does if a local server's reply did, unless that server only waited for input. A sibling's
 * signal counts if a request was in hand. A condition variable, a semaphore or an empty pipe counts
 * if its waker was held up itself, ran on our behalf, or ran or slept while we had a request open.
 */
#pragma once

#include "chains_abi.h"
#include "explain/chains.h"
#include "explain/names.h"

/* A long block, with what the CPUs' logs say of its waker's last long wait. */
struct block_fact {
	struct block_record record;
	enum cause wait_cause;
	struct holder_key wait_behind; /* with CAUSE_CONTENTION */
};

/* Remembers threads' last blocks, so that a chain of any depth is built in one step. */
struct block_judge {
	const struct namer *names;
	struct hash_map last_blocks;
};

struct block_judge block_judge_empty(const struct namer *names);
void block_judge_release(struct block_judge *judge);

/*
 * Takes blocks in the order of their ends. Returns 1, and fills `total`, if the block held up the
 * work of a selected thread. Otherwise 0, or -ENOMEM.
 */
int block_judge_take(struct block_judge *judge, const struct block_fact *fact,
		     struct chain_total *total);

/* Whether it returned 1 for the thread's last block. */
bool block_judge_counted(const struct block_judge *judge, uint32_t kernel_tid);
