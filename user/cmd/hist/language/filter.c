#include "cmd/hist/language/filter.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

struct parser {
	const struct source *source;
	const struct event *event;
	struct span rest;
	unsigned int options;
	unsigned int depth, tests;
};

static const struct comparison {
	const char *text;
	enum filter_op op;
	bool negated;
} comparisons[] = {
	{ "==", FILTER_EQUAL, false }, { "!=", FILTER_EQUAL, true }, { "<=", FILTER_ABOVE, true },
	{ ">=", FILTER_BELOW, true },  { "<", FILTER_BELOW, false }, { ">", FILTER_ABOVE, false },
	{ "&", FILTER_BITS, false },   { "~", FILTER_GLOB, false },
};

static bool take(struct parser *p, const char *token)
{
	span_skip_space(&p->rest);
	return span_take(&p->rest, token);
}

static int parse_comparison(struct parser *p, struct filter *test)
{
	const char *at = p->rest.at;

	for (size_t i = 0; strncmp(at, "&&", 2) && i < ARRAY_SIZE(comparisons); i++) {
		if (take(p, comparisons[i].text)) {
			test->op = comparisons[i].op;
			test->negated = comparisons[i].negated;
			span_skip_space(&p->rest);
			return 0;
		}
	}
	return source_fail(p->source, at, "expected one of == != < <= > >= & ~ after %s",
			   test->field->name);
}

static int take_string(struct parser *p, struct filter *test)
{
	const char *at = p->rest.at, *end = at;

	if (span_peek(p->rest) == '"' || span_peek(p->rest) == '\'') {
		end = memchr(at + 1, *at, span_size(p->rest) - 1);
		if (!end)
			return source_fail(p->source, at, "this quote is never closed");
		test->text = (struct span){ at + 1, end };
		p->rest.at = end + 1;
		return 0;
	}
	while (p->options & FILTER_BARE_STRINGS && end < p->rest.end &&
	       !isspace((unsigned char)*end) && !strchr("&|)", *end))
		end++;
	if (end == at)
		return source_fail(p->source, at, "%s is a string: put the value in quotes",
				   test->field->name);
	test->text = (struct span){ at, end };
	p->rest.at = end;
	return 0;
}

static int parse_string(struct parser *p, struct filter *test, const char *op_at)
{
	const char *at = p->rest.at;

	if (test->op != FILTER_EQUAL && test->op != FILTER_GLOB)
		return source_fail(p->source, op_at, "a string takes only ==, != and ~");
	if (take_string(p, test))
		return -EINVAL;
	if (span_size(test->text) >= STRING_SIZE)
		return source_fail(p->source, at, "a string has at most %d bytes", STRING_SIZE - 1);
	test->mismatch = test->op == FILTER_GLOB ? span_take(&test->text, "!") : test->negated;
	test->negated = false;
	if (test->op == FILTER_EQUAL)
		test->op = FILTER_TEXT;
	return 0;
}

static int parse_constant(struct parser *p, struct filter *test, const char *op_at)
{
	const struct value_type *type = &test->field->type;
	unsigned int spare = 64 - 8 * type->size;
	const char *at = p->rest.at;
	bool negative = span_take(&p->rest, "-");
	uint64_t value;

	if (test->op == FILTER_GLOB)
		return source_fail(p->source, op_at, "~ is for strings, and %s is a number",
				   test->field->name);
	if (negative && !type->is_signed)
		return source_fail(p->source, at, "%s is unsigned, so it is never negative",
				   test->field->name);
	if (source_number(p->source, &p->rest, &value))
		return -EINVAL;
	if (negative && value > (uint64_t)INT64_MAX + 1)
		return source_fail(p->source, at, "this number does not fit in 64 bits");
	/* As the kernel does, so that 0xffffffff equals an int of -1. */
	value = (negative ? -value : value) << spare;
	test->number = type->is_signed ? (uint64_t)((int64_t)value >> spare) : value >> spare;
	if (test->field->origin == FIELD_FLAGS && test->op == FILTER_BITS &&
	    test->number == HIST_FLAG_IRQS_OFF)
		return source_fail(p->source, at,
				   "BPF cannot see whether interrupts are off; test 8 for a hard "
				   "interrupt, or common_preempt_count");
	return 0;
}

static int parse_value(struct parser *p, struct filter *test, const char *op_at)
{
	const struct field *field = test->field;
	bool quoted = span_peek(p->rest) == '"' || span_peek(p->rest) == '\'';
	bool kernel_pointer = strstr(field->type_name, "char *") && field->type.size == 8 &&
			      strcmp(p->event->system, "syscalls") != 0;

	if (field->type.kind == VALUE_STRING || test->user_string || (quoted && kernel_pointer))
		return parse_string(p, test, op_at);
	if (quoted && field->type.size == 8)
		return source_fail(p->source, p->rest.at,
				   "%s is a number; if it points to a string, write %s.ustring",
				   field->name, field->name);
	if (quoted)
		return source_fail(p->source, p->rest.at, "%s is a number, not a string",
				   field->name);
	return parse_constant(p, test, op_at);
}

static int parse_test(struct parser *p, struct filter *test)
{
	const char *at = p->rest.at;
	char name[NAME_SIZE];

	if (++p->tests > FILTER_MAX_TESTS)
		return source_fail(p->source, at, "a filter has at most %d tests",
				   FILTER_MAX_TESTS);
	if (source_name(p->source, &p->rest, "a field to test", name) ||
	    event_readable_field(p->event, name, p->source, at, &test->field))
		return -EINVAL;
	if (test->field->type.kind == VALUE_STACK)
		return source_fail(p->source, at, "a filter cannot test a stack");
	test->user_string = span_take(&p->rest, ".ustring");
	if (test->user_string &&
	    (test->field->type.kind != VALUE_NUMBER || test->field->type.size != 8))
		return source_fail(p->source, at, ".ustring needs a pointer, and %s is none", name);
	span_skip_space(&p->rest);
	at = p->rest.at;
	if (parse_comparison(p, test))
		return -EINVAL;
	return parse_value(p, test, at);
}

static struct filter *new_node(struct parser *p)
{
	struct filter *node = calloc(1, sizeof(*node));

	if (!node)
		error_no_memory(p->source->err);
	return node;
}

static int parse_joined(struct parser *p, enum filter_op op, struct filter **out);

/* Like parse_joined(), it leaves what it has built in `out` even when it fails. */
static int parse_primary(struct parser *p, struct filter **out)
{
	const char *at;
	int result;

	span_skip_space(&p->rest);
	at = p->rest.at;
	if (!take(p, "!") && !take(p, "(")) {
		*out = new_node(p);
		return *out ? parse_test(p, *out) : -ENOMEM;
	}
	if (++p->depth > FILTER_MAX_DEPTH)
		return source_fail(p->source, at, "a filter nests at most %d deep",
				   FILTER_MAX_DEPTH);
	result = *at == '!' ? parse_primary(p, out) : parse_joined(p, FILTER_OR, out);
	if (result)
		return result;
	p->depth--;
	if (*at == '!')
		(*out)->negated = !(*out)->negated;
	else if (!take(p, ")"))
		return span_empty(p->rest)
			       ? source_fail(p->source, at, "this ( is never closed")
			       : source_fail(p->source, p->rest.at, "expected &&, || or )");
	return 0;
}

static int parse_joined(struct parser *p, enum filter_op op, struct filter **out)
{
	for (;;) {
		int result =
			op == FILTER_OR ? parse_joined(p, FILTER_AND, out) : parse_primary(p, out);
		struct filter *join;

		if (result || !take(p, op == FILTER_OR ? "||" : "&&"))
			return result;
		join = new_node(p);
		if (!join)
			return -ENOMEM;
		*join = (struct filter){ .op = op, .left = *out };
		*out = join;
		out = &join->right;
	}
}

struct span filter_cut(struct span *text)
{
	for (const char *at = text->at; at < text->end; at++) {
		struct span rest = { at + 1, text->end };

		if (isspace((unsigned char)*at) && span_take(&rest, "if") &&
		    !is_name_byte(span_peek(rest))) {
			*text = span_trim((struct span){ text->at, at });
			return span_trim(rest);
		}
	}
	return (struct span){ 0 };
}

bool filter_reads_irqs_off(const struct filter *filter)
{
	if (!filter)
		return false;
	if (!filter->field)
		return filter_reads_irqs_off(filter->left) || filter_reads_irqs_off(filter->right);
	return filter->field->origin == FIELD_FLAGS &&
	       (filter->op != FILTER_BITS || filter->number & HIST_FLAG_IRQS_OFF);
}

int filter_parse(const struct source *source, struct span text, const struct event *event,
		 unsigned int options, struct filter **out)
{
	struct parser p = { .source = source, .event = event, .rest = text, .options = options };
	struct filter *filter = NULL;
	int result = parse_joined(&p, FILTER_OR, &filter);

	if (!result && !span_empty(p.rest))
		result = source_fail(source, p.rest.at, "%s",
				     *p.rest.at == ')' ? "this ) closes nothing"
						       : "expected && or ||");
	if (result)
		filter_free(filter);
	else
		*out = filter;
	return result;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	filter_free(filter->left);
	filter_free(filter->right);
	free(filter);
}

static void add_range(struct hist_byte_set *set, unsigned char first, unsigned char last)
{
	for (unsigned int byte = first; byte <= last; byte++)
		set->bits[byte / 64] |= 1ULL << byte % 64;
}

/* Reads what follows a [. False if it has no ], which makes the [ an ordinary byte. */
static bool take_class(struct span *rest, struct hist_byte_set *out)
{
	struct hist_byte_set set = { 0 };
	struct span class = *rest;
	bool inverted = span_take(&class, "!");

	do {
		unsigned char first = span_peek(class), last = first;

		if (span_empty(class))
			return false;
		class.at++;
		if (span_size(class) >= 2 && class.at[0] == '-' && class.at[1] != ']') {
			last = class.at[1];
			class.at += 2;
		}
		add_range(&set, first, last);
	} while (!span_take(&class, "]"));
	for (size_t i = 0; inverted && i < ARRAY_SIZE(set.bits); i++)
		set.bits[i] = ~set.bits[i];
	set.bits[0] &= ~1ULL;
	*out = set;
	*rest = class;
	return true;
}

unsigned int filter_byte_sets(const struct filter *test, struct hist_byte_set sets[STRING_SIZE])
{
	bool is_glob = test->op == FILTER_GLOB;
	struct span rest = test->text;
	unsigned int count = 0;

	while (!span_empty(rest)) {
		struct hist_byte_set *set = &sets[count++];
		unsigned char byte = *rest.at++;

		*set = (struct hist_byte_set){ 0 };
		if (is_glob && byte == '*') {
			add_range(set, 0, 0);
		} else if (is_glob && byte == '?') {
			add_range(set, 1, UINT8_MAX);
		} else if (!is_glob || byte != '[' || !take_class(&rest, set)) {
			if (is_glob && byte == '\\' && !span_empty(rest))
				byte = *rest.at++;
			add_range(set, byte, byte);
		}
	}
	return count;
}

unsigned int filter_prefix(const struct filter *test, char prefix[STRING_SIZE])
{
	unsigned int length = span_size(test->text), plain;

	memcpy(prefix, test->text.at, length);
	prefix[length] = 0;
	plain = test->op == FILTER_GLOB ? strcspn(prefix, "*?[\\") : length;
	if (plain == length)
		return length + 1;
	return strcmp(prefix + plain, "*") ? 0 : plain;
}
