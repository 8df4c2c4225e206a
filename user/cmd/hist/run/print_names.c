/* Names of addresses, threads, events and fields. */
#include <inttypes.h>

#include "cmd/hist/run/print.h"
#include "base/json.h"

bool hist_needs_symbols(const struct trigger *trigger)
{
	for (unsigned int i = 0; i < trigger->key_count; i++) {
		const struct column *key = &trigger->keys[i];

		if (expr_type(&key->value).kind == VALUE_STACK ||
		    column_modifier(key) == MODIFIER_SYM ||
		    column_modifier(key) == MODIFIER_SYM_OFFSET)
			return true;
	}
	return false;
}

struct address_name hist_address_name(const struct hist_report *report, uint64_t address,
				      bool with_offset)
{
	struct kernel_symbol symbol;
	struct address_name name;
	char offset[48] = "";

	if (!report->symbols || !kernel_symbols_find(report->symbols, address, &symbol)) {
		snprintf(name.text, sizeof(name.text), "0x%" PRIx64, address);
		return name;
	}
	if (with_offset)
		snprintf(offset, sizeof(offset), "+0x%" PRIx64 "/0x%" PRIx64, symbol.offset,
			 symbol.size);
	snprintf(name.text, sizeof(name.text), "%s%s%s%s%s", symbol.name, offset,
		 symbol.module ? " [" : "", symbol.module ? symbol.module : "",
		 symbol.module ? "]" : "");
	return name;
}

int hist_first_frame(const struct hist_report *report, const uint64_t *frames)
{
	int first = 0;

	for (; first < HIST_STACK_WORDS - 1 && frames[first + 1]; first++) {
		struct address_name name = hist_address_name(report, frames[first], false);
		struct span text = span_of(name.text);

		if (!span_take(&text, "__traceiter_") && !span_take(&text, "perf_trace_"))
			break;
	}
	return first;
}

const char *hist_row_comm(const struct trigger *trigger, const uint64_t *row, uint64_t tid)
{
	return tid ? (const char *)(row + trigger->shape.comm_at) : "<idle>";
}

struct short_type {
	char text[16];
};

static struct short_type type_text(struct value_type type)
{
	struct short_type text = { "string" };

	if (type.kind == VALUE_NUMBER)
		snprintf(text.text, sizeof(text.text), "%c%u", type.is_signed ? 's' : 'u',
			 8 * type.size);
	return type.kind == VALUE_STACK ? (struct short_type){ "stack" } : text;
}

static void print_field(FILE *out, struct json *json, const struct field *field)
{
	if (field->origin == FIELD_UNREADABLE)
		return;
	if (json) {
		json_begin_object(json, NULL);
		json_string(json, "name", field->name);
		json_string(json, "type", type_text(field->type).text);
		json_string(json, "declared", field->type_name);
		json_end_object(json);
		return;
	}
	fputs("    ", out);
	text_print(out, field->name, WHOLE_STRING, 24);
	fprintf(out, " %-7s ", type_text(field->type).text);
	text_print(out, field->type_name, WHOLE_STRING, 0);
	fputc('\n', out);
}

static void print_fields(FILE *out, struct json *json, const struct event *event)
{
	for (unsigned int i = 0; i < event->field_count; i++)
		print_field(out, json, &event->fields[i]);
	for (const char *const *name = common_field_names; *name; name++)
		print_field(out, json, event_field(event, *name));
}

void hist_print_event(FILE *out, const char *name, const struct event *fields_of, bool as_json)
{
	struct json json;

	if (!as_json) {
		text_print(out, name, WHOLE_STRING, 0);
		fputc('\n', out);
		if (fields_of)
			print_fields(out, NULL, fields_of);
		return;
	}
	json = json_begin_line(out, "event", 1);
	json_string(&json, "event", name);
	if (fields_of) {
		json_begin_array(&json, "fields");
		print_fields(out, &json, fields_of);
		json_end_array(&json);
	}
	json_end_line(&json);
}
