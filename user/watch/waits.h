/* One interval's waits, as a table in the style of a hist trigger or as a JSON line. */
#pragma once

#include "base/json.h"
#include "stats/order.h"
#include "watch/keys.h"

enum histogram_style {
	HISTOGRAM_NONE,
	HISTOGRAM_LOG2,
	HISTOGRAM_LINEAR
};

struct waits_style {
	struct key_list keys;
	struct order order;
	uint64_t top; /* rows in a table; 0 is all */
	enum histogram_style histogram;
	uint64_t bucket_ns;
	bool in_ms;
	bool timestamp;
	uint64_t size; /* for the heading, like kinds */
	unsigned int kinds;
};

/* `realtime_ns` is the interval's end, since the epoch. Both sort the table's rows. */
void waits_print(FILE *out, struct table *table, const struct waits_style *style,
		 uint64_t realtime_ns);

/* Leaves the line open for more members: end it with json_end_line(). */
struct json waits_begin_json(FILE *out, struct table *table, const struct waits_style *style,
			     uint64_t realtime_ns);

/* Parts that other reports share. */
void figures_json(struct json *json, const struct row *row);	 /* from count to mean_ns */
void log2_json(struct json *json, const struct histogram *fine); /* the members log2 and fine */
void time_of_day_print(FILE *out, uint64_t realtime_ns, bool with_ms); /* local time */
