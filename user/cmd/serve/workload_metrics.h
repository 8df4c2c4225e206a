/* The metrics that are labelled by workload. */
#pragma once

#include <stdio.h>

#include "cmd/serve/label_sets.h"
#include "history/writer.h"

/* `sets` are from workload_totals_sets(). */
void workload_metrics_print(FILE *out, struct label_sets *sets);

/* Since the start. The first two found no room in the kernel's rings. */
struct workload_losses {
	uint64_t long_waits;
	uint64_t records;
	struct history_losses history;
};

void workload_losses_print(FILE *out, const struct workload_losses *losses);
