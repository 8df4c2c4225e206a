/* The report of watch and govern: an interval's table as text, or as a JSON line. */
#pragma once

#include "base/json.h"
#include "sched/watcher.h"

/* What a command adds below the table, or to the JSON line. */
struct report_extra {
	void (*print)(FILE *out, void *context);
	void (*json)(struct json *json, void *context);
	void *context;
};

/* In the form that the session asks for. `extra` may be NULL. */
void table_report(const struct watcher *watcher, struct interval *interval,
		  const struct waits_style *style, const struct report_extra *extra);
