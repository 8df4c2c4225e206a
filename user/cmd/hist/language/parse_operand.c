/* Operands: constants, fields and variables, with their modifiers. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "cmd/hist/language/parser.h"

#define IN(role) (1U << (role))
#define NOT_SUMS (IN(ROLE_KEY) | IN(ROLE_VARIABLE) | IN(ROLE_PARAMETER))

static const struct modifier_rule {
	const char *name;
	unsigned int roles;
} modifier_rules[] = {
	[MODIFIER_HEX] = { "hex", NOT_SUMS | IN(ROLE_SUM) },
	[MODIFIER_SYM] = { "sym", NOT_SUMS },
	[MODIFIER_SYM_OFFSET] = { "sym-offset", NOT_SUMS },
	[MODIFIER_SYSCALL] = { "syscall", NOT_SUMS },
	[MODIFIER_EXECNAME] = { "execname", NOT_SUMS },
	[MODIFIER_LOG2] = { "log2", NOT_SUMS },
	[MODIFIER_BUCKETS] = { "buckets", NOT_SUMS },
	[MODIFIER_USECS] = { "usecs", NOT_SUMS | IN(ROLE_SUM) },
	[MODIFIER_PERCENT] = { "percent", IN(ROLE_SUM) },
	[MODIFIER_GRAPH] = { "graph", IN(ROLE_SUM) },
	[MODIFIER_STACKTRACE] = { "stacktrace", NOT_SUMS },
	[MODIFIER_USTRING] = { "ustring", NOT_SUMS },
};

static void append_text(struct operand *operand, const char *separator, const char *text)
{
	size_t used = strlen(operand->text);

	snprintf(operand->text + used, sizeof(operand->text) - used, "%s%s", separator, text);
}

static int find_modifier(struct parser *p, struct span *rest, enum role role, enum modifier *out)
{
	const char *at = rest->at;
	char name[NAME_SIZE] = "sym-offset";
	struct nearest nearest;

	if (span_size(*rest) >= (int)strlen(name) && !strncasecmp(at, name, strlen(name)))
		rest->at += strlen(name);
	else if (source_name(&p->source, rest, "a modifier", name))
		return -EINVAL;
	nearest_init(&nearest, name);
	for (*out = MODIFIER_HEX; *out < ARRAY_SIZE(modifier_rules); ++*out) {
		const struct modifier_rule *rule = &modifier_rules[*out];
		bool named = !strcasecmp(name, rule->name) ||
			     (*out == MODIFIER_BUCKETS && !strcasecmp(name, "bucket"));

		if (named && !(rule->roles & IN(role)))
			return parser_fail(p, at, ".%s is for %s", name,
					   role == ROLE_SUM
						   ? "keys; vals take .hex, .percent or .graph"
						   : "vals only");
		if (named)
			return 0;
		nearest_offer(&nearest, rule->name);
	}
	return parser_fail(p, at, "there is no modifier .%s%s", name,
			   nearest.count      ? hint_of(&nearest).text
			   : role == ROLE_SUM ? "; vals take .hex, .percent or .graph"
					      : "; keys take .hex, .sym, .sym-offset, .syscall, "
						".execname, .log2, .buckets=N or .usecs");
}

/* What a modifier needs of its operand, or NULL if this one will do. */
static const char *modifier_need(enum modifier modifier, const struct operand *operand)
{
	const struct field *field = operand->kind == OPERAND_FIELD ? operand->field : NULL;
	bool is_number = operand->type.kind == VALUE_NUMBER;

	switch (modifier) {
	case MODIFIER_EXECNAME:
		return field && field->origin == FIELD_TID ? NULL : "common_pid";
	case MODIFIER_USECS:
		return field && field->origin == FIELD_TIME ? NULL : "common_timestamp";
	case MODIFIER_STACKTRACE:
		return operand->type.kind == VALUE_STACK ? NULL : "a stack";
	case MODIFIER_USTRING:
		return field && is_number && operand->type.size == 8 ? NULL : "a pointer field";
	default:
		return is_number ? NULL : "a number";
	}
}

static int parse_buckets(struct parser *p, struct span *rest, struct operand *operand)
{
	char width[24];

	if (!span_take(rest, "="))
		return parser_fail(p, rest->at, "expected the width, as in .buckets=100");
	if (source_number(&p->source, rest, &operand->number))
		return -EINVAL;
	if (!operand->number)
		return parser_fail(p, rest->at - 1, "a bucket is at least 1 wide");
	snprintf(width, sizeof(width), "%" PRIu64, operand->number);
	append_text(operand, "=", width);
	return 0;
}

static int parse_modifier(struct parser *p, struct span *rest, enum role role,
			  struct operand *operand)
{
	const char *at, *need;

	if (!span_take(rest, "."))
		return 0;
	at = rest->at;
	if (operand->modifier)
		return parser_fail(p, at, "a field takes one modifier");
	if (find_modifier(p, rest, role, &operand->modifier))
		return -EINVAL;
	need = modifier_need(operand->modifier, operand);
	if (need)
		return parser_fail(p, at, ".%s is for %s, not for %s",
				   modifier_rules[operand->modifier].name, need, operand->name);
	append_text(operand, ".", modifier_rules[operand->modifier].name);
	operand->in_usecs |= operand->modifier == MODIFIER_USECS;
	if (operand->modifier == MODIFIER_USTRING) {
		operand->type = (struct value_type){ VALUE_STRING, STRING_SIZE, false };
		operand->type_name = "char[]";
	}
	if (operand->modifier == MODIFIER_BUCKETS && parse_buckets(p, rest, operand))
		return -EINVAL;
	return parse_modifier(p, rest, role, operand);
}

int parse_event_name(struct parser *p, struct span *rest, const struct event **out)
{
	char system[NAME_SIZE], name[NAME_SIZE];
	const char *at = rest->at;
	int result;

	if (source_name(&p->source, rest, "an event, as in sched.sched_waking", system))
		return -EINVAL;
	if (!span_take(rest, "."))
		return parser_fail(p, rest->at, "expected a dot, as in sched.sched_waking");
	if (source_name(&p->source, rest, "the event's name", name))
		return -EINVAL;
	result = set_event_in(p->set, system, name, out, p->source.err);
	if (result)
		source_point(&p->source, at);
	return result;
}

/* Whether SUBSYSTEM.EVENT. comes next, and not a field with two modifiers. */
static bool is_qualified(const struct parser *p, struct span rest)
{
	char first[NAME_SIZE];
	const char *start = rest.at;

	for (int names = 0; names < 2; names++) {
		while (is_name_byte(span_peek(rest)))
			rest.at++;
		if (!names)
			snprintf(first, sizeof(first), "%.*s", (int)(rest.at - start), start);
		if (!span_take(&rest, "."))
			return false;
	}
	return span_peek(rest) == '$' || !event_field(p->trigger->event, first);
}

static void inherit(struct operand *operand, const struct variable *variable)
{
	const struct operand *first = &variable->value.operands[0];

	operand->type = first->type;
	operand->type_name = first->type_name;
	operand->in_usecs = first->in_usecs;
}

bool trigger_refer(struct trigger *trigger, struct operand *operand, const struct trigger *owner,
		   const struct variable *variable)
{
	unsigned int index = 0;

	while (index < trigger->reference_count && trigger->references[index].variable != variable)
		index++;
	if (index == TRIGGER_MAX_REFERENCES)
		return false;
	if (index == trigger->reference_count)
		trigger->references[trigger->reference_count++] =
			(struct reference){ owner, variable, false };
	operand->kind = OPERAND_REFERENCE;
	operand->index = index;
	inherit(operand, variable);
	return true;
}

static bool is_matched(const struct trigger *trigger, const struct event *event)
{
	for (unsigned int i = 0; i < trigger->action_count; i++)
		if (trigger->actions[i].matched == event)
			return true;
	return false;
}

/*
 * Finds the trigger that sets `name`: on `event` if there is one, else on an onmatch event, else
 * anywhere. Returns how many tables have it.
 */
static unsigned int find_owner(const struct parser *p, const struct event *event, const char *name,
			       const struct trigger **owner)
{
	unsigned int found = 0;

	for (int anywhere = 0; !found && anywhere <= !event; anywhere++) {
		for (unsigned int i = 0; i < p->set->trigger_count; i++) {
			const struct trigger *other = p->set->triggers[i];
			bool in_reach = event ? other->event == event
					      : anywhere || is_matched(p->trigger, other->event);

			if (in_reach && trigger_variable(other, name) &&
			    (!found || other->table != (*owner)->table)) {
				*owner = other;
				found++;
			}
		}
	}
	return found;
}

static int fail_unknown_variable(struct parser *p, const struct operand *operand)
{
	struct nearest nearest;

	if (trigger_variable(p->trigger, operand->name))
		return parser_fail(
			p, operand->at,
			"$%s is computed by this trigger, so only its actions can use it; "
			"pass it to a synthetic event with trace()",
			operand->name);
	nearest_init(&nearest, operand->name);
	for (unsigned int i = 0; i <= p->set->trigger_count; i++) {
		const struct trigger *other =
			i < p->set->trigger_count ? p->set->triggers[i] : p->trigger;

		for (unsigned int v = 0; v < other->variable_count; v++)
			if (strcmp(other->variables[v].name, operand->name) != 0)
				nearest_offer(&nearest, other->variables[v].name);
	}
	return parser_fail(p, operand->at, "no earlier trigger sets %s%s", operand->text,
			   nearest.count ? hint_of(&nearest).text
					 : "; put the trigger that sets it first");
}

static bool is_plain_field(struct span definition)
{
	for (struct span rest = definition; !span_empty(rest);)
		if (!span_take(&rest, ".sym-offset") && strchr("+-*/$", *rest.at++))
			return false;
	return true;
}

static int resolve_variable(struct parser *p, const struct event *event, enum role role,
			    struct operand *operand)
{
	struct trigger *trigger = p->trigger;
	const struct variable *own = trigger_variable(trigger, operand->name);
	const struct trigger *owner = NULL;
	unsigned int owners;

	if (own && (!event || event == trigger->event)) {
		struct span definition = p->definitions[own - trigger->variables];

		if (role == ROLE_PARAMETER) {
			operand->kind = OPERAND_VARIABLE;
			operand->index = own - trigger->variables;
			inherit(operand, own);
			return 0;
		}
		if (is_plain_field(definition))
			return parse_operand(p, &definition, role, NULL, operand);
	}
	owners = find_owner(p, event, operand->name, &owner);
	if (!owners)
		return fail_unknown_variable(p, operand);
	if (role == ROLE_KEY)
		return parser_fail(
			p, operand->at,
			"another trigger's variable cannot be a key, since the key finds "
			"it; pass it to a synthetic event with trace()");
	if (owners > 1)
		return parser_fail(
			p, operand->at, "several events set $%s; say which, as in %s.%s.$%s",
			operand->name, owner->event->system, owner->event->name, operand->name);
	if (!trigger_refer(trigger, operand, owner, trigger_variable(owner, operand->name)))
		return parser_fail(p, operand->at, "a trigger reads at most %d variables",
				   TRIGGER_MAX_REFERENCES);
	return 0;
}

/* Puts the name's usual case in place of what was typed, with which the text ends. */
static void respell(struct operand *operand, const char *name)
{
	size_t length = strlen(name);

	memcpy(operand->name, name, length);
	memcpy(operand->text + strlen(operand->text) - length, name, length);
}

static int resolve_field(struct parser *p, const struct event *event, enum role role,
			 struct operand *operand)
{
	const struct field *field;

	if (!strcmp(operand->name, "hitcount") ||
	    (!strcasecmp(operand->name, "hitcount") && !event_field(event, operand->name))) {
		respell(operand, "hitcount");
		operand->kind = OPERAND_HITCOUNT;
		return role == ROLE_SUM ? 0 : parser_fail(p, operand->at, "hitcount is only a val");
	}
	if (event != p->trigger->event && role != ROLE_PARAMETER)
		return parser_fail(p, operand->at,
				   "another event's field needs a variable: set one there, as in "
				   "saved=%s, and read $saved here",
				   operand->name);
	if (event_readable_field(event, operand->name, &p->source, operand->at, &field))
		return -EINVAL;
	if (field->origin == FIELD_COMM && role == ROLE_KEY && !field->offset)
		return parser_fail(p, operand->at,
				   "this event has no field %s; use common_pid.execname",
				   field->name);
	respell(operand, field->name);
	operand->kind = event == p->trigger->event ? OPERAND_FIELD : OPERAND_FOREIGN;
	operand->field_event = event;
	operand->field = field;
	operand->type = field->type;
	operand->type_name = field->type_name;
	p->trigger->uses_clock |= field->origin == FIELD_TIME;
	if (field->origin == FIELD_FLAGS)
		p->set->caveats |= CAVEAT_IRQS_OFF;
	if (field->origin == FIELD_CPU)
		strcpy(operand->text, "common_cpu");
	if (field->origin == FIELD_STACK) {
		strcpy(operand->text, "common_stacktrace");
		strcpy(operand->name, "common_stacktrace");
	}
	return 0;
}

static int parse_named(struct parser *p, struct span *rest, enum role role,
		       const struct event *matched, struct operand *operand)
{
	const struct event *event = NULL;
	bool is_variable;
	int result;

	if (is_qualified(p, *rest)) {
		result = parse_event_name(p, rest, &event);
		if (result)
			return result;
		rest->at++;
	}
	is_variable = span_take(rest, "$");
	if (source_name(&p->source, rest, is_variable ? "a variable's name" : "a field",
			operand->name))
		return -EINVAL;
	snprintf(operand->text, sizeof(operand->text), "%.*s", (int)(rest->at - operand->at),
		 operand->at);
	if (is_variable)
		return resolve_variable(p, event, role, operand);
	if (!event && matched && !event_field(p->trigger->event, operand->name) &&
	    event_field(matched, operand->name))
		event = matched;
	return resolve_field(p, event ? event : p->trigger->event, role, operand);
}

int parse_operand(struct parser *p, struct span *rest, enum role role, const struct event *matched,
		  struct operand *out)
{
	*out = (struct operand){ .at = rest->at,
				 .type = { VALUE_NUMBER, 8, false },
				 .type_name = "u64" };
	if (isdigit(span_peek(*rest)))
		return source_number(&p->source, rest, &out->number);
	if (parse_named(p, rest, role, matched, out))
		return -EINVAL;
	return parse_modifier(p, rest, role, out);
}
