/* The line `why`. */
#pragma once

#include "base/json.h"
#include "explain/reports.h"

/* Leaves the line open for more members, also after a failure: end it with json_end_line(). */
int report_begin_json(FILE *out, const struct report *report, const struct reports *workloads,
		      struct json *json);
