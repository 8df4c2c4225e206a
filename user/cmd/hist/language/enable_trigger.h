/* enable_hist and disable_hist: at one event, continue or pause the tables of another. Pure. */
#pragma once

#include "cmd/hist/language/filter.h"

#define ENABLE_UNLIMITED UINT64_MAX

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

bool is_enable_trigger(const char *text);

/* "[!]enable_hist:SUBSYSTEM:EVENT[:COUNT] [if FILTER]". The target is looked up in `set`. */
int enable_trigger_parse(struct trigger_set *set, const struct event *event, const char *text,
			 struct enable_trigger **out, struct error *err);
void enable_trigger_free(struct enable_trigger *trigger); /* accepts NULL */
