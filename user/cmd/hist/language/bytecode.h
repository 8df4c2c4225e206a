/* Turns a set's triggers into the instructions that the BPF program runs. Pure. */
#pragma once

#include "cmd/hist/language/set_events.h"

/*
 * Writes at most BYTECODE_MAX_WORDS code words, which are to stand at index `origin` of the
 * bytecode map; that is not 0. The first SET_MAX_EVENTS of them lead to each event's instructions.
 * Returns their number, or a negative errno.
 */
int bytecode_compile(const struct trigger_set *set, unsigned int origin, union hist_code_word *code,
		     struct error *err);

/* Whether the set has bytecode, even with no trigger paused. Adds a bit for each op to `ops`. */
int bytecode_check(const struct trigger_set *set, uint64_t *ops, struct error *err);
