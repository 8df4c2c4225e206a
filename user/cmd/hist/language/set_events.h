/* The events and triggers of one run, and how its events are found and defined. Pure. */
#pragma once

#include "cmd/hist/language/trigger.h"

enum {
	SET_MAX_EVENTS = HIST_EVENTS,
	SET_MAX_TRIGGERS = 128,
	SET_MAX_ENABLES = 32,
	SET_MAX_TABLE_MIB = 1024, /* all tables together */
	BYTECODE_MAX_WORDS = 8192,
};

/* What a trigger has asked for, and gets only in part. */
enum {
	CAVEAT_SNAPSHOT = 1,
	CAVEAT_IRQS_OFF = 2,
};

/* Where events other than synthetic ones come from. The set frees what `open` gives it. */
struct event_source {
	int (*open)(void *context, const char *name, struct event **out, struct error *err);
	void *context;
};

/* Others read these members; only the functions below and those of set.h change them. */
struct trigger_set {
	struct event_source source;
	struct event *events[SET_MAX_EVENTS]; /* an event keeps its place; NULL if that is free */
	struct trigger *triggers[SET_MAX_TRIGGERS]; /* oldest first */
	unsigned int trigger_count;
	struct enable_trigger *enables[SET_MAX_ENABLES]; /* oldest first */
	unsigned int enable_count;
	unsigned int caveats;
	uint64_t table_words_ever; /* of every table so far, removed and cleared ones too */
	uint64_t ops_ever;	   /* a bit for each hist_op that its bytecode has needed */
};

/* An event by a name from the command line, or by SUBSYSTEM.NAME from inside a trigger. */
int set_event(struct trigger_set *set, const char *name, const struct event **out,
	      struct error *err);
int set_event_in(struct trigger_set *set, const char *system, const char *name,
		 const struct event **out, struct error *err);

/* Defines a synthetic event, or removes it if `definition` starts with "!". */
int set_define(struct trigger_set *set, const char *definition, struct error *err);

enum {
	SET_NOTHING_REMOVED = 1
};

/* The first asks for a hist trigger, the second for one of either kind. */
bool set_has_table_on(const struct trigger_set *set, const struct event *event);
bool set_has_trigger_on(const struct trigger_set *set, const struct event *event);

static inline uint64_t table_words(const struct hist_table_ref *ref)
{
	return HIST_LINE_WORDS + 2 * (uint64_t)ref->size * ref->row_words;
}
