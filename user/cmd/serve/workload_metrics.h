/* The metrics that are labelled by workload. */
#pragma once

#include <stdio.h>

#include "cmd/serve/label_sets.h"

/* `sets` are from workload_totals_sets(). */
void workload_metrics_print(FILE *out, struct label_sets *sets);

/* What found no room in the kernel's rings, since the start. */
struct workload_losses {
	uint64_t long_waits;
	uint64_t records;
};

void workload_losses_print(FILE *out, const struct workload_losses *losses);
