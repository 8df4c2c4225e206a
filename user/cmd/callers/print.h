/* The reports of `callers`. */
#pragma once

#include <stdio.h>

#include "cmd/callers/tracer.h"

struct callers_report {
	const char *function;
	const char *mechanism;
	enum callers_view view;
	uint64_t top; /* the most rows to print */
};

/* Rows, with the most calls last. */
void callers_print_rows(FILE *out, const struct callers_report *report,
			const struct callers_interval *interval);

/* The rate and the cost, and whether anything was left out or sampled. */
void callers_print_summary(FILE *out, const struct callers_report *report,
			   const struct callers_interval *interval);

void callers_print_json(FILE *out, const struct callers_report *report,
			const struct callers_interval *interval);
