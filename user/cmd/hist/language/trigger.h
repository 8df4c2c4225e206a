/* A hist trigger, parsed and checked against its event. Pure. */
#pragma once

#include <stdio.h>

#include "cmd/hist/language/event.h"
#include "cmd/hist/language/filter.h"

/* The kernel's limits, so that a trigger which works here works there. */
enum {
	TRIGGER_MAX_KEYS = 3,
	TRIGGER_MAX_SUMS = 2,
	TRIGGER_MAX_SORTS = 2,
	TRIGGER_MAX_VARIABLES = 16,
	TRIGGER_MAX_ACTIONS = 8,
	EXPR_MAX_OPERATORS = 3,
	TABLE_MIN_SIZE = 128,
	TABLE_DEFAULT_SIZE = 2048,
	TABLE_MAX_SIZE = 131072,
};

enum {
	TRIGGER_MAX_REFERENCES = 32,
	OPERAND_TEXT_SIZE = 4 * NAME_SIZE,
	EXPR_TEXT_SIZE = (EXPR_MAX_OPERATORS + 1) * OPERAND_TEXT_SIZE + 8,
};

enum modifier {
	MODIFIER_NONE,
	MODIFIER_HEX,
	MODIFIER_SYM,
	MODIFIER_SYM_OFFSET,
	MODIFIER_SYSCALL,
	MODIFIER_EXECNAME,
	MODIFIER_LOG2,
	MODIFIER_BUCKETS,
	MODIFIER_USECS,
	MODIFIER_PERCENT,
	MODIFIER_GRAPH,
	MODIFIER_STACKTRACE,
	MODIFIER_USTRING,
};

enum operand_kind {
	OPERAND_CONSTANT,
	OPERAND_FIELD,
	OPERAND_HITCOUNT,
	OPERAND_REFERENCE, /* another trigger's variable: references[index] */
	OPERAND_VARIABLE,  /* in an action, the trigger's own: variables[index] */
	/* A field of the event `field_event`, until the set makes it a reference. */
	OPERAND_FOREIGN,
};

struct operand {
	enum operand_kind kind;
	struct value_type type;
	const char *type_name;
	bool in_usecs;
	enum modifier modifier;
	uint64_t number; /* a constant, or the width of buckets */
	const struct field *field;
	const struct event *field_event;
	unsigned int index;
	const char *at;		      /* in the trigger's text */
	char name[NAME_SIZE];	      /* as rows print it */
	char text[OPERAND_TEXT_SIZE]; /* as the trigger info prints it */
};

/* Operands and operators alternate. The first operand gives the whole its type. */
struct expr {
	struct operand operands[EXPR_MAX_OPERATORS + 1];
	char operators[EXPR_MAX_OPERATORS];
	unsigned int operator_count;
	bool negated;
	char text[EXPR_TEXT_SIZE];
};

/* A key or a sum. */
struct column {
	struct expr value;
	unsigned int word; /* its place in a row */
};

struct variable {
	char name[NAME_SIZE];
	const char *at;
	struct expr value;
	unsigned int word;
};

struct reference {
	const struct trigger *owner;
	const struct variable *variable;
	bool once;
};

struct sort_key {
	const struct column *column; /* NULL for hitcount */
	bool is_key;
	bool descending;
};

enum handler {
	HANDLER_MATCH,
	HANDLER_MAX,
	HANDLER_CHANGE
};

struct action {
	enum handler handler;
	unsigned int variable; /* that onmax or onchange watches */
	const struct event *matched;
	const struct event *emits; /* NULL for save() and snapshot() */
	bool is_snapshot;	   /* accepted, and does nothing */
	struct operand *parameters;
	unsigned int parameter_count;
	struct span text;
	unsigned int word; /* of the tracked value; saved fields follow it */
};

/* What a text asks for. */
enum trigger_request {
	REQUEST_ADD,
	REQUEST_REMOVE,
	REQUEST_PAUSE,
	REQUEST_CONTINUE,
	REQUEST_CLEAR
};

/* Rows in the arena. Triggers of one name share them. */
struct hist_table {
	struct hist_table_ref ref; /* `base` is 0 until the table is given its place */
	unsigned int users;
	uint64_t *copies[2]; /* at the end of the last interval, and at its start; may be NULL */
	uint64_t copied_ns;
	bool noted_full;
};

struct trigger {
	const struct event *event;
	char *text;
	enum trigger_request request;
	const char *request_at;
	char name[NAME_SIZE];
	const char *name_at;
	struct column keys[TRIGGER_MAX_KEYS];
	struct column sums[TRIGGER_MAX_SUMS];
	struct sort_key sorts[TRIGGER_MAX_SORTS];
	struct variable *variables;
	struct reference references[TRIGGER_MAX_REFERENCES];
	struct action actions[TRIGGER_MAX_ACTIONS];
	unsigned int key_count, sum_count, sort_count, variable_count, reference_count,
		action_count;
	bool hides_hitcount;
	bool uses_clock;
	const char *clock_name;
	enum hist_clock clock;
	struct filter *filter;
	struct span filter_text;
	struct hist_table_ref shape; /* of the table that it needs */

	/* These belong to the set. */
	struct hist_table *table;
	bool paused;
	/*
	 * Once an enable trigger acts on it, BPF decides whether it counts, by a word in the arena.
	 * `paused` is then only what was last asked for.
	 */
	bool is_switched;
	bool is_pause_pending; /* that word has yet to be set from `paused` */
	uint32_t active_word;  /* 0 until it has its place */
	bool is_field_var;     /* added only to keep a field for another trigger's action */
};

#define ENABLE_UNLIMITED UINT64_MAX

/* enable_hist or disable_hist. */
struct enable_trigger {
	const struct event *event;
	const struct event *target;
	char *text;
	bool enables;
	bool removes;	/* the text starts with "!" */
	uint64_t count; /* times that it may fire */
	struct filter *filter;
	uint32_t count_word; /* in the arena, for a limited count; 0 until it has its place */
};

struct trigger_set;

/* Other triggers' variables, and synthetic events, are looked up in `set`. */
int trigger_parse(struct trigger_set *set, const struct event *event, const char *text,
		  struct trigger **out, struct error *err);
void trigger_free(struct trigger *trigger); /* accepts NULL */

const struct variable *trigger_variable(const struct trigger *trigger, const char *name);

/* Makes `operand` read `variable` of `owner`. False if the trigger reads too many already. */
bool trigger_refer(struct trigger *trigger, struct operand *operand, const struct trigger *owner,
		   const struct variable *variable);

/* The trigger in its canonical form, in parts that may be left out. The caller frees it. */
enum {
	INFO_SIZE = 1, /* and the clock: neither tells triggers apart */
	INFO_FILTER = 2,
	INFO_WHOLE = INFO_SIZE | INFO_FILTER,
};

char *trigger_info(const struct trigger *trigger, unsigned int parts);

/* Whether each row keeps a maximum or a last value for it. */
static inline bool action_is_tracked(const struct action *action)
{
	return action->handler != HANDLER_MATCH && !action->is_snapshot;
}

static inline bool expr_is_plain(const struct expr *expr)
{
	return !expr->operator_count && !expr->negated;
}

static inline struct value_type expr_type(const struct expr *expr)
{
	return expr->operands[0].type;
}

static inline enum modifier column_modifier(const struct column *column)
{
	return expr_is_plain(&column->value) ? column->value.operands[0].modifier : MODIFIER_NONE;
}

static inline const char *column_name(const struct column *column)
{
	return expr_is_plain(&column->value) ? column->value.operands[0].name : column->value.text;
}
