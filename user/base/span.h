/* A stretch of time, in nanoseconds on whichever clock its owner names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct time_span {
	uint64_t start_ns;
	uint64_t end_ns;
};

#define ALL_TIME ((struct time_span){ 0, UINT64_MAX })

static inline uint64_t span_length(struct time_span span)
{
	return span.end_ns - span.start_ns;
}

/* It starts at 0 if it is longer than that. */
static inline struct time_span span_ending_at(uint64_t end_ns, uint64_t length_ns)
{
	return (struct time_span){ end_ns - MIN(length_ns, end_ns), end_ns };
}

/* Spans that only touch count too. */
static inline bool spans_overlap(struct time_span a, struct time_span b)
{
	return a.start_ns <= b.end_ns && b.start_ns <= a.end_ns;
}

/* The least span that holds both. One that ends at 0 is none. */
static inline struct time_span span_union(struct time_span a, struct time_span b)
{
	if (!a.end_ns || !b.end_ns)
		return a.end_ns ? a : b;
	return (struct time_span){ MIN(a.start_ns, b.start_ns), MAX(a.end_ns, b.end_ns) };
}

/* The part of `span` that lies in `within`. Its length is 0 if there is none. */
static inline struct time_span span_clip(struct time_span span, struct time_span within)
{
	uint64_t start_ns = MAX(span.start_ns, within.start_ns);

	return (struct time_span){ start_ns, MAX(start_ns, MIN(span.end_ns, within.end_ns)) };
}
