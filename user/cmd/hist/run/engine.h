/* The kernel's side of a set of triggers: loads the program, and gives it each new bytecode. */
#pragma once

#include "probe/select.h"
#include "symbols/kernel.h"
#include "cmd/hist/language/set.h"

enum {
	ENGINE_LIVE_MIB = 64 /* for tables, when they are not known beforehand */
};

struct engine;

struct engine_opts {
	struct selector *selector;
	/* A set that has been through every change to come; NULL if those are not known. */
	const struct trigger_set *dry_run;
	uint64_t table_words; /* room for tables */
};

int engine_new(const struct engine_opts *opts, struct engine **out, struct error *err);
void engine_free(struct engine *engine); /* accepts NULL */

/*
 * Gives new tables their place and switches to the set's bytecode, for all events at one instant.
 * After a failure the former bytecode goes on.
 */
int engine_apply(struct engine *engine, struct trigger_set *set, struct error *err);

/* Loaded when first needed. NULL if they cannot be read. */
const struct kernel_symbols *engine_symbols(struct engine *engine);

/* As uprobes_fd() and uprobes_poll(). The descriptor is -1 if there can be no uprobes. */
int engine_fd(const struct engine *engine);
int engine_poll(struct engine *engine, struct error *err);

/* Ends counting for good. No table changes once this has returned. */
void engine_stop(struct engine *engine);

/* A table's words, once engine_apply() has placed it. */
const uint64_t *engine_table(const struct engine *engine, const struct hist_table *table);

/* As of now, since an enable trigger may have changed it. */
bool engine_is_paused(const struct engine *engine, const struct trigger *trigger);

/* Events that never reached the triggers, as far as the kernel tells. */
uint64_t engine_missed(const struct engine *engine);
