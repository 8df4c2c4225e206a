/* Stretches of real time: the one that a query asks for, and those that were recorded. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/span.h"
#include "base/vector.h"

/* Reads an age ("10m", "2h ago"), "now", a time of day in the last 24 hours, or ISO 8601. */
int parse_moment(const char *text, uint64_t now_ns, uint64_t *realtime_ns, struct error *err);

/*
 * Reads --since and --until, of which each may be NULL for no bound. If --since names a day or a
 * time of day, a time of day in --until is on that day, or else on the next.
 */
int parse_span(const char *since, const char *until, uint64_t now_ns, struct time_span *span,
	       struct error *err);

typedef VECTOR(struct time_span) history_spans;

/* Sorts the spans, cuts them to `within`, and joins those that touch. Returns their total. */
uint64_t spans_merge(history_spans *spans, struct time_span within);
