/* The section that `govern` adds to a report. */
#pragma once

#include <stdio.h>

#include "governor/view.h"
#include "base/json.h"
#include "sys/cpuidle.h"

struct group_report {
	const struct group_view *now;
	const struct group_view *before; /* at the last report; zeros for the first */
	bool closing;			 /* add whether each fast path pays */
	bool preloaded;
	const char *obstacle; /* why the shim stayed out, to follow "it"; or NULL */
	bool asks_to_poll;
	enum idle_support idle_support; /* at the start */
};

/* With --idle-poll alone, nobody has asked about spinning. */
static inline bool speaks_of_spinning(const struct group_report *report)
{
	return !report->asks_to_poll || report->preloaded || report->now->totals.reported;
}

void group_print_text(FILE *out, const struct group_report *report);

/* Adds the field "groups" to an open object. */
void group_print_json(struct json *json, const struct group_report *report);
