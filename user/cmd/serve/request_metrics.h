/* The metrics of each workload's requests and calls. */
#pragma once

#include <stdio.h>

#include "cmd/serve/workload_totals.h"

void request_metrics_print(FILE *out, struct workload_totals *totals);
