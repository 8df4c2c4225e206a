/* A synthetic event from its definition. */
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "cmd/hist/language/event.h"

static const struct number_type {
	const char *name;
	unsigned int size;
	bool is_signed;
} number_types[] = {
	{ "u8", 1, false },    { "u16", 2, false },
	{ "u32", 4, false },   { "u64", 8, false },
	{ "s8", 1, true },     { "s16", 2, true },
	{ "s32", 4, true },    { "s64", 8, true },
	{ "char", 1, true },   { "unsigned char", 1, false },
	{ "int", 4, true },    { "unsigned int", 4, false },
	{ "long", 8, true },   { "unsigned long", 8, false },
	{ "bool", 1, true },   { "pid_t", 4, true },
	{ "gfp_t", 4, false },
};

struct declaration {
	const char *at, *name_at;
	char type[NAME_SIZE + sizeof("unsigned ")];
	char name[NAME_SIZE];
	bool is_array;
	uint64_t length; /* 0 for [] */
};

static int parse_brackets(const struct source *source, struct span *rest, struct declaration *decl)
{
	const char *at = rest->at + 1;

	if (decl->is_array || !span_take(rest, "["))
		return 0;
	decl->is_array = true;
	if (span_take(rest, "]"))
		return 0;
	if (source_number(source, rest, &decl->length))
		return -EINVAL;
	if (!decl->length || decl->length > STRING_SIZE)
		return source_fail(source, at, "a length is from 1 to %d", STRING_SIZE);
	return span_take(rest, "]") ? 0 : source_fail(source, rest->at, "expected ]");
}

static int parse_declaration(const struct source *source, struct span *rest,
			     struct declaration *decl)
{
	char word[NAME_SIZE];
	bool is_unsigned;

	*decl = (struct declaration){ .at = rest->at };
	is_unsigned = span_take(rest, "unsigned ");
	span_skip_space(rest);
	if (source_name(source, rest, "a type, such as u64", word) ||
	    parse_brackets(source, rest, decl))
		return -EINVAL;
	snprintf(decl->type, sizeof(decl->type), "%s%s", is_unsigned ? "unsigned " : "", word);
	span_skip_space(rest);
	decl->name_at = rest->at;
	if (source_name(source, rest, "the field's name after its type", decl->name))
		return -EINVAL;
	return parse_brackets(source, rest, decl);
}

static int type_of(const struct source *source, const struct declaration *decl,
		   struct value_type *type)
{
	struct nearest nearest;

	if (decl->is_array && !strcmp(decl->type, "char")) {
		*type = (struct value_type){ VALUE_STRING,
					     decl->length ? decl->length : STRING_SIZE, false };
		return 0;
	}
	if (decl->is_array && !decl->length && strstr(decl->type, "long")) {
		*type = (struct value_type)STACK_TYPE;
		return 0;
	}
	if (decl->is_array)
		return source_fail(source, decl->at,
				   "an array is char[N], char[] or, for a stack, long[]");
	nearest_init(&nearest, decl->type);
	for (size_t i = 0; i < ARRAY_SIZE(number_types); i++) {
		const struct number_type *known = &number_types[i];

		*type = (struct value_type){ VALUE_NUMBER, known->size, known->is_signed };
		if (!strcmp(known->name, decl->type))
			return 0;
		nearest_offer(&nearest, known->name);
	}
	return source_fail(source, decl->at, "there is no type %s%s", decl->type,
			   nearest.count ? hint_of(&nearest).text
					 : "; use u64, int, char[] or the like");
}

static int add_field(const struct source *source, struct span *rest, struct event *event)
{
	char type_name[sizeof(struct declaration)];
	struct declaration decl;
	struct value_type type;
	unsigned int offset = 0;
	struct field *field;

	if (event->field_count == SYNTHETIC_MAX_FIELDS)
		return source_fail(source, rest->at, "a synthetic event has at most %d fields",
				   SYNTHETIC_MAX_FIELDS);
	if (parse_declaration(source, rest, &decl) || type_of(source, &decl, &type))
		return -EINVAL;
	for (unsigned int i = 0; i < event->field_count; i++) {
		if (!strcmp(event->fields[i].name, decl.name))
			return source_fail(source, decl.name_at, "there is a field %s already",
					   decl.name);
		offset += value_words(event->fields[i].type);
	}
	snprintf(type_name, sizeof(type_name), "%s%s%.0u%s", decl.type, decl.is_array ? "[" : "",
		 (unsigned int)decl.length, decl.is_array ? "]" : "");
	field = event_add_field(event, decl.name, type_name);
	if (!field)
		return error_no_memory(source->err);
	field->type = type;
	field->origin = FIELD_SYNTHETIC;
	field->offset = offset;
	return 0;
}

int event_from_synthetic(const char *definition, struct event **out, struct error *err)
{
	const struct source source = { definition, err };
	char name[NAME_SIZE];
	struct event *event;
	struct span rest;
	int result = 0;

	if (source_whole(&source, &rest) ||
	    source_name(&source, &rest, "the synthetic event's name", name))
		return -EINVAL;
	event = event_new(EVENT_SYNTHETIC, "synthetic", name);
	if (!event)
		return error_no_memory(err);
	/* Kernels before 5.12 needed no semicolons, and recipes of that time have none. */
	for (span_skip_space(&rest); !result && !span_empty(rest); span_skip_space(&rest))
		if (!span_take(&rest, ";"))
			result = add_field(&source, &rest, event);
	if (!result && !event->field_count)
		result = source_fail(&source, rest.at,
				     "expected fields, as in '%s u64 lat; pid_t pid'", name);
	if (result)
		event_free(event);
	else
		*out = event;
	return result;
}
