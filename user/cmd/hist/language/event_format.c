/*
 * An event's fields from its format file. libtraceevent can read one too, but when an allocation
 * fails it crashes, or leaves fields out and says nothing.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "cmd/hist/language/event.h"

enum {
	MOST_DIGITS = 9
};

/* field:TYPE NAME[LENGTH]; offset:N; size:N; signed:N; */
struct field_format {
	char name[NAME_SIZE];
	char type[NAME_SIZE]; /* with the length */
	bool is_array;
	unsigned int offset;
	unsigned int size;
	unsigned int is_signed;
};

static void refuse(struct field *field, const char *why_not)
{
	field->origin = FIELD_UNREADABLE;
	field->why_not = why_not;
}

static bool is_located(const struct field_format *format)
{
	return !strncmp(format->type, "__data_loc ", 11) ||
	       !strncmp(format->type, "__rel_loc ", 10);
}

/* As for the kernel's triggers, an array of u8 is no string. */
static void describe_array(struct field *field, const struct field_format *format)
{
	if (!strstr(format->type, "char") || strchr(format->type, '*') || !format->size) {
		refuse(field, "it is an array, and only numbers and strings can be used");
	} else if (is_located(format)) {
		field->origin = strstr(format->type, "__rel_loc") ? FIELD_REL_LOC : FIELD_DATA_LOC;
		field->type = (struct value_type){ VALUE_STRING, STRING_SIZE, false };
	} else {
		field->type =
			(struct value_type){ VALUE_STRING, MIN(format->size, STRING_SIZE), false };
	}
}

static int add_field(struct event *event, const struct field_format *format)
{
	struct field *field = event_add_field(event, format->name, format->type);

	if (!field)
		return -ENOMEM;
	field->offset = format->offset;
	field->type = (struct value_type){ VALUE_NUMBER, format->size, format->is_signed };
	if (format->is_array || is_located(format))
		describe_array(field, format);
	else if (format->size != 1 && format->size != 2 && format->size != 4 && format->size != 8)
		refuse(field, "it is neither a number nor a string");
	/* Newer kernels append what a system call's pointers point to, but not for BPF. */
	if (field->origin == FIELD_DATA_LOC && !strcmp(event->system, "syscalls"))
		refuse(field, "BPF is not given this copy; add .ustring to the pointer's name");
	return 0;
}

/* BPF gets a record whose first eight bytes, the common fields, have been overwritten. */
static int add_common_field(struct event *event, const struct field_format *format)
{
	struct field *field;

	if (event_field(event, format->name)) /* one that we work out ourselves */
		return 0;
	if (add_field(event, format))
		return -ENOMEM;
	field = &event->fields[event->field_count - 1];
	if (!strcmp(format->name, "common_type")) {
		field->origin = FIELD_FETCH;
		field->fetch.addend = event->id;
	} else {
		refuse(field, "the kernel does not give it to BPF programs");
	}
	return 0;
}

/* Takes "LABEL:N", and the semicolon after it. */
static bool take_figure(struct span *rest, const char *label, unsigned int *figure)
{
	struct span item;

	if (!span_split(rest, ';', &item))
		return false;
	item = span_trim(item);
	if (!span_take(&item, label))
		return false;
	span_skip_space(&item);
	if (span_empty(item) || span_size(item) > MOST_DIGITS)
		return false;
	for (*figure = 0; isdigit(span_peek(item)); item.at++)
		*figure = 10 * *figure + (*item.at - '0');
	return span_empty(item);
}

static bool read_field(struct span line, struct field_format *format)
{
	struct span type, name, length;

	span_split(&line, ';', &type);
	type = span_trim(type);
	length = (struct span){ type.end, type.end };
	if (!span_empty(type) && type.end[-1] == ']' &&
	    !(length.at = memchr(type.at, '[', span_size(type))))
		return false;
	name = (struct span){ length.at, length.at };
	while (name.at > type.at && is_name_byte(name.at[-1]))
		name.at--;
	type = span_trim((struct span){ type.at, name.at });
	snprintf(format->name, NAME_SIZE, "%.*s", span_size(name), name.at);
	snprintf(format->type, NAME_SIZE, "%.*s%.*s", span_size(type), type.at, span_size(length),
		 length.at);
	format->is_array = !span_empty(length) || memchr(type.at, '[', span_size(type));
	return !span_empty(name) && take_figure(&line, "offset:", &format->offset) &&
	       take_figure(&line, "size:", &format->size) &&
	       take_figure(&line, "signed:", &format->is_signed);
}

/* An empty line parts the common fields from the event's own. */
static int read_fields(struct event *event, struct span lines)
{
	struct field_format format;
	bool is_common = true;
	struct span line;
	int result = 0;

	while (!result && span_split(&lines, '\n', &line) && !span_take(&line, "print fmt:")) {
		line = span_trim(line);
		is_common &= !span_empty(line);
		if (!span_take(&line, "field:"))
			continue;
		if (!read_field(line, &format))
			return -EPROTO;
		result = is_common ? add_common_field(event, &format) : add_field(event, &format);
	}
	return result;
}

int event_from_format(const char *system, const char *format, struct event **out, struct error *err)
{
	struct span lines = span_of(format), name_line, id_line;
	char name[EVENT_NAME_SIZE];
	struct event *event = NULL;
	int result = -EPROTO;
	unsigned int id;

	if (span_split(&lines, '\n', &name_line) && span_take(&name_line, "name: ") &&
	    span_split(&lines, '\n', &id_line) && take_figure(&id_line, "ID:", &id)) {
		snprintf(name, sizeof(name), "%.*s", span_size(name_line), name_line.at);
		event = event_new(EVENT_TRACEPOINT, system, name);
		if (!event)
			return error_no_memory(err);
		event->id = id;
		result = read_fields(event, lines);
	}
	if (!result) {
		*out = event;
		return 0;
	}
	event_free(event);
	if (result == -ENOMEM)
		return error_no_memory(err);
	return error_fail(err, result,
			  "cannot understand the event's format file; choose another event");
}
