/* Latency against time in a terminal: one line for each interval. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "stats/table.h"

struct heatmap {
	bool colour;
	unsigned int lines; /* printed so far; the axis is repeated now and then */
};

/* Draws all rows of the table as one line. Returns 0 or -ENOMEM. */
int heatmap_print(FILE *out, struct heatmap *map, struct table *table, uint64_t realtime_ns);
