#include "cmd/hist/language/set_enables.h"

#include "cmd/hist/language/bytecode.h"

static void remove_at(struct trigger_set *set, unsigned int index)
{
	enable_trigger_free(set->enables[index]);
	for (set->enable_count--; index < set->enable_count; index++)
		set->enables[index] = set->enables[index + 1];
}

void set_drop_enables(struct trigger_set *set, const struct event *event,
		      const struct enable_trigger *kept)
{
	for (unsigned int i = set->enable_count; i--;)
		if (set->enables[i] != kept && (!event || set->enables[i]->event == event))
			remove_at(set, i);
}

void set_mark_switched(struct trigger_set *set)
{
	for (unsigned int i = 0; i < set->enable_count; i++) {
		for (unsigned int k = 0; k < set->trigger_count; k++) {
			struct trigger *trigger = set->triggers[k];

			if (trigger->event != set->enables[i]->target || trigger->is_switched)
				continue;
			trigger->is_switched = true;
			set->table_words_ever += HIST_LINE_WORDS;
		}
	}
}

/* As in the kernel, an event has one for each target, whichever way it switches. -1 if none. */
static int index_of(const struct trigger_set *set, const struct enable_trigger *trigger)
{
	for (unsigned int i = 0; i < set->enable_count; i++)
		if (set->enables[i]->event == trigger->event &&
		    set->enables[i]->target == trigger->target)
			return (int)i;
	return -1;
}

/* The set owns `trigger` if this succeeds. */
static int add(struct trigger_set *set, struct enable_trigger *trigger, bool replace,
	       struct error *err)
{
	const struct source source = { trigger->text, err };
	int result;

	if (!replace && index_of(set, trigger) >= 0)
		return source_fail(
			&source, source.text,
			"the event switches %s already; remove that trigger first, with !",
			trigger->target->label);
	if (set->enable_count == SET_MAX_ENABLES)
		return source_fail(&source, source.text,
				   "one run takes at most %d of enable_hist and disable_hist",
				   SET_MAX_ENABLES);
	set->enables[set->enable_count++] = trigger;
	set->table_words_ever += HIST_LINE_WORDS;
	set_mark_switched(set);
	result = bytecode_check(set, &set->ops_ever, err);
	if (result == -EINVAL)
		source_point(&source, source.text);
	if (result)
		set->enable_count--;
	else if (replace)
		set_drop_enables(set, trigger->event, trigger);
	return result;
}

static int remove_like(struct trigger_set *set, const struct enable_trigger *trigger, bool replace)
{
	int index = index_of(set, trigger);

	if (replace)
		set_drop_enables(set, trigger->event, NULL);
	else if (index >= 0)
		remove_at(set, index);
	return replace || index >= 0 ? 0 : SET_NOTHING_REMOVED;
}

int set_write_enable(struct trigger_set *set, const struct event *event, const char *text,
		     bool replace, struct error *err)
{
	struct enable_trigger *trigger;
	int result = enable_trigger_parse(set, event, text, &trigger, err);

	if (result)
		return result;

	bool removes = trigger->removes;

	result = removes ? remove_like(set, trigger, replace) : add(set, trigger, replace, err);
	if (result || removes)
		enable_trigger_free(trigger);
	return result;
}
