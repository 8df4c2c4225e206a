/* The hist program's memory. The loader sizes and maps all three arrays. */
#pragma once

#include "common.bpf.h"
#include "hist_abi.h"

MAPPED_ARRAY(hist_plan, union hist_cell);
MAPPED_ARRAY(hist_arena, __u64);
MAPPED_ARRAY(hist_workspaces, struct hist_workspace);

static __always_inline const union hist_cell *plan_cell(__u32 index)
{
	return array_lookup(&hist_plan, index);
}

static __always_inline __u64 *arena_word(__u32 index)
{
	return array_lookup(&hist_arena, index);
}

static __always_inline __u64 *slot(struct hist_workspace *ws, __u64 index)
{
	index &= HIST_SLOTS - 1;
	barrier_var(index);
	return &ws->slot[index];
}

static __always_inline __u64 arena_read(__u32 index)
{
	volatile __u64 *word = arena_word(index);

	return word ? *word : 0;
}

static __always_inline void arena_write(__u32 index, __u64 value)
{
	volatile __u64 *word = arena_word(index);

	if (word)
		*word = value;
}

static __always_inline void arena_add(__u32 index, __u64 amount)
{
	__u64 *word = arena_word(index);

	if (word)
		__sync_fetch_and_add(word, amount);
}

/* What the callbacks of bpf_loop() share. Whatever changes is in the workspace. */
struct hist_run {
	void *ctx;
	struct hist_workspace *ws;
	const struct hist_step *step;
};

enum {
	LOOP_LONGEST = 1 << 23
};
