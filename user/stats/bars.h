/* A histogram as lines of bars. */
#pragma once

#include <stdio.h>

#include "stats/histogram.h"

/* Each prints the buckets from the first to the last that has a count. */

/* With `in_ms`, bounds are milliseconds and everything up to 2^20 ns shares the first line. */
void bars_print_log2(FILE *out, const struct histogram *fine, bool in_ms);
void bars_print_linear(FILE *out, const struct histogram *linear, uint64_t width_ns, bool in_ms);
