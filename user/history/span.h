/* Stretches of real time: the one that a query asks for, and those that were recorded. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

/* Nanoseconds since the epoch. */
struct history_span {
	uint64_t from_ns;
	uint64_t to_ns;
};

#define WHOLE_HISTORY ((struct history_span){ 0, UINT64_MAX })

static inline bool spans_overlap(struct history_span a, struct history_span b)
{
	return a.from_ns <= b.to_ns && b.from_ns <= a.to_ns;
}

/* Reads an age ("10m", "2h ago"), "now", a time of day in the last 24 hours, or ISO 8601. */
int parse_moment(const char *text, uint64_t now_ns, uint64_t *realtime_ns, struct error *err);

typedef VECTOR(struct history_span) history_spans;

/* Sorts the spans, cuts them to `within`, and joins those that touch. Returns their total. */
uint64_t spans_merge(history_spans *spans, struct history_span within);
