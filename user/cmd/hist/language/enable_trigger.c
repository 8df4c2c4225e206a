#include "cmd/hist/language/enable_trigger.h"

#include <stdlib.h>
#include <string.h>

static bool take_verb(struct span *rest, struct enable_trigger *trigger)
{
	trigger->removes = span_take(rest, "!");
	trigger->enables = span_take(rest, "enable_hist");
	return trigger->enables || span_take(rest, "disable_hist");
}

bool is_enable_trigger(const char *text)
{
	struct span rest = span_trim(span_of(text));

	return take_verb(&rest, &(struct enable_trigger){ 0 });
}

static int parse_target(struct trigger_set *set, const struct source *source, struct span *rest,
			struct enable_trigger *trigger)
{
	char names[2][NAME_SIZE];
	const char *at = rest->at + 1;
	int result;

	for (int i = 0; i < 2; i++) {
		if (!span_take(rest, ":"))
			return source_fail(
				source, rest->at,
				"expected :SUBSYSTEM:EVENT, as in enable_hist:net:netif_rx");
		if (source_name(source, rest, i ? "an event" : "a subsystem", names[i]))
			return -EINVAL;
	}
	result = set_event_in(set, names[0], names[1], &trigger->target, source->err);
	if (result)
		source_point(source, at);
	return result;
}

static int parse_text(struct trigger_set *set, const struct source *source,
		      struct enable_trigger *trigger)
{
	struct span rest, filter;
	int result;

	if (source_whole(source, &rest))
		return -EINVAL;
	filter = filter_cut(&rest);
	take_verb(&rest, trigger);
	result = parse_target(set, source, &rest, trigger);
	if (result)
		return result;
	if (span_take(&rest, ":") && !span_take(&rest, "unlimited") &&
	    source_number(source, &rest, &trigger->count))
		return -EINVAL;
	if (!span_empty(rest))
		return source_fail(source, rest.at, "expected :COUNT or ' if FILTER'");
	if (!filter.at)
		return 0;
	/* The kernel's documentation has these with strings that lack their quotes. */
	result =
		filter_parse(source, filter, trigger->event, FILTER_BARE_STRINGS, &trigger->filter);
	if (!result && filter_reads_irqs_off(trigger->filter))
		set->caveats |= CAVEAT_IRQS_OFF;
	return result;
}

int enable_trigger_parse(struct trigger_set *set, const struct event *event, const char *text,
			 struct enable_trigger **out, struct error *err)
{
	struct enable_trigger *trigger = calloc(1, sizeof(*trigger));
	int result;

	if (!trigger || !(trigger->text = strdup(text))) {
		free(trigger);
		return error_no_memory(err);
	}
	trigger->event = event;
	trigger->count = ENABLE_UNLIMITED;
	result = parse_text(set, &(struct source){ trigger->text, err }, trigger);
	if (result)
		enable_trigger_free(trigger);
	else
		*out = trigger;
	return result;
}

void enable_trigger_free(struct enable_trigger *trigger)
{
	if (!trigger)
		return;
	filter_free(trigger->filter);
	free(trigger->text);
	free(trigger);
}
