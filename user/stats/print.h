/* One interval's waits, as a table in the style of a hist trigger. */
#pragma once

#include <stdio.h>

#include "stats/order.h"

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

/* `realtime_ns` is the interval's end, since the epoch. It sorts the table's rows. */
void waits_print(FILE *out, struct table *table, const struct waits_style *style,
		 uint64_t realtime_ns);

void waker_print(FILE *out, const struct waker *waker, int width);
