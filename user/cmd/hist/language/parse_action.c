/* HANDLER(...).ACTION(...) */
#include <stdlib.h>
#include <string.h>

#include "cmd/hist/language/parser.h"

static int expect(struct parser *p, struct span *rest, const char *token)
{
	return span_take(rest, token) ? 0 : parser_fail(p, rest->at, "expected %s", token);
}

int parse_matched_event(struct parser *p, struct action *action)
{
	struct span rest = action->text;

	if (!span_take(&rest, "onmatch("))
		return 0;
	if (parse_event_name(p, &rest, &action->matched))
		return -EINVAL;
	return expect(p, &rest, ")");
}

static int parse_watched(struct parser *p, struct span *rest, struct action *action)
{
	const struct variable *variable;
	const char *at = rest->at;
	bool has_dollar = span_take(rest, "$");
	char name[NAME_SIZE];

	if (source_name(&p->source, rest, "a variable of this trigger", name))
		return -EINVAL;
	variable = trigger_variable(p->trigger, name);
	if (!has_dollar && !variable)
		return parser_fail(p, at, "only a variable can be watched: add v=%s and write $v",
				   name);
	if (!has_dollar)
		return parser_fail(p, at, "write $%s for the variable", name);
	if (!variable)
		return parser_fail(p, at, "this trigger does not set $%s; add %s=EXPRESSION", name,
				   name);
	if (expr_type(&variable->value).kind != VALUE_NUMBER)
		return parser_fail(p, at, "only a number can be watched, and $%s is none", name);
	action->variable = variable - p->trigger->variables;
	return expect(p, rest, ")");
}

static int parse_handler(struct parser *p, struct span *rest, struct action *action)
{
	if (action->matched) {
		action->handler = HANDLER_MATCH;
		rest->at = strchr(rest->at, ')') + 1;
		return 0;
	}
	action->handler = span_take(rest, "onmax(") ? HANDLER_MAX : HANDLER_CHANGE;
	if (action->handler == HANDLER_CHANGE)
		span_take(rest, "onchange(");
	return parse_watched(p, rest, action);
}

/* Reads up to the first parameter. */
static int parse_verb(struct parser *p, struct span *rest, struct action *action)
{
	const char *at = rest->at;
	char name[NAME_SIZE];
	int result;

	if (source_name(&p->source, rest, "trace(...) or save(...)", name) || expect(p, rest, "("))
		return -EINVAL;
	action->is_snapshot = !strcmp(name, "snapshot");
	if (action->is_snapshot || !strcmp(name, "save"))
		return action->matched
			       ? parser_fail(p, at, "%s() goes with onmax or onchange", name)
			       : 0;
	if (!strcmp(name, "trace")) {
		span_skip_space(rest);
		at = rest->at;
		if (source_name(&p->source, rest, "a synthetic event", name))
			return -EINVAL;
		span_skip_space(rest);
		if (span_peek(*rest) != ')' && expect(p, rest, ","))
			return -EINVAL;
	}
	result = set_event_in(p->set, "synthetic", name, &action->emits, p->source.err);
	if (result)
		source_point(&p->source, at);
	return result;
}

static int parse_parameters(struct parser *p, struct span *rest, struct action *action)
{
	action->parameters = calloc(SYNTHETIC_MAX_FIELDS, sizeof(*action->parameters));
	if (!action->parameters)
		return error_no_memory(p->source.err);
	do {
		struct operand *parameter = &action->parameters[action->parameter_count];
		int result;

		span_skip_space(rest);
		if (action->parameter_count == SYNTHETIC_MAX_FIELDS)
			return parser_fail(p, rest->at, "an action has at most %d parameters",
					   SYNTHETIC_MAX_FIELDS);
		result = parse_operand(p, rest, ROLE_PARAMETER, action->matched, parameter);
		if (result)
			return result;
		if (parameter->kind == OPERAND_CONSTANT)
			return parser_fail(
				p, parameter->at,
				"a parameter is a field or a variable; assign this to one");
		if (!action->emits && parameter->type.kind == VALUE_STACK)
			return parser_fail(p, parameter->at,
					   "save() keeps numbers and strings only");
		action->parameter_count++;
		span_skip_space(rest);
	} while (span_take(rest, ","));
	if (!span_take(rest, ")"))
		return parser_fail(p, rest->at, "expected , or )");
	return span_empty(*rest) ? 0 : parser_fail(p, rest->at, "expected : after the action");
}

static bool fits(const struct operand *parameter, const struct field *field)
{
	bool is_field = parameter->kind == OPERAND_FIELD || parameter->kind == OPERAND_FOREIGN;
	struct value_type from = parameter->type, to = field->type;

	if (from.kind != to.kind)
		return false;
	if (from.kind == VALUE_STRING)
		return from.size == to.size || to.size == STRING_SIZE || from.size == STRING_SIZE;
	if (!strcmp(parameter->type_name, field->type_name))
		return true;
	return from.size == to.size &&
	       (from.is_signed == to.is_signed || (is_field && !to.is_signed));
}

static int check_parameters(struct parser *p, const struct action *action)
{
	const struct event *event = action->emits;

	if (action->parameter_count != event->field_count)
		return parser_fail(p, action->text.end - 1, "%s takes %u parameter%s, not %u",
				   event->name, event->field_count,
				   event->field_count == 1 ? "" : "s", action->parameter_count);
	for (unsigned int i = 0; i < event->field_count; i++) {
		const struct operand *parameter = &action->parameters[i];
		const struct field *field = &event->fields[i];
		struct value_type type = parameter->type;
		char wanted[24] = "long[]";

		if (fits(parameter, field))
			continue;
		if (type.kind == VALUE_NUMBER)
			snprintf(wanted, sizeof(wanted), "%c%u", type.is_signed ? 's' : 'u',
				 8 * type.size);
		else if (type.kind == VALUE_STRING)
			strcpy(wanted, "char[]");
		return parser_fail(
			p, parameter->at, "%s does not fit '%s %s' of %s; declare that as %s",
			parameter->text, field->type_name, field->name, event->name, wanted);
	}
	return 0;
}

int parse_action(struct parser *p, struct action *action)
{
	struct span rest = action->text;
	int result = parse_handler(p, &rest, action);

	if (!result && !span_take(&rest, "."))
		result = parser_fail(p, rest.at, "expected an action: .trace(...) or .save(...)");
	if (!result)
		result = parse_verb(p, &rest, action);
	if (!result && action->is_snapshot) {
		p->set->caveats |= CAVEAT_SNAPSHOT;
		return span_is(rest, ")") ? 0 : parser_fail(p, rest.at, "snapshot() takes nothing");
	}
	if (!result)
		result = parse_parameters(p, &rest, action);
	return result || !action->emits ? result : check_parameters(p, action);
}
