/* The hist program's memory. User space sizes and maps all three arrays. */
#pragma once

#include "common.bpf.h"
#include "hist_abi.h"

MAPPED_ARRAY(hist_bytecode, union hist_code_word);
MAPPED_ARRAY(hist_arena, __u64);
MAPPED_ARRAY(hist_regfiles, struct hist_regfile);

static __always_inline const union hist_code_word *code_word(__u32 index)
{
	return array_lookup(&hist_bytecode, index);
}

static __always_inline __u64 *arena_word(__u32 index)
{
	return array_lookup(&hist_arena, index);
}

static __always_inline __u64 *reg(struct hist_regfile *rf, __u64 index)
{
	index &= HIST_REGS - 1;
	barrier_var(index);
	return &rf->reg[index];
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

/* What the callbacks of bpf_loop() share. Whatever changes is in the register file. */
struct hist_run {
	void *ctx;
	struct hist_regfile *rf;
	const struct hist_insn *insn;
};

enum {
	LOOP_LONGEST = 1 << 23
};
