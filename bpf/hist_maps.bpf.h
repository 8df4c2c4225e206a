/* The hist program's memory. The loader sizes and maps all three arrays. */
#pragma once

#include "common.bpf.h"
#include "hist_abi.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, union hist_cell);
} hist_plan SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, __u64);
} hist_arena SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct hist_workspace);
} hist_workspaces SEC(".maps");

/* The kernel turns these lookups into a bounds check and an addition. */
static __always_inline const union hist_cell *plan_cell(__u32 index)
{
	return bpf_map_lookup_elem(&hist_plan, &index);
}

static __always_inline __u64 *arena_word(__u32 index)
{
	return bpf_map_lookup_elem(&hist_arena, &index);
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
	LOOP_ON,
	LOOP_DONE
};
enum {
	LOOP_LONGEST = 1 << 23
};
