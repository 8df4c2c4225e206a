/* What the files that write bytecode share: instructions, labels and registers. */
#pragma once

#include "cmd/hist/language/set_events.h"

/* A place to jump to, which may be settled later. */
typedef uint16_t label_t;

enum {
	LABEL_NEXT = 0, /* the instruction that follows */
	MAX_LABELS = 2 * BYTECODE_MAX_WORDS,
	RECORD_REG = HIST_REG_CONTEXT + 1, /* a copy of the start of the record */
	FIRST_FREE_REG = RECORD_REG + HIST_RECORD_WORDS,
};

struct emitter {
	const struct trigger_set *set;
	bool with_paused;
	union hist_code_word *code;
	unsigned int count;
	unsigned int regs;	   /* in use: give them back by restoring it */
	unsigned int record_bytes; /* that the event's instructions need in that copy */
	unsigned int label_count;
	uint16_t labels[MAX_LABELS];
	uint64_t ops;
	/* Past a limit, instructions are dropped and the bytecode is refused. */
	bool too_long, too_wide;
};

/* The trigger being compiled, and the registers of what it has computed. */
struct frame {
	struct emitter *emitter;
	const struct trigger *trigger; /* NULL for an enable trigger, which has only a filter */
	const struct event *event;
	unsigned int parameters; /* of its synthetic event */
	unsigned int references[TRIGGER_MAX_REFERENCES];
	unsigned int variables[TRIGGER_MAX_VARIABLES];
};

/* In an instruction given to emit_insn(), `next` and `fail` are labels. */
#define EMIT(emitter, ...) emit_insn(emitter, (struct hist_insn){ __VA_ARGS__ })
void emit_insn(struct emitter *emitter, struct hist_insn insn);
void emit_byte_set(struct emitter *emitter, const struct hist_byte_set *set);
label_t emit_new_label(struct emitter *emitter);
void emit_label(struct emitter *emitter, label_t label);
unsigned int emit_regs(struct emitter *emitter, unsigned int words);

/* Replaces labels by addresses from instruction `first` on. The place after the last ends a run. */
void emit_link(struct emitter *emitter, unsigned int first, unsigned int origin);

/* Each leaves its value in register `to`, unless another has it already. Returns which. */
unsigned int emit_operand(struct frame *frame, const struct operand *operand, unsigned int to);
unsigned int emit_expr(struct frame *frame, const struct expr *expr, unsigned int to);

/* Moves a value, padded with zeros or cut to `to_words`. */
void emit_move(struct emitter *emitter, unsigned int to, unsigned int to_words, unsigned int from,
	       unsigned int from_words);

void emit_filter(struct frame *frame, const struct filter *filter, label_t pass, label_t fail);
