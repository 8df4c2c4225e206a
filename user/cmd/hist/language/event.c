#include "cmd/hist/language/event.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static const struct field common_fields[] = {
	{ "common_pid", "int", { VALUE_NUMBER, 4, true }, .origin = FIELD_TID },
	{ "common_cpu", "unsigned int", { VALUE_NUMBER, 4, false }, .origin = FIELD_CPU },
	{ "cpu", "unsigned int", { VALUE_NUMBER, 4, false }, .origin = FIELD_CPU },
	{ "CPU", "unsigned int", { VALUE_NUMBER, 4, false }, .origin = FIELD_CPU },
	{ "common_timestamp", "u64", { VALUE_NUMBER, 8, false }, .origin = FIELD_TIME },
	{ "common_stacktrace", "unsigned long[]", STACK_TYPE, .origin = FIELD_STACK },
	{ "stacktrace", "unsigned long[]", STACK_TYPE, .origin = FIELD_STACK },
	{ "common_flags", "unsigned char", { VALUE_NUMBER, 1, false }, .origin = FIELD_FLAGS },
	{ "common_preempt_count",
	  "unsigned char",
	  { VALUE_NUMBER, 1, false },
	  .origin = FIELD_PREEMPT_COUNT },
	{ "comm", "char[16]", { VALUE_STRING, 16, false }, .origin = FIELD_COMM },
	{ "COMM", "char[16]", { VALUE_STRING, 16, false }, .origin = FIELD_COMM },
};

const char *const common_field_names[] = {
	"common_pid",
	"common_cpu",
	"common_timestamp",
	"common_stacktrace",
	"common_flags",
	"common_preempt_count",
	NULL,
};

struct event *event_new(enum event_kind kind, const char *system, const char *name)
{
	struct event *event = calloc(1, sizeof(*event));
	bool is_function = kind == EVENT_KPROBE || kind == EVENT_UPROBE;

	if (!event)
		return NULL;
	event->kind = kind;
	snprintf(event->system, sizeof(event->system), "%s", system);
	snprintf(event->name, sizeof(event->name), "%s", name);
	if (asprintf(&event->label, "%s%c%s", system, is_function ? ':' : '/', name) < 0) {
		free(event);
		return NULL;
	}
	return event;
}

struct field *event_add_field(struct event *event, const char *name, const char *type_name)
{
	struct field *field = reallocarray(event->fields, event->field_count + 1, sizeof(*field));

	if (!field)
		return NULL;
	event->fields = field;
	field += event->field_count++;
	memset(field, 0, sizeof(*field));
	snprintf(field->name, sizeof(field->name), "%s", name);
	snprintf(field->type_name, sizeof(field->type_name), "%s", type_name);
	return field;
}

void event_free(struct event *event)
{
	if (!event)
		return;
	free(event->fields);
	free(event->label);
	free(event);
}

static const struct field *find_field(const struct event *event, const char *name,
				      int (*compare)(const char *, const char *))
{
	for (unsigned int i = 0; i < event->field_count; i++)
		if (!compare(event->fields[i].name, name))
			return &event->fields[i];
	for (size_t i = 0; i < ARRAY_SIZE(common_fields); i++)
		if (!compare(common_fields[i].name, name))
			return &common_fields[i];
	return NULL;
}

/* Case can matter: to the kernel, CPU is the common field even on an event that has a `cpu`. */
const struct field *event_field(const struct event *event, const char *name)
{
	const struct field *field = find_field(event, name, strcmp);

	return field ? field : find_field(event, name, strcasecmp);
}

/* The nearest fields, or all of the event's own if none is near. */
static struct hint suggest_field(const struct event *event, const char *wrong)
{
	struct nearest nearest;
	struct hint hint;
	size_t used = 0;

	nearest_init(&nearest, wrong);
	for (unsigned int i = 0; i < event->field_count; i++)
		if (event->fields[i].origin != FIELD_UNREADABLE)
			nearest_offer(&nearest, event->fields[i].name);
	for (size_t i = 0; i < ARRAY_SIZE(common_fields); i++)
		if (common_fields[i].name[0] != 'C')
			nearest_offer(&nearest, common_fields[i].name);
	hint = hint_of(&nearest);
	for (unsigned int i = 0; !nearest.count && i < event->field_count; i++) {
		const struct field *field = &event->fields[i];

		if (field->origin == FIELD_UNREADABLE || !strncmp(field->name, "common_", 7))
			continue;
		if (used + 2 * NAME_SIZE > sizeof(hint.text)) {
			snprintf(hint.text + used, sizeof(hint.text) - used,
				 " and more; see --list");
			break;
		}
		used += snprintf(hint.text + used, sizeof(hint.text) - used, "%s%s",
				 used ? ", " : "; it has ", field->name);
	}
	return hint;
}

int event_readable_field(const struct event *event, const char *name, const struct source *source,
			 const char *at, const struct field **out)
{
	const struct field *field = event_field(event, name);

	if (!field)
		return source_fail(source, at, "%s has no field %s%s", event->label, name,
				   suggest_field(event, name).text);
	if (field->origin == FIELD_UNREADABLE)
		return source_fail(source, at, "cannot use %s: %s", name, field->why_not);
	*out = field;
	return 0;
}
