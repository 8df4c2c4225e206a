/* Matches a string against a glob that the loader has turned into sets of bytes. */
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
	const struct hist_step *step = run->step;
	struct hist_workspace *ws = run->ws;
	const union hist_cell *cell = plan_cell(step->b + ws->glob_at);
	__u64 at = ws->text_at & (HIST_TEXT_BYTES - 1);
	bool glob_left = cell && ws->glob_at < step->size;
	__u8 byte;

	barrier_var(at);
	byte = ((__u8 *)slot(ws, step->a))[at];
	if (glob_left && set_has(&cell->set, 0)) {
		ws->glob_retry = ++ws->glob_at;
		ws->text_retry = ws->text_at;
		ws->matched = ws->glob_at == step->size;
		return ws->glob_at == step->size ? LOOP_DONE : LOOP_ON;
	}
	if (!byte) {
		ws->matched = !glob_left;
		return LOOP_DONE;
	}
	if (glob_left && set_has(&cell->set, byte)) {
		ws->glob_at++;
		ws->text_at++;
		return LOOP_ON;
	}
	if (!ws->glob_retry)
		return LOOP_DONE;
	ws->glob_at = ws->glob_retry;
	ws->text_at = ++ws->text_retry;
	return LOOP_ON;
}

static __always_inline bool glob_match(void *ctx, struct hist_workspace *ws,
				       const struct hist_step *step)
{
	struct hist_run run = { ctx, ws, step };

	ws->text_at = ws->glob_at = ws->glob_retry = ws->matched = 0;
	bpf_loop(LOOP_LONGEST, glob_advance, &run, 0);
	return ws->matched;
}
