/* Each event is opened once, so that a pointer tells them apart. */
#include "cmd/hist/language/set_events.h"

#include <string.h>

static struct event **place_of(struct trigger_set *set, const char *label)
{
	for (unsigned int i = 0; i < SET_MAX_EVENTS; i++)
		if (set->events[i] && !strcmp(set->events[i]->label, label))
			return &set->events[i];
	return NULL;
}

/* Takes `event` over, even when it fails. */
static int adopt(struct trigger_set *set, struct event *event, const struct event **out,
		 struct error *err)
{
	struct event **place = place_of(set, event->label);

	for (unsigned int i = 0; !place && i < SET_MAX_EVENTS; i++) {
		if (!set->events[i]) {
			*out = set->events[i] = event;
			return 0;
		}
	}
	event_free(event);
	if (!place)
		return error_input(err, "one run takes at most %d events", SET_MAX_EVENTS);
	*out = *place;
	return 0;
}

static int find_synthetic(struct trigger_set *set, const char *name, struct event ***place,
			  struct error *err)
{
	struct nearest nearest;

	nearest_init(&nearest, name);
	for (*place = set->events; *place < set->events + SET_MAX_EVENTS; ++*place) {
		const struct event *event = **place;

		if (!event || event->kind != EVENT_SYNTHETIC)
			continue;
		if (!strcmp(event->name, name))
			return 0;
		nearest_offer(&nearest, event->name);
	}
	return error_input(err, "there is no synthetic event %s%s", name,
			   nearest.count ? hint_of(&nearest).text
					 : "; define it first, with -s or in synthetic_events");
}

int set_event(struct trigger_set *set, const char *name, const struct event **out,
	      struct error *err)
{
	struct event **place = place_of(set, name), *event;
	struct span rest = span_of(name);
	int result = 0;

	if (span_take(&rest, "synthetic/") || span_take(&rest, "synthetic:"))
		result = find_synthetic(set, rest.at, &place, err);
	if (result)
		return result;
	if (place) {
		*out = *place;
		return 0;
	}
	result = set->source.open(set->source.context, name, &event, err);
	return result ? result : adopt(set, event, out, err);
}

int set_event_in(struct trigger_set *set, const char *system, const char *name,
		 const struct event **out, struct error *err)
{
	char label[2 * EVENT_NAME_SIZE];

	for (unsigned int i = 0; i < SET_MAX_EVENTS; i++) {
		*out = set->events[i];
		if (*out && !strcmp((*out)->system, system) && !strcmp((*out)->name, name))
			return 0;
	}
	snprintf(label, sizeof(label), "%s/%s", system, name);
	return set_event(set, label, out, err);
}

bool set_has_table_on(const struct trigger_set *set, const struct event *event)
{
	for (unsigned int i = 0; i < set->trigger_count; i++)
		if (set->triggers[i]->event == event)
			return true;
	return false;
}

bool set_has_trigger_on(const struct trigger_set *set, const struct event *event)
{
	for (unsigned int i = 0; i < set->enable_count; i++)
		if (set->enables[i]->event == event)
			return true;
	return set_has_table_on(set, event);
}

static bool in_use(const struct trigger_set *set, const struct event *event)
{
	for (unsigned int i = 0; i < set->trigger_count; i++) {
		const struct trigger *trigger = set->triggers[i];

		for (unsigned int k = 0; k < trigger->action_count; k++)
			if (trigger->actions[k].emits == event ||
			    trigger->actions[k].matched == event)
				return true;
	}
	for (unsigned int i = 0; i < set->enable_count; i++)
		if (set->enables[i]->target == event)
			return true;
	return set_has_trigger_on(set, event);
}

static int undefine(struct trigger_set *set, const struct source *source, struct span rest)
{
	const char *at = rest.at;
	char name[NAME_SIZE];
	struct event **place;

	if (source_name(source, &rest, "the synthetic event's name", name))
		return -EINVAL;
	if (find_synthetic(set, name, &place, source->err))
		return SET_NOTHING_REMOVED;
	if (in_use(set, *place))
		return source_fail(source, at, "a trigger still uses %s; remove that first", name);
	event_free(*place);
	*place = NULL;
	return 0;
}

int set_define(struct trigger_set *set, const char *definition, struct error *err)
{
	const struct source source = { definition, err };
	const struct event *adopted;
	struct event *event;
	struct span rest;
	int result;

	if (source_whole(&source, &rest))
		return -EINVAL;
	if (span_take(&rest, "!"))
		return undefine(set, &source, rest);
	result = event_from_synthetic(definition, &event, err);
	if (result)
		return result;
	if (!place_of(set, event->label))
		return adopt(set, event, &adopted, err);
	result =
		source_fail(&source, rest.at, "there is a synthetic event %s already", event->name);
	event_free(event);
	return result;
}
