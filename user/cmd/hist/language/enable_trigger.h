/* enable_hist and disable_hist: at one event, continue or pause the tables of another. Pure. */
#pragma once

#include "cmd/hist/language/set_events.h"

bool is_enable_trigger(const char *text);

/* "[!]enable_hist:SUBSYSTEM:EVENT[:COUNT] [if FILTER]". The target is looked up in `set`. */
int enable_trigger_parse(struct trigger_set *set, const struct event *event, const char *text,
			 struct enable_trigger **out, struct error *err);
void enable_trigger_free(struct enable_trigger *trigger); /* accepts NULL */
