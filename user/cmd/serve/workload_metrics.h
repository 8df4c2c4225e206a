/* The metrics that are labelled by workload. */
#pragma once

#include <stdio.h>

#include "cmd/serve/label_sets.h"
#include "history/writer.h"

/* A byte can become \\xNN. */
struct label_text {
	char text[5 * LABELS_SIZE + 128];
};

/* As they stand between braces. `packed` are a set's labels, or NULL for `other`. */
const char *workload_labels(struct label_text *out, const char *packed);

/* `sets` are from workload_totals_sets(). */
void workload_metrics_print(FILE *out, struct label_sets *sets);

/* Since the start. The first two found no room in the kernel's rings. */
struct workload_losses {
	uint64_t long_waits;
	uint64_t records;
	uint64_t slow_requests; /* that there was no time to split */
	uint64_t connections;	/* intervals in which some were past the limit */
	struct history_losses history;
};

void workload_losses_print(FILE *out, const struct workload_losses *losses);
