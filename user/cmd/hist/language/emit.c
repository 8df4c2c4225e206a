#include "cmd/hist/language/emit.h"

#include "base/array.h"

static void add_word(struct emitter *emitter, union hist_code_word code)
{
	if (emitter->count == BYTECODE_MAX_WORDS)
		emitter->too_long = true;
	else
		emitter->code[emitter->count++] = code;
}

void emit_insn(struct emitter *emitter, struct hist_insn insn)
{
	emitter->ops |= 1ULL << insn.op;
	add_word(emitter, (union hist_code_word){ .insn = insn });
}

void emit_byte_set(struct emitter *emitter, const struct hist_byte_set *set)
{
	add_word(emitter, (union hist_code_word){ .set = *set });
}

label_t emit_new_label(struct emitter *emitter)
{
	if (emitter->label_count + 1 == MAX_LABELS)
		emitter->too_long = true;
	else
		emitter->label_count++;
	return emitter->label_count;
}

void emit_label(struct emitter *emitter, label_t label)
{
	emitter->labels[label] = emitter->count;
}

unsigned int emit_regs(struct emitter *emitter, unsigned int words)
{
	emitter->regs += words;
	emitter->too_wide |= emitter->regs > HIST_REGS;
	return emitter->regs - words;
}

void emit_move(struct emitter *emitter, unsigned int to, unsigned int to_words, unsigned int from,
	       unsigned int from_words)
{
	if (to == from && to_words <= from_words)
		return;
	if (to_words == 1) /* the cheaper instruction */
		EMIT(emitter, HIST_OP_NARROW, .to = to, .a = from, .bits = 64);
	else
		EMIT(emitter, HIST_OP_COPY, .to = to, .size = to_words, .a = from,
		     .b = MIN(from_words, to_words));
}

static uint16_t address_of(const struct emitter *emitter, label_t label, unsigned int following,
			   unsigned int origin)
{
	unsigned int index = label == LABEL_NEXT ? following : emitter->labels[label];

	return index == emitter->count ? 0 : origin + index;
}

void emit_link(struct emitter *emitter, unsigned int first, unsigned int origin)
{
	for (unsigned int i = first; i < emitter->count;) {
		struct hist_insn *insn = &emitter->code[i++].insn;

		if (insn->op == HIST_OP_MATCH) {
			insn->b = origin + i;
			i += insn->size;
		}
		insn->next = address_of(emitter, insn->next, i, origin);
		insn->fail = address_of(emitter, insn->fail, i, origin);
	}
}
