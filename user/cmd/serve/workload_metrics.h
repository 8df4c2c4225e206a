/* The metrics that are labelled by workload. */
#pragma once

#include <stdio.h>

#include "cmd/serve/label_sets.h"

/* `sets` are from workload_totals_sets(). */
void workload_metrics_print(FILE *out, struct label_sets *sets);
