/* The answer of `why`, as text and as a JSON line. All return 0 or -ENOMEM. */
#pragma once

#include "base/json.h"
#include "why/reports.h"

enum {
	TEXT_COLUMNS = 80
};

/*
 * `workloads` may be NULL. For the whole machine it is the same interval by workload, whose
 * findings then stand in for the report's own.
 */
int report_print(FILE *out, const struct report *report, const struct reports *workloads);

/* Leaves the line open for more members, also after a failure: end it with json_end_line(). */
int report_begin_json(FILE *out, const struct report *report, const struct reports *workloads,
		      struct json *json);

/* What was lost or could not be known, a line each. */
void reports_print_caveats(FILE *out, const struct reports *reports);

/* Escapes the text, and breaks it at spaces. It starts in column `at`, and goes on at `indent`. */
void print_wrapped(FILE *out, const char *text, int at, int indent, int columns);
