/* A table as one JSON line. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/hist/run/print.h"
#include "base/json.h"
#include "sys/syscalls.h"

static void write_value(const struct hist_report *report, struct json *json, const char *name,
			const uint64_t *words, struct value_type type)
{
	if (type.kind == VALUE_STRING) {
		json_name(json, name, (const char *)words, 8 * value_words(type));
	} else if (type.kind == VALUE_STACK) {
		json_begin_array(json, name);
		for (int i = hist_first_frame(report, words); i < HIST_STACK_WORDS && words[i]; i++)
			json_string(json, NULL, hist_address_name(report, words[i], true).text);
		json_end_array(json);
	} else if (type.is_signed) {
		json_int(json, name, (int64_t)*words);
	} else {
		json_uint(json, name, *words);
	}
}

/* A field's second column goes by its full text, as count.log2 does after count. */
static const char *json_key_of(const struct column *columns, unsigned int index)
{
	for (unsigned int i = 0; i < index; i++)
		if (!strcmp(column_name(&columns[i]), column_name(&columns[index])))
			return columns[index].value.text;
	return column_name(&columns[index]);
}

/* What a modifier makes of a key's number. */
static void write_label(const struct hist_report *report, struct json *json,
			const struct trigger *trigger, unsigned int index, const uint64_t *row)
{
	const char *name = json_key_of(trigger->keys, index);
	enum modifier modifier = column_modifier(&trigger->keys[index]);
	uint64_t value = row[trigger->keys[index].word];
	char hex[24];

	if (modifier == MODIFIER_EXECNAME) {
		json_name(json, name, hist_row_comm(trigger, row, value), COMM_SIZE);
	} else if (modifier == MODIFIER_SYSCALL) {
		json_string(json, name, syscall_name(value));
	} else if (modifier == MODIFIER_SYM || modifier == MODIFIER_SYM_OFFSET) {
		json_string(json, name,
			    hist_address_name(report, value, modifier == MODIFIER_SYM_OFFSET).text);
	} else if (modifier == MODIFIER_HEX) {
		snprintf(hex, sizeof(hex), "0x%" PRIx64, value);
		json_string(json, name, hex);
	}
}

static void write_tracked(const struct hist_report *report, struct json *json,
			  const struct trigger *trigger, const struct action *action,
			  const uint64_t *row)
{
	const struct variable *variable = &trigger->variables[action->variable];
	const uint64_t *word = row + action->word;

	json_begin_object(json, NULL);
	json_string(json, "variable", variable->name);
	write_value(report, json, action->handler == HANDLER_MAX ? "max" : "changed", word++,
		    expr_type(&variable->value));
	json_begin_object(json, "saved");
	for (unsigned int i = 0; !action->emits && i < action->parameter_count; i++) {
		write_value(report, json, action->parameters[i].name, word,
			    action->parameters[i].type);
		word += value_words(action->parameters[i].type);
	}
	json_end_object(json);
	json_end_object(json);
}

static void write_row(const struct hist_report *report, struct json *json,
		      const struct trigger *trigger, const uint64_t *row)
{
	json_begin_object(json, NULL);
	json_begin_object(json, "keys");
	for (unsigned int i = 0; i < trigger->key_count; i++)
		write_value(report, json, json_key_of(trigger->keys, i),
			    row + trigger->keys[i].word, expr_type(&trigger->keys[i].value));
	json_end_object(json);
	json_begin_object(json, "labels");
	for (unsigned int i = 0; i < trigger->key_count; i++)
		write_label(report, json, trigger, i, row);
	json_end_object(json);
	json_uint(json, "hitcount", row[HIST_ROW_HITS]);
	json_begin_object(json, "vals");
	for (unsigned int i = 0; i < trigger->sum_count; i++)
		if (trigger->sums[i].word != HIST_ROW_HITS)
			write_value(report, json, json_key_of(trigger->sums, i),
				    row + trigger->sums[i].word,
				    expr_type(&trigger->sums[i].value));
	json_end_object(json);
	json_begin_array(json, "tracked");
	for (unsigned int i = 0; i < trigger->action_count; i++)
		if (action_is_tracked(&trigger->actions[i]))
			write_tracked(report, json, trigger, &trigger->actions[i], row);
	json_end_array(json);
	json_end_object(json);
}

int hist_print_json(const struct hist_report *report, const struct readout *readout)
{
	const struct trigger *trigger = readout->trigger;
	char *info = trigger_info(trigger, INFO_WHOLE);
	struct json json;

	if (!info)
		return -ENOMEM;
	json = json_begin_line(report->out, "hist", 1);
	json_uint(&json, "start_ns", report->start_ns);
	json_uint(&json, "end_ns", report->end_ns);
	json_time(&json, "time", report->realtime_ns);
	json_string(&json, "event", trigger->event->label);
	json_string(&json, "trigger", info);
	json_bool(&json, "paused", readout->is_paused);
	json_uint(&json, "hits", readout->hits);
	json_uint(&json, "entries", readout->count);
	json_uint(&json, "dropped", readout->dropped);
	json_begin_array(&json, "rows");
	for (size_t i = 0; i < readout->count; i++)
		write_row(report, &json, trigger, readout_row(readout, i));
	json_end_array(&json);
	json_end_line(&json);
	free(info);
	return 0;
}
