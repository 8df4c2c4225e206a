#include "cmd/hist/language/set.h"

#include <stdlib.h>
#include <string.h>

#include "cmd/hist/language/bytecode.h"
#include "cmd/hist/language/set_enables.h"

/* The triggers before a change, to go back to. None is freed until the change stands. */
struct checkpoint {
	struct trigger *triggers[SET_MAX_TRIGGERS];
	unsigned int count;
};

#define trigger_fail(trigger, err, at, ...)                                                        \
	source_fail(&((struct source){ (trigger)->text, err }), at, __VA_ARGS__)

int set_new(struct event_source source, struct trigger_set **out, struct error *err)
{
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return error_no_memory(err);
	(*out)->source = source;
	return 0;
}

static void forget_copies(struct hist_table *table)
{
	free(table->copies[0]);
	free(table->copies[1]);
}

static void release(struct trigger *trigger)
{
	if (trigger->table && !--trigger->table->users) {
		forget_copies(trigger->table);
		free(trigger->table);
	}
	trigger_free(trigger);
}

void set_reset(struct trigger_set *set)
{
	set_drop_enables(set, NULL, NULL);
	while (set->trigger_count)
		release(set->triggers[--set->trigger_count]);
	for (unsigned int i = 0; i < SET_MAX_EVENTS; i++) {
		if (set->events[i] && set->events[i]->kind == EVENT_SYNTHETIC) {
			event_free(set->events[i]);
			set->events[i] = NULL;
		}
	}
}

void set_free(struct trigger_set *set)
{
	if (!set)
		return;
	set_reset(set);
	for (unsigned int i = 0; i < SET_MAX_EVENTS; i++)
		event_free(set->events[i]);
	free(set);
}

static bool holds(struct trigger *const *triggers, unsigned int count,
		  const struct trigger *trigger)
{
	for (unsigned int i = 0; i < count; i++)
		if (triggers[i] == trigger)
			return true;
	return false;
}

static void unlist(struct trigger_set *set, const struct trigger *trigger)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < set->trigger_count; i++)
		if (set->triggers[i] != trigger)
			set->triggers[kept++] = set->triggers[i];
	set->trigger_count = kept;
}

static const struct trigger *reader_of(const struct trigger_set *set, const struct trigger *owner)
{
	for (unsigned int i = 0; i < set->trigger_count; i++)
		for (unsigned int k = 0; k < set->triggers[i]->reference_count; k++)
			if (set->triggers[i]->references[k].owner == owner)
				return set->triggers[i];
	return NULL;
}

/* Returns 1 if the two have the same canonical text, 0 if not, or -ENOMEM. */
static int same_info(const struct trigger *a, const struct trigger *b, unsigned int parts)
{
	char *info_a = trigger_info(a, parts), *info_b = trigger_info(b, parts);
	int same = info_a && info_b ? !strcmp(info_a, info_b) : -ENOMEM;

	free(info_a);
	free(info_b);
	return same;
}

static int find_identical(const struct trigger_set *set, const struct trigger *trigger,
			  struct trigger **out, struct error *err)
{
	*out = NULL;
	for (unsigned int i = 0; i < set->trigger_count && !*out; i++) {
		struct trigger *other = set->triggers[i];
		int same =
			other->event == trigger->event ? same_info(other, trigger, INFO_FILTER) : 0;

		if (same < 0)
			return error_no_memory(err);
		if (same)
			*out = other;
	}
	return 0;
}

static bool same_type(struct value_type a, struct value_type b)
{
	return a.kind == b.kind && a.size == b.size && a.is_signed == b.is_signed;
}

/* For two triggers with the same text: whether their events give it the same types. */
static bool same_types(const struct trigger *a, const struct trigger *b)
{
	bool same = true;

	for (unsigned int i = 0; i < a->key_count; i++)
		same &= same_type(expr_type(&a->keys[i].value), expr_type(&b->keys[i].value));
	for (unsigned int i = 0; i < a->sum_count; i++)
		same &= same_type(expr_type(&a->sums[i].value), expr_type(&b->sums[i].value));
	for (unsigned int i = 0; i < a->variable_count; i++)
		same &= same_type(expr_type(&a->variables[i].value),
				  expr_type(&b->variables[i].value));
	for (unsigned int i = 0; i < a->action_count; i++)
		for (unsigned int k = 0; k < a->actions[i].parameter_count; k++)
			same &= same_type(a->actions[i].parameters[k].type,
					  b->actions[i].parameters[k].type);
	return same;
}

static int give_table(struct trigger_set *set, struct trigger *trigger, struct error *err)
{
	for (unsigned int i = 0; trigger->name[0] && i < set->trigger_count; i++) {
		const struct trigger *other = set->triggers[i];
		int same;

		if (strcmp(other->name, trigger->name) != 0)
			continue;
		same = same_info(other, trigger, 0);
		if (same < 0)
			return error_no_memory(err);
		if (!same || !same_types(other, trigger))
			return trigger_fail(
				trigger, err, trigger->name_at,
				"the table %s on %s has %s; triggers of one name must be alike",
				other->name, other->event->label,
				same ? "fields of other types"
				     : "other keys, vals, sort or actions");
		trigger->shape = other->shape;
		trigger->table = other->table;
		trigger->table->users++;
		return 0;
	}
	trigger->table = malloc(sizeof(*trigger->table));
	if (!trigger->table)
		return error_no_memory(err);
	*trigger->table = (struct hist_table){ .ref = trigger->shape, .users = 1 };
	set->table_words_ever += table_words(&trigger->shape);
	return 0;
}

static const struct trigger *setter_of(const struct trigger_set *set, const struct event *event,
				       const char *variable)
{
	for (unsigned int i = 0; i < set->trigger_count; i++)
		if (set->triggers[i]->event == event &&
		    trigger_variable(set->triggers[i], variable))
			return set->triggers[i];
	return NULL;
}

static int enlist(struct trigger_set *set, struct trigger *trigger, struct error *err)
{
	int result;

	if (set->trigger_count == SET_MAX_TRIGGERS)
		return trigger_fail(trigger, err, trigger->text,
				    "one run takes at most %d triggers", SET_MAX_TRIGGERS);
	for (unsigned int i = 0; i < trigger->variable_count; i++) {
		const struct variable *variable = &trigger->variables[i];
		const struct trigger *setter = setter_of(set, trigger->event, variable->name);

		if (setter && (!trigger->name[0] || strcmp(setter->name, trigger->name) != 0))
			return trigger_fail(
				trigger, err, variable->at,
				"another trigger on this event sets %s; choose another name",
				variable->name);
	}
	result = give_table(set, trigger, err);
	if (!result)
		set->triggers[set->trigger_count++] = trigger;
	return result;
}

/* The first trigger on `event` whose rows this one's key can find. */
static const struct trigger *keyed_alike(const struct trigger_set *set, const struct event *event,
					 const struct trigger *trigger)
{
	for (unsigned int i = 0; i < set->trigger_count; i++) {
		const struct trigger *other = set->triggers[i];
		bool alike = other->event == event && other->key_count == trigger->key_count;

		for (unsigned int k = 0; alike && k < trigger->key_count; k++)
			alike = expr_type(&other->keys[k].value).kind ==
				expr_type(&trigger->keys[k].value).kind;
		if (alike)
			return other;
	}
	return NULL;
}

/* Adds a trigger like `model` that keeps `field` in the variable `name`. */
static int add_field_var(struct trigger_set *set, const struct trigger *model, const char *name,
			 const struct field *field, struct error *err)
{
	char text[2 * SOURCE_MAX + TRIGGER_MAX_KEYS * EXPR_TEXT_SIZE], *end = stpcpy(text, "hist");
	struct trigger *field_var;
	int result;

	for (unsigned int i = 0; i < model->key_count; i++)
		end = stpcpy(stpcpy(end, i ? "," : ":keys="), model->keys[i].value.text);
	end += sprintf(end, ":%s=%s:size=%u", name, field->name, model->shape.size);
	if (model->filter)
		sprintf(end, " if %.*s", span_size(model->filter_text), model->filter_text.at);
	result = trigger_parse(set, model->event, text, &field_var, err);
	if (result)
		return result;
	field_var->is_field_var = true;
	result = enlist(set, field_var, err);
	if (result)
		release(field_var);
	return result;
}

static int refer_to_field_var(struct trigger_set *set, struct trigger *trigger,
			      struct operand *parameter, struct error *err)
{
	const struct trigger *model = keyed_alike(set, parameter->field_event, trigger), *field_var;
	char name[sizeof("synthetic_") + NAME_SIZE];
	const struct variable *variable;
	int result = 0;

	snprintf(name, sizeof(name), "synthetic_%s", parameter->field->name);
	if (!model)
		return trigger_fail(trigger, err, parameter->at,
				    "to pass %s from %s, first give that event a trigger with keys "
				    "like these",
				    parameter->name, parameter->field_event->label);
	if (!setter_of(set, parameter->field_event, name))
		result = add_field_var(set, model, name, parameter->field, err);
	field_var = setter_of(set, parameter->field_event, name);
	if (result || !field_var)
		return error_code(result);
	variable = trigger_variable(field_var, name);
	if (!same_type(expr_type(&variable->value), parameter->type))
		return trigger_fail(trigger, err, parameter->at,
				    "%s has a variable %s of another type",
				    parameter->field_event->label, name);
	if (!trigger_refer(trigger, parameter, field_var, variable))
		return trigger_fail(trigger, err, parameter->at,
				    "a trigger reads at most %d variables", TRIGGER_MAX_REFERENCES);
	return 0;
}

static bool leads_to(const struct trigger_set *set, const struct event *from,
		     const struct event *to, bool seen[SET_MAX_TRIGGERS])
{
	for (unsigned int i = 0; from != to && i < set->trigger_count; i++) {
		const struct trigger *trigger = set->triggers[i];

		if (trigger->event != from || seen[i])
			continue;
		seen[i] = true;
		for (unsigned int k = 0; k < trigger->action_count; k++)
			if (leads_to(set, trigger->actions[k].emits, to, seen))
				return true;
	}
	return from == to;
}

static int connect_actions(struct trigger_set *set, struct trigger *trigger, struct error *err)
{
	int result = 0;

	for (unsigned int i = 0; !result && i < trigger->action_count; i++) {
		struct action *action = &trigger->actions[i];

		if (leads_to(set, action->emits, trigger->event, (bool[SET_MAX_TRIGGERS]){ 0 }))
			return trigger_fail(trigger, err, action->text.at,
					    "this makes %s emit itself without end",
					    trigger->event->name);
		for (unsigned int k = 0; !result && k < action->parameter_count; k++)
			if (action->parameters[k].kind == OPERAND_FOREIGN)
				result = refer_to_field_var(set, trigger, &action->parameters[k],
							    err);
	}
	return result;
}

/* What is accepted here can run: user space has no limit left to find. */
static int check_fit(struct trigger_set *set, const struct trigger *added, struct error *err)
{
	uint64_t words = 0;
	int result;

	for (unsigned int i = 0; i < set->trigger_count; i++)
		words += table_words(&set->triggers[i]->shape) / set->triggers[i]->table->users;
	if (words * sizeof(uint64_t) >> 20 >= SET_MAX_TABLE_MIB)
		return trigger_fail(added, err, added->text,
				    "the tables would take more than %d MiB; lower their size=",
				    SET_MAX_TABLE_MIB);
	set_mark_switched(set);
	result = bytecode_check(set, &set->ops_ever, err);
	if (result == -EINVAL)
		source_point(&(struct source){ added->text, err }, added->text);
	return result;
}

static int add(struct trigger_set *set, struct trigger *trigger, struct error *err)
{
	int result;

	/* After `>`, the trigger that it reads from may be gone. */
	for (unsigned int i = 0; i < trigger->reference_count; i++)
		if (!holds(set->triggers, set->trigger_count, trigger->references[i].owner))
			return trigger_fail(trigger, err, trigger->text,
					    "> removes the trigger that sets $%s; append with >>",
					    trigger->references[i].variable->name);
	trigger->paused = trigger->request == REQUEST_PAUSE;
	result = connect_actions(set, trigger, err);
	if (!result)
		result = enlist(set, trigger, err);
	return result ? result : check_fit(set, trigger, err);
}

/* As the kernel does for `>`: it removes none if another trigger reads one of them. */
static void unlist_all_on(struct trigger_set *set, const struct event *event)
{
	for (unsigned int i = 0; i < set->trigger_count; i++)
		if (set->triggers[i]->event == event && reader_of(set, set->triggers[i]))
			return;
	for (unsigned int i = set->trigger_count; i--;)
		if (set->triggers[i]->event == event)
			unlist(set, set->triggers[i]);
}

static int change_state(struct trigger_set *set, const struct trigger *asked,
			struct trigger *existing, struct error *err)
{
	struct hist_table *table;

	if (!existing)
		return trigger_fail(
			asked, err, asked->request_at,
			"no trigger like this is on the event; add it first, with the same "
			"keys, vals, sort and filter");
	if (asked->request != REQUEST_CLEAR) {
		existing->paused = asked->request == REQUEST_PAUSE;
		existing->is_pause_pending = true;
		return 0;
	}
	/* It moves to fresh memory: zeroing rows under a running program would tear them. */
	table = existing->table;
	forget_copies(table);
	*table = (struct hist_table){ .ref = existing->shape, .users = table->users };
	set->table_words_ever += table_words(&table->ref);
	return 0;
}

static int apply_request(struct trigger_set *set, struct trigger *trigger, bool replace,
			 struct error *err)
{
	enum trigger_request request = trigger->request;
	const struct trigger *reader;
	struct trigger *existing;
	int result = find_identical(set, trigger, &existing, err);

	if (result)
		return result;
	if (request == REQUEST_CONTINUE || request == REQUEST_CLEAR ||
	    (request == REQUEST_PAUSE && existing))
		return change_state(set, trigger, existing, err);
	if (replace)
		unlist_all_on(set, trigger->event);
	if (request != REQUEST_REMOVE && holds(set->triggers, set->trigger_count, existing))
		return trigger_fail(
			trigger, err, trigger->request_at,
			"the event has this trigger already; size= does not tell two apart");
	if (request != REQUEST_REMOVE)
		return add(set, trigger, err);
	if (!existing)
		return replace ? 0 : SET_NOTHING_REMOVED;
	reader = reader_of(set, existing);
	if (reader)
		return trigger_fail(trigger, err, trigger->request_at,
				    "a trigger on %s reads this one's variables; remove that first",
				    reader->event->label);
	unlist(set, existing);
	return 0;
}

static void commit(struct trigger_set *set, const struct checkpoint *before)
{
	for (unsigned int i = set->trigger_count; i--;)
		if (set->triggers[i]->is_field_var && !reader_of(set, set->triggers[i]))
			unlist(set, set->triggers[i]);
	for (unsigned int i = 0; i < before->count; i++)
		if (!holds(set->triggers, set->trigger_count, before->triggers[i]))
			release(before->triggers[i]);
}

static void roll_back(struct trigger_set *set, const struct checkpoint *before)
{
	for (unsigned int i = 0; i < set->trigger_count; i++)
		if (!holds(before->triggers, before->count, set->triggers[i]))
			release(set->triggers[i]);
	memcpy(set->triggers, before->triggers, sizeof(set->triggers));
	set->trigger_count = before->count;
}

static int write_hist(struct trigger_set *set, const struct event *event, const char *text,
		      bool replace, struct error *err)
{
	struct trigger *trigger;
	int result = trigger_parse(set, event, text, &trigger, err);

	if (result)
		return result;
	result = apply_request(set, trigger, replace, err);
	if (!holds(set->triggers, set->trigger_count, trigger))
		release(trigger);
	return result;
}

int set_write(struct trigger_set *set, const struct event *event, const char *text, bool replace,
	      struct error *err)
{
	struct checkpoint before = { .count = set->trigger_count };
	bool only_empties = replace && span_empty(span_trim(span_of(text)));
	bool is_enable = is_enable_trigger(text);
	int result = 0;

	memcpy(before.triggers, set->triggers, sizeof(before.triggers));
	if (only_empties || (is_enable && replace))
		unlist_all_on(set, event);
	if (is_enable)
		result = set_write_enable(set, event, text, replace, err);
	else if (!only_empties)
		result = write_hist(set, event, text, replace, err);
	if (result < 0) {
		roll_back(set, &before);
		return result;
	}
	if (replace && !is_enable)
		set_drop_enables(set, event, NULL);
	commit(set, &before);
	return result;
}
