/*
 * Reports along a time axis, in whatever order they come. Past a limit, neighbours merge, so memory
 * and the page's size do not grow with a run's length.
 */
#pragma once

#include <stdint.h>

#include "base/span.h"
#include "base/vector.h"

/* The first member of the owner's column. */
struct column {
	struct time_span span;
	uint64_t measured_ns; /* less than the span if the run has a gap here */
	uint64_t reports;
};

struct columns {
	/* The owner sets these four. */
	size_t item_size;
	size_t limit;
	/* Adds the owner's part of `next` to `into`, and releases it. Returns 0 or -ENOMEM. */
	int (*merge)(void *into, void *next);
	bool joins_remnants; /* a report of a mere moment goes into the column before it */

	VECTOR(struct column *) list; /* in order of time */
	void *current;		      /* the column of the report added last */
	struct column all;
	unsigned int shift;  /* a column is full at 2^this reports */
	uint64_t bridged_ns; /* a column may span a gap of up to this */
	uint64_t last_lengths_ns[2];
};

/* Sets `current`; a new one is zeroed. Returns 0, -ENOMEM, or -ERANGE if the time is taken. */
int columns_add(struct columns *columns, struct time_span span);

/* The owner has released its part of each. */
void columns_release(struct columns *columns);
