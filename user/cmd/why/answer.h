/* From an interval's facts to the answer of `why`. It asks the machine for nothing but stacks. */
#pragma once

#include <stdio.h>

#include "explain/reports.h"
#include "sched/stacks.h"

struct question {
	struct reports_opts about;
	bool is_whole_machine; /* without keys, each workload is then judged by itself */
	bool json;
	struct stack_store *stacks; /* may be NULL */
};

/* Returns 0 or -ENOMEM. */
int answer_write(FILE *out, const struct interval *interval, const struct question *question);
