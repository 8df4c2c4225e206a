/* The metrics that are labelled by workload. */
#pragma once

#include <stdio.h>

#include "cmd/serve/roster.h"

/* `roster` is from workload_totals_roster(). */
void workload_metrics_print(FILE *out, struct roster *roster);
