/* Copies the CPUs' logs into one trace while they grow. Its memory does not grow with the trace. */
#pragma once

#include <stdio.h>

#include "explain/logs.h"
#include "sys/workloads.h"

struct log_copy;

struct log_copy_totals {
	uint64_t written[TRACED_LOGS];
	uint64_t lost;	     /* entries that were overwritten before they were copied */
	uint64_t gaps;	     /* stretches in which the probes missed a CPU's switches */
	uint64_t short_logs; /* logs that did not reach back to the start */
};

/* Starts the trace at `from_ns`, which may have passed. NULL without memory. */
struct log_copy *log_copy_new(FILE *out, const struct logs *logs, struct workloads *workloads,
			      uint64_t from_ns);
void log_copy_free(struct log_copy *copy); /* accepts NULL */

/* Writes what has been logged up to `until_ns`. The stream is then a whole trace. */
void log_copy_until(struct log_copy *copy, uint64_t until_ns);

const struct log_copy_totals *log_copy_totals(const struct log_copy *copy);

/* About how many bytes the logs would make from `from_ns` until now. */
uint64_t log_copy_size_since(const struct logs *logs, uint64_t from_ns);
