/* The answer of `why` as text. It returns 0 or -ENOMEM. */
#pragma once

#include <stdio.h>

#include "explain/reports.h"
#include "sched/stacks.h"

enum {
	TEXT_COLUMNS = 80
};

/*
 * `workloads` may be NULL. For the whole machine it is the same interval by workload, whose
 * findings then stand in for the report's own. `stacks` may be NULL.
 */
int report_print(FILE *out, const struct report *report, const struct reports *workloads,
		 struct stack_store *stacks);

/* What was lost or could not be known, a line each. */
void reports_print_caveats(FILE *out, const struct reports *reports);
