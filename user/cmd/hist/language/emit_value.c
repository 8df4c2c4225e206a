/* The instructions that compute fields, expressions and filters. */
#include <string.h>

#include "base/array.h"
#include "cmd/hist/language/emit.h"

/* A string is either kept in a row, padded so that equal ones have equal words, or only tested. */
struct string_use {
	unsigned int bytes; /* to read at most, with the NUL */
	unsigned int padded_words;
	label_t unreadable;
};

static struct string_use kept_string(struct value_type type)
{
	return (struct string_use){ 8 * value_words(type), value_words(type), LABEL_NEXT };
}

static void emit_immediate(struct emitter *e, enum hist_op op, unsigned int to, unsigned int a,
			   uint64_t value)
{
	EMIT(e, op, HIST_IMMEDIATE, .to = to, .a = a, .value = value);
}

static void emit_load(struct emitter *e, unsigned int to, unsigned int base, struct fetch_hop hop,
		      struct value_type type)
{
	EMIT(e, HIST_OP_LOAD, (type.is_signed ? HIST_SIGNED : 0) | hop.space, .to = to, .a = base,
	     .value = hop.offset, .size = type.size, .bits = 8 * type.size);
}

static void emit_string(struct emitter *e, unsigned int to, unsigned int base, struct fetch_hop hop,
			struct string_use use)
{
	EMIT(e, HIST_OP_STRING, hop.space, .fail = use.unreadable, .to = to, .a = base,
	     .value = hop.offset, .size = use.bytes, .b = use.padded_words);
}

/* Whether the copy of the record can hold these bytes. If so, it will. */
static bool copy_covers(struct emitter *e, unsigned int offset, unsigned int size)
{
	if (offset + size > 8 * HIST_RECORD_WORDS)
		return false;
	e->record_bytes = MAX(e->record_bytes, offset + size);
	return true;
}

/* A read from memory costs as much as several instructions, so all fields share one. */
static unsigned int emit_record_number(struct emitter *e, unsigned int to, unsigned int offset,
				       struct value_type type)
{
	unsigned int word = RECORD_REG + offset / 8;

	if (offset % 8 + type.size > 8 || !copy_covers(e, offset, type.size))
		emit_load(e, to, HIST_REG_CONTEXT, (struct fetch_hop){ offset, 0 }, type);
	else if (type.size == 8)
		return word;
	else
		EMIT(e, HIST_OP_NARROW, type.is_signed ? HIST_SIGNED : 0, .to = to, .a = word,
		     .value = offset % 8 * 8, .bits = 8 * type.size);
	return to;
}

/* The last hop reads the value; those before it read pointers. */
static void emit_fetch(struct emitter *e, const struct field *field, unsigned int to,
		       struct string_use use)
{
	static const struct value_type pointer = { VALUE_NUMBER, 8, false };
	const struct fetch *fetch = &field->fetch;
	unsigned int pointers = fetch->hop_count ? fetch->hop_count - 1 : 0;
	unsigned int address = emit_regs(e, 1);

	if (fetch->from_register)
		emit_move(e, address, 1, emit_record_number(e, address, field->offset, pointer), 1);
	else
		EMIT(e, HIST_OP_CONST, .to = address, .value = fetch->addend);
	if (fetch->from_register && fetch->addend)
		emit_immediate(e, HIST_OP_ADD, address, address, fetch->addend);
	for (unsigned int i = 0; i < pointers; i++)
		emit_load(e, address, address, fetch->hops[i], pointer);
	if (field->type.kind == VALUE_STRING) {
		emit_string(e, to, address, fetch->hops[pointers], use);
	} else {
		if (fetch->hop_count)
			emit_load(e, address, address, fetch->hops[pointers], field->type);
		EMIT(e, HIST_OP_NARROW, field->type.is_signed ? HIST_SIGNED : 0, .to = to,
		     .a = address, .value = fetch->shift,
		     .bits = fetch->bits ? fetch->bits : 8 * field->type.size);
	}
	e->regs--;
}

static void emit_located_string(struct emitter *e, const struct field *field, unsigned int to,
				struct string_use use)
{
	/* The low half of the word at `offset` says where the string is. */
	static const struct value_type place = { VALUE_NUMBER, 2, false };
	struct fetch_hop from = { field->origin == FIELD_REL_LOC ? field->offset + 4 : 0, 0 };
	unsigned int address = emit_regs(e, 1);

	emit_record_number(e, address, field->offset, place);
	EMIT(e, HIST_OP_ADD, .to = address, .a = address, .b = HIST_REG_CONTEXT);
	emit_string(e, to, address, from, use);
	e->regs--;
}

/* There the count is 0, and what BPF would see depends on how the kernel calls the program. */
static bool borders_user_space(const struct event *event)
{
	return event->in_user_space || !strcmp(event->system, "syscalls") ||
	       !strcmp(event->system, "raw_syscalls");
}

static unsigned int emit_field(struct frame *frame, const struct field *field, unsigned int to,
			       struct string_use use)
{
	struct fetch_hop in_record = { field->offset, 0 };
	struct emitter *e = frame->emitter;

	switch (field->origin) {
	case FIELD_SYNTHETIC:
		return frame->parameters + field->offset;
	case FIELD_RECORD:
		if (field->type.kind == VALUE_NUMBER)
			return emit_record_number(e, to, field->offset, field->type);
		use.bytes = MIN(use.bytes, field->type.size + 1); /* a full array has no NUL */
		emit_string(e, to, HIST_REG_CONTEXT, in_record, use);
		break;
	case FIELD_DATA_LOC:
	case FIELD_REL_LOC:
		emit_located_string(e, field, to, use);
		break;
	case FIELD_FETCH:
		emit_fetch(e, field, to, use);
		break;
	case FIELD_TID:
		EMIT(e, HIST_OP_TID, .to = to);
		break;
	case FIELD_CPU:
		EMIT(e, HIST_OP_CPU, .to = to);
		break;
	case FIELD_TIME:
		EMIT(e, HIST_OP_TIME, .to = to,
		     .value = frame->trigger ? frame->trigger->clock : HIST_CLOCK_MONOTONIC);
		break;
	case FIELD_COMM:
		EMIT(e, HIST_OP_COMM, .to = to);
		break;
	case FIELD_STACK:
		EMIT(e, HIST_OP_STACK, .to = to);
		break;
	case FIELD_FLAGS:
		EMIT(e, HIST_OP_FLAGS, .to = to);
		break;
	case FIELD_PREEMPT_COUNT:
		EMIT(e, borders_user_space(frame->event) ? HIST_OP_CONST : HIST_OP_PREEMPT_COUNT,
		     .to = to);
		break;
	case FIELD_UNREADABLE: /* the parser has refused it */
		break;
	}
	return to;
}

static unsigned int emit_pointed_string(struct frame *frame, const struct field *field, bool user,
					unsigned int to, struct string_use use)
{
	unsigned int pointer = emit_field(frame, field, emit_regs(frame->emitter, 1), use);

	emit_string(frame->emitter, to, pointer, (struct fetch_hop){ 0, user ? HIST_USER : 0 },
		    use);
	frame->emitter->regs--;
	return to;
}

static unsigned int emit_bare(struct frame *frame, const struct operand *operand, unsigned int to)
{
	if (operand->kind == OPERAND_REFERENCE)
		return frame->references[operand->index];
	if (operand->kind == OPERAND_VARIABLE)
		return frame->variables[operand->index];
	if (operand->modifier == MODIFIER_USTRING)
		return emit_pointed_string(frame, operand->field, true, to,
					   kept_string(operand->type));
	if (operand->kind == OPERAND_FIELD)
		return emit_field(frame, operand->field, to, kept_string(operand->type));
	EMIT(frame->emitter, HIST_OP_CONST, .to = to, .value = operand->number);
	return to;
}

unsigned int emit_operand(struct frame *frame, const struct operand *operand, unsigned int to)
{
	unsigned int bare = emit_bare(frame, operand, to);
	struct emitter *e = frame->emitter;

	switch (operand->modifier) {
	case MODIFIER_LOG2:
		EMIT(e, HIST_OP_LOG2, .to = to, .a = bare);
		return to;
	case MODIFIER_BUCKETS:
		emit_immediate(e, HIST_OP_DIV, to, bare, operand->number);
		emit_immediate(e, HIST_OP_MUL, to, to, operand->number);
		return to;
	case MODIFIER_USECS:
		emit_immediate(e, HIST_OP_ADD, to, bare, 500);
		emit_immediate(e, HIST_OP_DIV, to, to, 1000);
		return to;
	default:
		return bare;
	}
}

/* The product or quotient that starts at operand `*i`. Leaves `*i` at its last operand. */
static unsigned int emit_term(struct frame *frame, const struct expr *expr, unsigned int *i,
			      unsigned int to)
{
	unsigned int left = emit_operand(frame, &expr->operands[*i], to);
	unsigned int spare = emit_regs(frame->emitter, 1);

	while (*i < expr->operator_count &&
	       (expr->operators[*i] == '*' || expr->operators[*i] == '/')) {
		enum hist_op op = expr->operators[*i] == '*' ? HIST_OP_MUL : HIST_OP_DIV;
		unsigned int right = emit_operand(frame, &expr->operands[++*i], spare);

		EMIT(frame->emitter, op, .to = to, .a = left, .b = right);
		left = to;
	}
	frame->emitter->regs--;
	return left;
}

unsigned int emit_expr(struct frame *frame, const struct expr *expr, unsigned int to)
{
	unsigned int i = 0, left = emit_term(frame, expr, &i, to);
	unsigned int spare = emit_regs(frame->emitter, 1);

	while (i < expr->operator_count) {
		enum hist_op op = expr->operators[i++] == '+' ? HIST_OP_ADD : HIST_OP_SUB;
		unsigned int right = emit_term(frame, expr, &i, spare);

		EMIT(frame->emitter, op, .to = to, .a = left, .b = right);
		left = to;
	}
	frame->emitter->regs--;
	if (!expr->negated)
		return left;
	emit_immediate(frame->emitter, HIST_OP_MUL, to, left, UINT64_MAX);
	return to;
}

/* Compares a word at a time. A NUL that comes early differs, so what lies past it is never seen. */
static void emit_prefix_test(struct emitter *e, unsigned int text, const char *prefix,
			     unsigned int length, label_t same, label_t different)
{
	for (unsigned int at = 0; at < length; at += 8) {
		unsigned int bytes = MIN(length - at, 8U);
		uint64_t word = 0;

		memcpy(&word, prefix + at, bytes);
		EMIT(e, HIST_OP_EQUAL, .next = at + bytes == length ? same : LABEL_NEXT,
		     .fail = different, .a = text + at / 8, .value = word, .bits = 8 * bytes);
	}
}

static void emit_glob_test(struct emitter *e, unsigned int text, const struct filter *test,
			   label_t same, label_t different)
{
	struct hist_byte_set sets[STRING_SIZE];
	unsigned int count = filter_byte_sets(test, sets);

	EMIT(e, HIST_OP_MATCH, .next = same, .fail = different, .a = text, .size = count);
	for (unsigned int i = 0; i < count; i++)
		emit_byte_set(e, &sets[i]);
}

static void emit_string_test(struct frame *frame, const struct filter *test, label_t pass,
			     label_t fail)
{
	label_t same = test->mismatch ? fail : pass, different = test->mismatch ? pass : fail;
	struct string_use use = { HIST_TEXT_BYTES, 0, fail };
	const struct field *field = test->field;
	struct emitter *e = frame->emitter;
	unsigned int text = emit_regs(e, HIST_TEXT_BYTES / 8);
	char prefix[STRING_SIZE];
	unsigned int length = filter_prefix(test, prefix);

	if (field->type.kind != VALUE_STRING)
		emit_pointed_string(frame, field, test->user_string, text, use);
	else if (length && length <= field->type.size && field->origin == FIELD_RECORD &&
		 field->offset % 8 == 0 && copy_covers(e, field->offset, length))
		text = RECORD_REG + field->offset / 8;
	else
		text = emit_field(frame, field, text, use);
	if (length)
		emit_prefix_test(e, text, prefix, length, same, different);
	else
		emit_glob_test(e, text, test, same, different);
	e->regs -= HIST_TEXT_BYTES / 8;
}

static void emit_number_test(struct frame *frame, const struct filter *test, label_t pass,
			     label_t fail)
{
	static const enum hist_op ops[] = {
		[FILTER_EQUAL] = HIST_OP_EQUAL,
		[FILTER_BELOW] = HIST_OP_BELOW,
		[FILTER_ABOVE] = HIST_OP_ABOVE,
		[FILTER_BITS] = HIST_OP_BITS,
	};
	struct emitter *e = frame->emitter;
	unsigned int value =
		emit_field(frame, test->field, emit_regs(e, 1), (struct string_use){ 0 });

	EMIT(e, ops[test->op], test->field->type.is_signed ? HIST_SIGNED : 0, .next = pass,
	     .fail = fail, .a = value, .value = test->number, .bits = 64);
	e->regs--;
}

void emit_filter(struct frame *frame, const struct filter *filter, label_t pass, label_t fail)
{
	label_t if_true = filter->negated ? fail : pass, if_false = filter->negated ? pass : fail;
	label_t right;

	switch (filter->op) {
	case FILTER_AND:
	case FILTER_OR:
		right = emit_new_label(frame->emitter);
		emit_filter(frame, filter->left, filter->op == FILTER_AND ? right : if_true,
			    filter->op == FILTER_AND ? if_false : right);
		emit_label(frame->emitter, right);
		emit_filter(frame, filter->right, if_true, if_false);
		break;
	case FILTER_TEXT:
	case FILTER_GLOB:
		emit_string_test(frame, filter, if_true, if_false);
		break;
	default:
		emit_number_test(frame, filter, if_true, if_false);
	}
}
