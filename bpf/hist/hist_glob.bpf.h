/* Matches a string against a glob that user space has turned into sets of bytes. */
#pragma once

#include "hist_maps.bpf.h"

static __always_inline bool set_has(const struct hist_byte_set *set, __u8 byte)
{
	__u64 word = byte / 64;

	barrier_var(word);
	return set->bits[word & 3] >> (byte % 64) & 1;
}

/* On a mismatch only the latest `*` needs to take one byte more, so there is no recursion. */
static long glob_advance(__u32 round, struct hist_run *run)
{
	const struct hist_insn *insn = run->insn;
	struct hist_regfile *rf = run->rf;
	const union hist_code_word *code = code_word(insn->b + rf->glob_at);
	__u64 at = rf->text_at & (HIST_TEXT_BYTES - 1);
	bool glob_left = code && rf->glob_at < insn->size;
	__u8 byte;

	barrier_var(at);
	byte = ((__u8 *)reg(rf, insn->a))[at];
	if (glob_left && set_has(&code->set, 0)) {
		rf->glob_retry = ++rf->glob_at;
		rf->text_retry = rf->text_at;
		rf->matched = rf->glob_at == insn->size;
		return rf->glob_at == insn->size ? LOOP_DONE : LOOP_ON;
	}
	if (!byte) {
		rf->matched = !glob_left;
		return LOOP_DONE;
	}
	if (glob_left && set_has(&code->set, byte)) {
		rf->glob_at++;
		rf->text_at++;
		return LOOP_ON;
	}
	if (!rf->glob_retry)
		return LOOP_DONE;
	rf->glob_at = rf->glob_retry;
	rf->text_at = ++rf->text_retry;
	return LOOP_ON;
}

static __always_inline bool glob_match(void *ctx, struct hist_regfile *rf,
				       const struct hist_insn *insn)
{
	struct hist_run run = { ctx, rf, insn };

	rf->text_at = rf->glob_at = rf->glob_retry = rf->matched = 0;
	bpf_loop(LOOP_LONGEST, glob_advance, &run, 0);
	return rf->matched;
}
