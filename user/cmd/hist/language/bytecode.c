#include "cmd/hist/language/bytecode.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "cmd/hist/language/emit.h"

static void compile_event(struct emitter *e, const struct event *event, unsigned int parameters);

/* A variable is found by this event's key, cut or padded to the width of its owner's. */
static unsigned int compile_key(struct frame *frame)
{
	const struct trigger *trigger = frame->trigger;
	unsigned int words = trigger->shape.key_words, widest = words, key;
	struct emitter *e = frame->emitter;

	for (unsigned int i = 0; i < trigger->reference_count; i++)
		widest = MAX(widest, trigger->references[i].owner->shape.key_words);
	key = emit_regs(e, widest);
	for (unsigned int i = 0; i < trigger->key_count; i++) {
		const struct column *column = &trigger->keys[i];
		unsigned int to = key + column->word - HIST_ROW_KEY;
		unsigned int width = value_words(expr_type(&column->value));

		emit_move(e, to, width, emit_expr(frame, &column->value, to), width);
	}
	emit_move(e, key, widest, key, words);
	return key;
}

static void compile_lookups(struct frame *frame, unsigned int key, label_t ignore)
{
	const struct hist_table *found = NULL;
	struct emitter *e = frame->emitter;
	unsigned int row = emit_regs(e, 1);

	for (unsigned int i = 0; i < frame->trigger->reference_count; i++) {
		const struct reference *reference = &frame->trigger->references[i];
		unsigned int words = value_words(expr_type(&reference->variable->value));
		const struct hist_table *table = reference->owner->table;

		if (table != found)
			EMIT(e, HIST_OP_FIND, .fail = ignore, .to = row, .a = key,
			     .table = table->ref);
		found = table;
		frame->references[i] = emit_regs(e, words);
		EMIT(e, HIST_OP_FETCH, reference->once ? HIST_ONCE : 0, .fail = ignore,
		     .to = frame->references[i], .b = row, .value = reference->variable->word,
		     .size = words);
	}
}

static void compile_updates(struct frame *frame, unsigned int row)
{
	const struct trigger *trigger = frame->trigger;
	struct emitter *e = frame->emitter;

	for (unsigned int i = 0; i < trigger->sum_count; i++) {
		const struct column *sum = &trigger->sums[i];

		if (sum->word != HIST_ROW_HITS)
			EMIT(e, HIST_OP_SUM, .a = emit_expr(frame, &sum->value, emit_regs(e, 1)),
			     .b = row, .value = sum->word);
	}
	for (unsigned int i = 0; i < trigger->variable_count; i++) {
		const struct variable *variable = &trigger->variables[i];
		unsigned int words = value_words(expr_type(&variable->value));

		frame->variables[i] = emit_expr(frame, &variable->value, emit_regs(e, words));
		EMIT(e, HIST_OP_ASSIGN, .a = frame->variables[i], .b = row, .value = variable->word,
		     .size = words);
	}
}

static void compile_save(struct frame *frame, const struct action *action, unsigned int row)
{
	struct emitter *e = frame->emitter;
	unsigned int word = action->word + 1, spare = emit_regs(e, HIST_VALUE_WORDS);

	for (unsigned int i = 0; i < action->parameter_count; i++) {
		unsigned int words = value_words(action->parameters[i].type);

		EMIT(e, HIST_OP_STORE, .a = emit_operand(frame, &action->parameters[i], spare),
		     .b = row, .value = word, .size = words);
		word += words;
	}
}

/* Stores a value as a field of another type holds it. */
static void compile_convert(struct emitter *e, unsigned int to, struct value_type type,
			    unsigned int from, struct value_type from_type)
{
	unsigned int last = to + (type.size - 1) / 8, kept_bits = (type.size - 1) % 8 * 8;

	if (type.kind == VALUE_NUMBER && type.size < 8) {
		EMIT(e, HIST_OP_NARROW, type.is_signed ? HIST_SIGNED : 0, .to = to, .a = from,
		     .bits = 8 * type.size);
		return;
	}
	emit_move(e, to, value_words(type), from, value_words(from_type));
	if (type.kind != VALUE_STRING)
		return;
	/* A string ends within its field, whatever it came from. */
	if (kept_bits)
		EMIT(e, HIST_OP_NARROW, .to = last, .a = last, .bits = kept_bits);
	else
		EMIT(e, HIST_OP_CONST, .to = last);
}

/* A synthetic event exists only as its triggers' instructions, written out where it is emitted. */
static void compile_trace(struct frame *frame, const struct action *action)
{
	const struct event *event = action->emits;
	const struct field *last = &event->fields[event->field_count - 1];
	struct emitter *e = frame->emitter;
	unsigned int parameters = emit_regs(e, last->offset + value_words(last->type));

	for (unsigned int i = 0; i < event->field_count; i++) {
		const struct operand *parameter = &action->parameters[i];
		const struct field *field = &event->fields[i];
		unsigned int to = parameters + field->offset, words = value_words(parameter->type);
		unsigned int spare = emit_regs(e, words);

		compile_convert(e, to, field->type,
				emit_operand(frame, parameter,
					     words > value_words(field->type) ? spare : to),
				parameter->type);
		e->regs = spare;
	}
	compile_event(e, event, parameters);
}

static void compile_action(struct frame *frame, const struct action *action, unsigned int row)
{
	struct emitter *e = frame->emitter;
	label_t done = emit_new_label(e);
	unsigned int regs = e->regs;

	if (action_is_tracked(action))
		EMIT(e, action->handler == HANDLER_MAX ? HIST_OP_MAX : HIST_OP_CHANGE, .fail = done,
		     .a = frame->variables[action->variable], .b = row, .value = action->word);
	if (action->emits)
		compile_trace(frame, action);
	else if (!action->is_snapshot)
		compile_save(frame, action, row);
	emit_label(e, done);
	e->regs = regs;
}

/* A register with 0, as the "row" of an instruction that names a word of the arena outright. */
static unsigned int emit_zero(struct emitter *e)
{
	unsigned int zero = emit_regs(e, 1);

	EMIT(e, HIST_OP_CONST, .to = zero);
	return zero;
}

static void compile_enable(struct emitter *e, const struct enable_trigger *trigger,
			   unsigned int parameters)
{
	struct frame frame = { .emitter = e, .event = trigger->event, .parameters = parameters };
	label_t passed = emit_new_label(e), done = emit_new_label(e);
	unsigned int regs = e->regs, zero, state;

	if (trigger->filter)
		emit_filter(&frame, trigger->filter, passed, done);
	emit_label(e, passed);
	zero = emit_zero(e);
	if (trigger->count != ENABLE_UNLIMITED)
		EMIT(e, HIST_OP_DECREMENT, .fail = done, .b = zero, .value = trigger->count_word);
	state = emit_regs(e, 1);
	EMIT(e, HIST_OP_CONST, .to = state, .value = trigger->enables);
	for (unsigned int i = 0; i < e->set->trigger_count; i++) {
		const struct trigger *switched = e->set->triggers[i];

		if (switched->event == trigger->target)
			EMIT(e, HIST_OP_STORE, .a = state, .b = zero,
			     .value = switched->active_word, .size = 1);
	}
	emit_label(e, done);
	e->regs = regs;
}

static void compile_trigger(struct emitter *e, const struct trigger *trigger,
			    unsigned int parameters)
{
	struct frame frame = {
		.emitter = e, .trigger = trigger, .event = trigger->event, .parameters = parameters
	};
	label_t passed = emit_new_label(e), done = emit_new_label(e);
	unsigned int regs = e->regs, key, row;

	if (trigger->is_switched)
		EMIT(e, HIST_OP_FETCH, .fail = done, .b = emit_zero(e),
		     .value = trigger->active_word);
	if (trigger->filter)
		emit_filter(&frame, trigger->filter, passed, done);
	emit_label(e, passed);
	key = compile_key(&frame);
	compile_lookups(&frame, key, done);
	row = emit_regs(e, 1);
	EMIT(e, HIST_OP_HIT, .fail = done, .to = row, .a = key, .table = trigger->table->ref);
	compile_updates(&frame, row);
	for (unsigned int i = 0; i < trigger->action_count; i++)
		compile_action(&frame, &trigger->actions[i], row);
	emit_label(e, done);
	e->regs = regs;
}

/* The kernel's order: enable triggers from the newest, then hist triggers from the oldest. */
static void compile_event(struct emitter *e, const struct event *event, unsigned int parameters)
{
	for (unsigned int i = e->set->enable_count; i--;)
		if (e->set->enables[i]->event == event)
			compile_enable(e, e->set->enables[i], parameters);
	for (unsigned int i = 0; i < e->set->trigger_count && !e->too_long && !e->too_wide; i++) {
		const struct trigger *trigger = e->set->triggers[i];

		if (trigger->event == event &&
		    (!trigger->paused || trigger->is_switched || e->with_paused))
			compile_trigger(e, trigger, parameters);
	}
}

static int compile_set(struct emitter *e, unsigned int origin, struct error *err)
{
	memset(e->code, 0, SET_MAX_EVENTS * sizeof(*e->code));
	e->count = SET_MAX_EVENTS;
	e->regs = FIRST_FREE_REG;
	for (unsigned int i = 0; i < SET_MAX_EVENTS; i++) {
		const struct event *event = e->set->events[i];
		unsigned int first = e->count;

		if (!set_has_trigger_on(e->set, event) || event->kind == EVENT_SYNTHETIC)
			continue;
		e->record_bytes = 0;
		EMIT(e, HIST_OP_RECORD, .to = RECORD_REG);
		compile_event(e, event, 0);
		if (e->too_long)
			return error_input(
				err,
				"the triggers need more than %d instructions; use fewer tests, "
				"shorter patterns or fewer trace() actions",
				BYTECODE_MAX_WORDS);
		if (e->too_wide)
			return error_input(
				err,
				"one event would hold more than %d bytes of values; pass "
				"fewer strings",
				8 * HIST_REGS);
		emit_link(e, first, origin);
		e->code[first].insn.size = e->record_bytes;
		e->code[i].insn.next = e->record_bytes ? origin + first : e->code[first].insn.next;
	}
	return e->count;
}

int bytecode_compile(const struct trigger_set *set, unsigned int origin, union hist_code_word *code,
		     struct error *err)
{
	struct emitter emitter = { .set = set, .code = code };

	return compile_set(&emitter, origin, err);
}

int bytecode_check(const struct trigger_set *set, uint64_t *ops, struct error *err)
{
	struct emitter emitter = { .set = set, .with_paused = true };
	int result;

	emitter.code = malloc(BYTECODE_MAX_WORDS * sizeof(*emitter.code));
	if (!emitter.code)
		return error_no_memory(err);
	result = compile_set(&emitter, 1, err);
	free(emitter.code);
	*ops |= emitter.ops;
	return MIN(result, 0);
}
