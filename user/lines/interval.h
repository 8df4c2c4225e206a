/* The line `interval`: one interval's waits. */
#pragma once

#include "lines/keys.h"
#include "stats/print.h"

/* Sorts the table's rows. Leaves the line open for more fields: end it with json_end_line(). */
struct json waits_begin_json(FILE *out, struct table *table, const struct waits_style *style,
			     uint64_t realtime_ns);

/* Parts that other lines share. */
void figures_json(struct json *json, const struct row *row);	 /* from count to mean_ns */
void log2_json(struct json *json, const struct histogram *fine); /* the fields log2 and fine */
