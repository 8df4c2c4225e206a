/* The rules for changing the triggers of one run. Pure. */
#pragma once

#include "cmd/hist/language/set_events.h"

int set_new(struct event_source source, struct trigger_set **out, struct error *err);
void set_free(struct trigger_set *set); /* accepts NULL */

/* Removes all triggers and synthetic events. The other events stay open. */
void set_reset(struct trigger_set *set);

/*
 * Does what writing `text` to the event's trigger file does; `replace` is the shell's `>`.
 * Returns 0, SET_NOTHING_REMOVED for a "!" that matches no trigger, or a negative errno, and then
 * no trigger has changed.
 */
int set_write(struct trigger_set *set, const struct event *event, const char *text, bool replace,
	      struct error *err);
