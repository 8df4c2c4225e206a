#include "cmd/hist/language/trigger.h"

#include <stdlib.h>
#include <string.h>

void trigger_free(struct trigger *trigger)
{
	if (!trigger)
		return;
	for (unsigned int i = 0; i < trigger->action_count; i++)
		free(trigger->actions[i].parameters);
	filter_free(trigger->filter);
	free(trigger->variables);
	free(trigger->text);
	free(trigger);
}

const struct variable *trigger_variable(const struct trigger *trigger, const char *name)
{
	for (unsigned int i = 0; i < trigger->variable_count; i++)
		if (!strcmp(trigger->variables[i].name, name))
			return &trigger->variables[i];
	return NULL;
}

static void write_lists(FILE *out, const struct trigger *trigger)
{
	for (unsigned int i = 0; i < trigger->key_count; i++)
		fprintf(out, "%s%s", i ? "," : ":keys=", trigger->keys[i].value.text);
	fputs(trigger->hides_hitcount ? ":vals=" : ":vals=hitcount", out);
	for (unsigned int i = 0; i < trigger->sum_count; i++)
		fprintf(out, "%s%s", i || !trigger->hides_hitcount ? "," : "",
			trigger->sums[i].value.text);
	for (unsigned int i = 0; i < trigger->variable_count; i++)
		fprintf(out, "%c%s=%s", i ? ',' : ':', trigger->variables[i].name,
			trigger->variables[i].value.text);
	for (unsigned int i = 0; i < trigger->sort_count; i++) {
		const struct sort_key *sort = &trigger->sorts[i];

		fprintf(out, "%s%s%s",
			i ? "," : ":sort=", sort->column ? sort->column->value.text : "hitcount",
			sort->descending ? ".descending" : "");
	}
}

char *trigger_info(const struct trigger *trigger, unsigned int parts)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return NULL;
	fprintf(out, "hist%s%s", trigger->name[0] ? ":name=" : "", trigger->name);
	write_lists(out, trigger);
	if (parts & INFO_SIZE)
		fprintf(out, ":size=%u", trigger->shape.size);
	if (parts & INFO_SIZE && trigger->uses_clock)
		fprintf(out, ":clock=%s", trigger->clock_name);
	if (trigger->hides_hitcount)
		fputs(":nohitcount", out);
	for (unsigned int i = 0; i < trigger->action_count; i++)
		fprintf(out, ":%.*s", span_size(trigger->actions[i].text),
			trigger->actions[i].text.at);
	if (parts & INFO_FILTER && trigger->filter)
		fprintf(out, " if %.*s", span_size(trigger->filter_text), trigger->filter_text.at);
	if (fclose(out)) {
		free(text);
		return NULL;
	}
	return text;
}
