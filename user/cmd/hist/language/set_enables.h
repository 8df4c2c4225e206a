/* The set's enable triggers, for set.c. */
#pragma once

#include "cmd/hist/language/enable_trigger.h"

/* As set_write(), but for `replace` it leaves the event's hist triggers to the caller. */
int set_write_enable(struct trigger_set *set, const struct event *event, const char *text,
		     bool replace, struct error *err);

/* Removes those on `event`, or with NULL on every event, but for `kept`. */
void set_drop_enables(struct trigger_set *set, const struct event *event,
		      const struct enable_trigger *kept);

/* Sets `is_switched` in each hist trigger that an enable trigger acts on. */
void set_mark_switched(struct trigger_set *set);
