/* The line `why`. */
#pragma once

#include "base/json.h"
#include "explain/reports.h"
#include "sched/stacks.h"

/*
 * `workloads` may be NULL. For the whole machine it is the same interval by workload, whose
 * findings then stand in for the report's own. `stacks` may be NULL. Returns 0 or -ENOMEM.
 */
int why_line_write(FILE *out, const struct report *report, const struct reports *workloads,
		   struct stack_store *stacks);
