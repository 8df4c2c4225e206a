/* What the files that write a plan share: steps, labels and slots. */
#pragma once

#include "hist/language/bytecode.h"

/* A place to jump to, which may be settled later. */
typedef uint16_t label_t;

enum {
	LABEL_NEXT = 0, /* the step that follows */
	MAX_LABELS = 2 * PLAN_MAX_CELLS,
	RECORD_SLOT = HIST_SLOT_CONTEXT + 1, /* a copy of the start of the record */
	FIRST_FREE_SLOT = RECORD_SLOT + HIST_RECORD_WORDS,
};

struct emitter {
	const struct trigger_set *set;
	bool with_paused;
	union hist_cell *cells;
	unsigned int count;
	unsigned int slots;	   /* in use: give them back by restoring it */
	unsigned int record_bytes; /* that the event's steps need in that copy */
	unsigned int label_count;
	uint16_t labels[MAX_LABELS];
	uint64_t ops;
	bool too_long, too_wide; /* past a limit, steps are dropped and the plan is refused */
};

/* The trigger being planned, and the slots of what it has computed. */
struct frame {
	struct emitter *emitter;
	const struct trigger *trigger;
	unsigned int parameters; /* of its synthetic event */
	unsigned int references[TRIGGER_MAX_REFERENCES];
	unsigned int variables[TRIGGER_MAX_VARIABLES];
};

/* In a step given to emit_step(), `next` and `fail` are labels. */
#define EMIT(emitter, ...) emit_step(emitter, (struct hist_step){ __VA_ARGS__ })
void emit_step(struct emitter *emitter, struct hist_step step);
void emit_byte_set(struct emitter *emitter, const struct hist_byte_set *set);
label_t emit_new_label(struct emitter *emitter);
void emit_label(struct emitter *emitter, label_t label);
unsigned int emit_slots(struct emitter *emitter, unsigned int words);

/* Replaces labels by addresses in the steps from `first` on. The place after them ends the run. */
void emit_link(struct emitter *emitter, unsigned int first, unsigned int origin);

/* Each leaves its value at slot `to`, unless it is in some slot already. Returns the slot. */
unsigned int emit_operand(struct frame *frame, const struct operand *operand, unsigned int to);
unsigned int emit_expr(struct frame *frame, const struct expr *expr, unsigned int to);

/* Moves a value, padded with zeros or cut to `to_words`. */
void emit_move(struct emitter *emitter, unsigned int to, unsigned int to_words, unsigned int from,
	       unsigned int from_words);

void emit_filter(struct frame *frame, const struct filter *filter, label_t pass, label_t fail);
