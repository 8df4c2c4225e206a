/* What the files that parse a trigger share. */
#pragma once

#include "cmd/hist/language/set_events.h"

struct parser {
	struct source source;
	struct trigger_set *set;
	struct trigger *trigger;
	struct span definitions[TRIGGER_MAX_VARIABLES]; /* what follows each variable's = */
};

/* Where an operand stands decides what it may be. */
enum role {
	ROLE_KEY,
	ROLE_SUM,
	ROLE_VARIABLE,
	ROLE_PARAMETER
};

#define parser_fail(p, at, ...) source_fail(&(p)->source, at, __VA_ARGS__)

/* Takes an operand from the front of `rest`. `matched` is the action's onmatch event, or NULL. */
int parse_operand(struct parser *p, struct span *rest, enum role role, const struct event *matched,
		  struct operand *out);
int parse_expr(struct parser *p, struct span text, enum role role, struct expr *out);

/* Takes SUBSYSTEM.EVENT from the front of `rest`. */
int parse_event_name(struct parser *p, struct span *rest, const struct event **out);

/* An action is read in two parts, since its onmatch event decides whose variables are meant. */
int parse_matched_event(struct parser *p, struct action *action);
int parse_action(struct parser *p, struct action *action);
