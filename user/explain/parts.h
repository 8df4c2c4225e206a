/* The parts of a request's latency. Each moment of a request belongs to one. */
#pragma once

#include "base/span.h"
#include "explain/chains.h"

/* The numbers below IN_WORK are those of enum cause. */
enum part {
	IN_UNKNOWN = CAUSE_UNKNOWN,
	IN_WORK = CAUSES,
	IN_QUEUE,
	IN_LONG_RUN,
	IN_PAUSE,
	IN_LOCK,
	IN_KERNEL_LOCK,
	IN_PIPE,
	IN_DISK,
	IN_MEMORY,
	IN_TIMER,
	IN_STOPPED,
	IN_BACKEND,
	IN_NETWORK,
	IN_INTERNAL,
	PARTS
};

const char *part_name(unsigned int part);
const char *part_words(unsigned int part); /* for a person */

/* A link's `activity` for a thread that is in that part. */
unsigned int part_state(unsigned int part);

/* Why data that had been written did not leave, or had to leave again. */
enum hold_reason {
	HOLD_CONGESTION,
	HOLD_RETRANSMISSION,
	HOLD_NAGLE,
	HOLD_WINDOW,
	HOLD_REASONS
};

extern const char *const hold_reason_names[HOLD_REASONS];

/* As the `detail` of IN_UNKNOWN: the time lay before we looked. */
enum {
	BEFORE_WE_LOOKED = 1
};

/* A part and its culprit. Compared as bytes. */
struct slice_key {
	struct holder_key who; /* of a thread, its name without digits, and no pid */
	struct peer peer;
	/*
	 * The system call of IN_DISK, the lock of IN_KERNEL_LOCK, the hold_reason of IN_NETWORK,
	 * the source of interrupts, or the part that the workers were in during IN_QUEUE.
	 */
	uint32_t detail;
	uint32_t part;
	uint32_t root_state; /* of the chain's last link */
};

/* The same for all threads of a pool. */
struct holder_key pool_key_of(const struct identity *who);
bool are_of_one_pool(const struct identity *a, const struct identity *b);

/* One request's time in a part. */
struct slice {
	struct slice_key key;
	uint64_t ns;
	uint64_t thread_ns;	  /* of that, the time that a thread of its own spent there */
	struct time_span longest; /* of the stretches, also beyond the request; the rest is of it */
	struct identity thread;	  /* that ran, or was blocked */
	struct chain chain;
};

static inline bool was_before_we_looked(const struct slice *slice)
{
	return slice->key.part == IN_UNKNOWN && slice->key.detail == BEFORE_WE_LOOKED;
}

struct slices VECTOR_MEMBERS(struct slice);

/* Adds to the slice of that key, and returns it. NULL without memory. */
struct slice *slices_add(struct slices *slices, const struct slice_key *key, uint64_t ns);

uint64_t slices_ns(const struct slices *slices, unsigned int part);

/* The largest slice of the part that has most. There is at least one slice. */
const struct slice *slices_leader(const struct slices *slices);
