/* A trigger's text: its parts are sorted first, then read in the order that they depend on. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "cmd/hist/language/parser.h"

struct lists {
	struct span keys, sums, sorts;
	const char *hidden_at; /* of nohitcount */
};

/* ftrace's clocks that count nanoseconds. BPF has no raw or per-CPU one. */
static const struct {
	const char *name;
	enum hist_clock clock;
} clocks[] = {
	{ "global", HIST_CLOCK_MONOTONIC },
	{ "local", HIST_CLOCK_MONOTONIC },
	{ "perf", HIST_CLOCK_MONOTONIC },
	{ "mono", HIST_CLOCK_MONOTONIC },
	{ "mono_raw", HIST_CLOCK_MONOTONIC },
	{ "boot", HIST_CLOCK_BOOT },
	{ "tai", HIST_CLOCK_TAI },
};

static int parse_clock(struct parser *p, struct span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		if (span_is_any_case(name, clocks[i].name)) {
			p->trigger->clock_name = clocks[i].name;
			p->trigger->clock = clocks[i].clock;
			return 0;
		}
	}
	return parser_fail(p, name.at,
			   "the clock is global, local, perf, mono, mono_raw, boot or tai");
}

static int parse_size(struct parser *p, struct span text)
{
	const char *at = text.at;
	bool is_in_k = !span_empty(text) && tolower((unsigned char)text.end[-1]) == 'k';
	uint64_t size;

	text.end -= is_in_k;
	if (source_number(&p->source, &text, &size))
		return -EINVAL;
	if (is_in_k && size <= TABLE_MAX_SIZE)
		size *= 1024;
	if (!span_empty(text) || size <= TABLE_MIN_SIZE / 2 || size > TABLE_MAX_SIZE)
		return parser_fail(p, at, "the size is a number from %d to %d",
				   TABLE_MIN_SIZE / 2 + 1, TABLE_MAX_SIZE);
	p->trigger->shape.size = power_of_two_from(size);
	return 0;
}

static int parse_name(struct parser *p, struct span name)
{
	if (span_empty(name) || span_size(name) >= NAME_SIZE)
		return parser_fail(p, name.at, "a name has from 1 to %d bytes", NAME_SIZE - 1);
	snprintf(p->trigger->name, NAME_SIZE, "%.*s", span_size(name), name.at);
	p->trigger->name_at = name.at;
	return 0;
}

static int declare_variable(struct parser *p, struct span item)
{
	struct trigger *trigger = p->trigger;
	struct variable *variable = &trigger->variables[trigger->variable_count];

	if (trigger->variable_count == TRIGGER_MAX_VARIABLES)
		return parser_fail(p, item.at, "a trigger sets at most %d variables",
				   TRIGGER_MAX_VARIABLES);
	variable->at = item.at;
	if (source_name(&p->source, &item, "a variable's name, without $", variable->name))
		return -EINVAL;
	if (!span_take(&item, "="))
		return parser_fail(p, item.at, "expected =, as in %s=common_timestamp",
				   variable->name);
	if (trigger_variable(trigger, variable->name))
		return parser_fail(p, variable->at, "%s is set twice", variable->name);
	p->definitions[trigger->variable_count++] = item;
	return 0;
}

static int declare_variables(struct parser *p, struct span list)
{
	struct span item;
	int result = 0;

	if (!p->trigger->variables)
		p->trigger->variables = calloc(TRIGGER_MAX_VARIABLES, sizeof(struct variable));
	if (!p->trigger->variables)
		return error_no_memory(p->source.err);
	while (!result && span_split(&list, ',', &item))
		result = declare_variable(p, item);
	return result;
}

static int parse_word(struct parser *p, struct span part, struct lists *lists)
{
	static const char *const known[] = { "pause", "cont",	  "continue", "clear", "nohitcount",
					     "keys",  "vals",	  "sort",     "size",  "onmatch",
					     "onmax", "onchange", NULL };
	struct trigger *trigger = p->trigger;
	enum trigger_request request;
	char word[NAME_SIZE];

	if (span_is(part, "nohitcount") || span_is(part, "NOHC")) {
		trigger->hides_hitcount = true;
		lists->hidden_at = part.at;
		return 0;
	}
	if (span_is(part, "pause")) {
		request = REQUEST_PAUSE;
	} else if (span_is(part, "cont") || span_is(part, "continue")) {
		request = REQUEST_CONTINUE;
	} else if (span_is(part, "clear")) {
		request = REQUEST_CLEAR;
	} else {
		snprintf(word, sizeof(word), "%.*s", (int)strcspn(part.at, "(:"), part.at);
		return parser_fail(p, part.at,
				   "expected NAME=VALUE, an action or a word such as pause%s",
				   hint_among(word, known).text);
	}
	if (trigger->request == REQUEST_REMOVE)
		return 0;
	if (trigger->request != REQUEST_ADD && trigger->request != request)
		return parser_fail(p, part.at, "give one of pause, cont and clear at a time");
	trigger->request = request;
	trigger->request_at = part.at;
	return 0;
}

static bool is_action(struct span part)
{
	return span_take(&part, "onmatch(") || span_take(&part, "onmax(") ||
	       span_take(&part, "onchange(");
}

static int sort_part(struct parser *p, struct span part, struct lists *lists)
{
	struct trigger *trigger = p->trigger;

	if (is_action(part)) {
		if (trigger->action_count == TRIGGER_MAX_ACTIONS)
			return parser_fail(p, part.at, "a trigger has at most %d actions",
					   TRIGGER_MAX_ACTIONS);
		trigger->actions[trigger->action_count].text = part;
		return parse_matched_event(p, &trigger->actions[trigger->action_count++]);
	}
	for (const char *at = part.at; at < part.end; at++)
		if (isspace((unsigned char)*at))
			return parser_fail(p, at, "a trigger has no spaces before ' if FILTER'");
	if (span_take(&part, "keys=") || span_take(&part, "key="))
		lists->keys = part;
	else if (span_take(&part, "vals=") || span_take(&part, "val=") ||
		 span_take(&part, "values="))
		lists->sums = part;
	else if (span_take(&part, "sort="))
		lists->sorts = part;
	else if (span_take(&part, "size="))
		return parse_size(p, part);
	else if (span_take(&part, "name="))
		return parse_name(p, part);
	else if (span_take(&part, "clock="))
		return parse_clock(p, part);
	else if (memchr(part.at, '=', span_size(part)))
		return declare_variables(p, part);
	else
		return parse_word(p, part, lists);
	return 0;
}

static int parse_sums(struct parser *p, struct span list)
{
	struct trigger *trigger = p->trigger;
	struct span item;

	while (span_split(&list, ',', &item)) {
		struct expr *sum = &trigger->sums[trigger->sum_count].value;
		int result;

		if (span_is_any_case(item, "hitcount"))
			continue;
		if (trigger->sum_count == TRIGGER_MAX_SUMS)
			return parser_fail(p, item.at,
					   "a trigger has at most %d vals besides hitcount; add a "
					   "second trigger for more",
					   TRIGGER_MAX_SUMS);
		result = parse_expr(p, item, ROLE_SUM, sum);
		if (result)
			return result;
		if (expr_type(sum).kind != VALUE_NUMBER)
			return parser_fail(p, item.at, "%s is not a number; make it a key",
					   sum->text);
		trigger->sum_count++;
	}
	return 0;
}

static int fail_without_keys(struct parser *p, const char *end)
{
	for (unsigned int i = 0; i < p->trigger->variable_count; i++) {
		const struct variable *variable = &p->trigger->variables[i];

		if (nearest_distance(variable->name, "keys") <= 2)
			return parser_fail(p, variable->at,
					   "the trigger has no keys; did you mean keys=?");
	}
	return parser_fail(p, end, "the trigger has no keys; add some, as in :keys=common_pid");
}

static int parse_keys(struct parser *p, struct span list)
{
	struct trigger *trigger = p->trigger;
	struct span item;

	while (span_split(&list, ',', &item)) {
		struct column *key = &trigger->keys[trigger->key_count];
		int result;

		if (trigger->key_count == TRIGGER_MAX_KEYS)
			return parser_fail(p, item.at, "a trigger has at most %d keys",
					   TRIGGER_MAX_KEYS);
		result = parse_expr(p, item, ROLE_KEY, &key->value);
		if (result)
			return result;
		key->word = HIST_ROW_KEY + trigger->shape.key_words;
		trigger->shape.key_words += value_words(expr_type(&key->value));
		if (trigger->shape.key_words > HIST_KEY_WORDS)
			return parser_fail(p, item.at,
					   "the keys take more than %d bytes: a string of no fixed "
					   "length takes %d, and a stack %d",
					   8 * HIST_KEY_WORDS, STRING_SIZE, 8 * HIST_STACK_WORDS);
		trigger->key_count++;
	}
	return 0;
}

static int find_sort_column(struct parser *p, struct span name, struct sort_key *sort)
{
	const struct trigger *trigger = p->trigger;
	const char *at = name.at;
	char wrong[NAME_SIZE];
	struct nearest nearest;

	if (span_is_any_case(name, "hitcount"))
		return 0;
	snprintf(wrong, sizeof(wrong), "%.*s", span_size(name), name.at);
	nearest_init(&nearest, wrong);
	nearest_offer(&nearest, "hitcount");
	for (unsigned int i = 0; i < trigger->sum_count + trigger->key_count; i++) {
		sort->is_key = i >= trigger->sum_count;
		sort->column =
			sort->is_key ? &trigger->keys[i - trigger->sum_count] : &trigger->sums[i];
		if (span_is_any_case(name, column_name(sort->column)) ||
		    span_is_any_case(name, sort->column->value.text) ||
		    (span_is_any_case(name, "stacktrace") &&
		     expr_type(&sort->column->value).kind == VALUE_STACK))
			return 0;
		nearest_offer(&nearest, column_name(sort->column));
	}
	return parser_fail(p, at, "cannot sort by '%s': it is not among the keys or vals%s", wrong,
			   nearest.count ? hint_of(&nearest).text : "; add it to one of them");
}

static int parse_sorts(struct parser *p, struct span list)
{
	struct trigger *trigger = p->trigger;
	struct span item, name;

	while (span_split(&list, ',', &item)) {
		struct sort_key *sort = &trigger->sorts[trigger->sort_count];

		if (trigger->sort_count == TRIGGER_MAX_SORTS)
			return parser_fail(p, item.at, "a trigger sorts by at most %d names",
					   TRIGGER_MAX_SORTS);
		span_split(&item, '.', &name);
		if (find_sort_column(p, name, sort))
			return -EINVAL;
		sort->descending = item.at && span_is_any_case(item, "descending");
		if (item.at && !sort->descending && !span_is_any_case(item, "ascending"))
			return parser_fail(p, item.at,
					   "a sort name takes only .ascending or .descending");
		trigger->sort_count++;
	}
	trigger->sort_count = MAX(trigger->sort_count, 1U);
	return 0;
}

/* Gives everything that a row holds after its key a place. */
static void lay_out_row(struct trigger *trigger)
{
	unsigned int word = HIST_ROW_KEY + trigger->shape.key_words;

	for (unsigned int i = 0; i < trigger->sum_count; i++) {
		struct column *sum = &trigger->sums[i];

		sum->word =
			sum->value.operands[0].kind == OPERAND_HITCOUNT ? HIST_ROW_HITS : word++;
	}
	for (unsigned int i = 0; i < trigger->key_count && !trigger->shape.comm_at; i++) {
		if (column_modifier(&trigger->keys[i]) == MODIFIER_EXECNAME) {
			trigger->shape.comm_at = word;
			word += HIST_COMM_WORDS;
		}
	}
	for (unsigned int i = 0; i < trigger->variable_count; i++) {
		trigger->variables[i].word = word;
		word += 1 + value_words(expr_type(&trigger->variables[i].value));
	}
	for (unsigned int i = 0; i < trigger->action_count; i++) {
		struct action *action = &trigger->actions[i];

		action->word = word;
		word += action_is_tracked(action);
		for (unsigned int k = 0; !action->emits && k < action->parameter_count; k++)
			word += value_words(action->parameters[k].type);
	}
	/* Whole cache lines, so that CPUs which hit different rows leave each other alone. */
	trigger->shape.row_words = roundup(word, HIST_LINE_WORDS);
}

/* Variables are read in this order, which decides the ones that a failed lookup has used up. */
static int parse_lists(struct parser *p, const struct lists *lists)
{
	struct trigger *trigger = p->trigger;
	int result = parse_sums(p, lists->sums);

	for (unsigned int i = 0; !result && i < trigger->variable_count; i++)
		result = parse_expr(p, p->definitions[i], ROLE_VARIABLE,
				    &trigger->variables[i].value);
	if (!result)
		result = parse_keys(p, lists->keys);
	if (!result)
		result = parse_sorts(p, lists->sorts);
	for (unsigned int i = 0; !result && i < trigger->action_count; i++)
		result = parse_action(p, &trigger->actions[i]);
	if (!result && trigger->hides_hitcount && !trigger->sum_count)
		result = parser_fail(p, lists->hidden_at,
				     "without hitcount nothing is left; add vals=");
	return result;
}

static int parse_text(struct parser *p)
{
	struct trigger *trigger = p->trigger;
	struct span rest, part, filter;
	struct lists lists = { 0 };
	const char *end;
	int result = 0;

	if (source_whole(&p->source, &rest))
		return -EINVAL;
	trigger->request_at = rest.at;
	if (span_take(&rest, "!"))
		trigger->request = REQUEST_REMOVE;
	filter = filter_cut(&rest);
	end = rest.end;
	if (!span_split(&rest, ':', &part) || !span_is(part, "hist"))
		return parser_fail(
			p, trigger->request_at,
			"a trigger starts with 'hist:', as in hist:keys=common_pid; "
			"of ftrace's other kinds, only enable_hist and disable_hist are supported");
	while (!result && span_split(&rest, ':', &part))
		result = sort_part(p, part, &lists);
	if (!result && !lists.keys.at)
		result = fail_without_keys(p, end);
	if (!result)
		result = parse_lists(p, &lists);
	trigger->filter_text = filter;
	if (!result && filter.at)
		result = filter_parse(&p->source, filter, trigger->event, 0, &trigger->filter);
	if (!result && filter_reads_irqs_off(trigger->filter))
		p->set->caveats |= CAVEAT_IRQS_OFF;
	return result;
}

int trigger_parse(struct trigger_set *set, const struct event *event, const char *text,
		  struct trigger **out, struct error *err)
{
	struct trigger *trigger = calloc(1, sizeof(*trigger));
	struct parser p = { .source.err = err, .set = set, .trigger = trigger };
	int result;

	if (!trigger || !(trigger->text = strdup(text))) {
		free(trigger);
		return error_no_memory(err);
	}
	p.source.text = trigger->text;
	trigger->event = event;
	trigger->shape.size = TABLE_DEFAULT_SIZE;
	trigger->clock_name = clocks[0].name;
	result = parse_text(&p);
	if (result) {
		trigger_free(trigger);
		return result;
	}
	lay_out_row(trigger);
	*out = trigger;
	return 0;
}
