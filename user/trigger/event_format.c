/* An event's fields from its format file. */
#include <event-parse.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "trigger/event.h"

static void refuse(struct field *field, const char *why_not)
{
	field->origin = FIELD_UNREADABLE;
	field->why_not = why_not;
}

/* libtraceevent also takes arrays of u8 for strings; the kernel's triggers do not. */
static void describe_array(struct field *field, const struct tep_format_field *format)
{
	if (!strstr(format->type, "char") || strchr(format->type, '*') || format->size <= 0) {
		refuse(field, "it is an array, and only numbers and strings can be used");
	} else if (format->flags & TEP_FIELD_IS_DYNAMIC) {
		field->origin =
			format->flags & TEP_FIELD_IS_RELATIVE ? FIELD_REL_LOC : FIELD_DATA_LOC;
		field->type = (struct value_type){ VALUE_STRING, STRING_SIZE, false };
	} else {
		field->type =
			(struct value_type){ VALUE_STRING, MIN(format->size, STRING_SIZE), false };
	}
}

static int add_field(struct event *event, const struct tep_format_field *format)
{
	struct field *field = event_add_field(event, format->name, format->type);

	if (!field)
		return -ENOMEM;
	field->offset = format->offset;
	field->type = (struct value_type){ VALUE_NUMBER, format->size,
					   format->flags & TEP_FIELD_IS_SIGNED };
	if (format->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC))
		describe_array(field, format);
	else if (format->size != 1 && format->size != 2 && format->size != 4 && format->size != 8)
		refuse(field, "it is neither a number nor a string");
	/* Newer kernels append what a system call's pointers point to, but not for BPF. */
	if (field->origin == FIELD_DATA_LOC && !strcmp(event->system, "syscalls"))
		refuse(field, "BPF is not given this copy; add .ustring to the pointer's name");
	return 0;
}

/* BPF gets a record whose first eight bytes, the common fields, have been overwritten. */
static int add_common_field(struct event *event, const struct tep_format_field *format)
{
	struct field *field;

	if (!strcmp(format->name, "common_pid"))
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

static struct event *convert(const char *system, const struct tep_event *parsed)
{
	struct event *event = event_new(EVENT_TRACEPOINT, system, parsed->name);
	const struct tep_format_field *format;
	int result = 0;

	if (!event)
		return NULL;
	event->id = parsed->id;
	for (format = parsed->format.common_fields; format && !result; format = format->next)
		result = add_common_field(event, format);
	for (format = parsed->format.fields; format && !result; format = format->next)
		result = add_field(event, format);
	if (result) {
		event_free(event);
		return NULL;
	}
	return event;
}

int event_from_format(const char *system, const char *format, struct event **out, struct error *err)
{
	const char *print = strstr(format, "\nprint fmt:");
	struct tep_handle *tep = tep_alloc();
	struct tep_event *parsed = NULL;
	char *fields = NULL;
	int result = 0;

	/* We print nothing with it, and libtraceevent cannot parse every print format. */
	if (!tep ||
	    asprintf(&fields, "%.*s\nprint fmt: \"\"\n",
		     (int)(print ? (size_t)(print - format) : strlen(format)), format) < 0) {
		tep_free(tep);
		return error_no_memory(err);
	}
	tep_set_loglevel(TEP_LOG_NONE);
	if (tep_parse_format(tep, &parsed, fields, strlen(fields), system) || !parsed)
		result = error_fail(err, -EPROTO, "cannot understand the event's format file");
	else if (!(*out = convert(system, parsed)))
		result = error_no_memory(err);
	free(fields);
	tep_free(tep);
	return result;
}
