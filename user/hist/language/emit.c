#include "hist/language/emit.h"

#include "base/array.h"

static void add_cell(struct emitter *emitter, union hist_cell cell)
{
	if (emitter->count == PLAN_MAX_CELLS)
		emitter->too_long = true;
	else
		emitter->cells[emitter->count++] = cell;
}

void emit_step(struct emitter *emitter, struct hist_step step)
{
	emitter->ops |= 1ULL << step.op;
	add_cell(emitter, (union hist_cell){ .step = step });
}

void emit_byte_set(struct emitter *emitter, const struct hist_byte_set *set)
{
	add_cell(emitter, (union hist_cell){ .set = *set });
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

unsigned int emit_slots(struct emitter *emitter, unsigned int words)
{
	emitter->slots += words;
	emitter->too_wide |= emitter->slots > HIST_SLOTS;
	return emitter->slots - words;
}

void emit_move(struct emitter *emitter, unsigned int to, unsigned int to_words, unsigned int from,
	       unsigned int from_words)
{
	if (to == from && to_words <= from_words)
		return;
	if (to_words == 1) /* the cheaper step */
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
		struct hist_step *step = &emitter->cells[i++].step;

		if (step->op == HIST_OP_MATCH) {
			step->b = origin + i;
			i += step->size;
		}
		step->next = address_of(emitter, step->next, i, origin);
		step->fail = address_of(emitter, step->fail, i, origin);
	}
}
