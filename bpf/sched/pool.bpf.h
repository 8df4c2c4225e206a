/* Allocates rows, and notifies user space when it is time to free the retired ones. */
#pragma once

#include "pool_abi.h"
#include "thread.bpf.h"

MAPPED_ARRAY(pool_words, struct pool_word);
MAPPED_ARRAY(pool_cursors, struct pool_cursor);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} pool_doorbell SEC(".maps");

struct pool_control pool_control;

static __always_inline void pool_spend_budget(void)
{
	struct pool_cursor *cursor = array_lookup(&pool_cursors, bpf_get_smp_processor_id());

	if (cursor && --cursor->budget <= 0)
		doorbell_notify(&pool_doorbell, &pool_control.doorbell_armed);
}

static long take_from_next_word(__u32 unused, __u32 *number)
{
	__u32 cpu = bpf_get_smp_processor_id(), place;
	struct pool_cursor *cursor = array_lookup(&pool_cursors, cpu);
	struct pool_word *word;
	__u64 taken, lowest_free;

	if (!cursor || cursor->passed > config.word_mask)
		return LOOP_DONE;
	/* An odd step reaches every word. */
	place = (cpu + cursor->passed * (2 * cpu + 1)) & config.word_mask;
	word = array_lookup(&pool_words, place);
	if (!word)
		return LOOP_DONE;
	taken = READ_ONCE(word->taken);
	lowest_free = ~taken & (taken + 1);
	if (!lowest_free) {
		cursor->passed++;
		return LOOP_ON;
	}
	if (__sync_fetch_and_or(&word->taken, lowest_free) & lowest_free)
		return LOOP_ON;
	*number = place * WORD_ROWS + count_ones(lowest_free - 1) + 1;
	return LOOP_DONE;
}

/* NO_ROW if all are taken. A CPU finds that out once, and looks again in the next generation. */
static __always_inline __u32 pool_take(void)
{
	struct pool_cursor *cursor = array_lookup(&pool_cursors, bpf_get_smp_processor_id());
	__u32 generation = READ_ONCE(pool_control.generation), number = NO_ROW;

	if (cursor && cursor->generation != generation) {
		cursor->generation = generation;
		cursor->passed = 0;
	}
	/* Each turn passes a word, or finds that another CPU has taken a row. */
	bpf_loop((config.word_mask + 1) * (WORD_ROWS + 1), take_from_next_word, &number, 0);
	if (number != NO_ROW)
		pool_spend_budget();
	return number;
}

static __always_inline void pool_retire(__u32 number)
{
	struct pool_word *word = array_lookup(&pool_words, (number - 1) / WORD_ROWS);
	__u64 bit = 1ULL << (number - 1) % WORD_ROWS;

	/* Using the result makes the operation a barrier on arm64. */
	if (word && !(__sync_fetch_and_or(&word->retired, bit) & bit))
		pool_spend_budget();
}
