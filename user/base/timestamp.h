/* Dates and times of day, as ISO 8601 and RFC 3339 write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "base/units.h"

/*
 * Reads a date, then optionally a time after a 'T' or a space, then optionally a zone: Z, UTC or an
 * offset. Without a zone the time is local. Gives nanoseconds since the epoch.
 *
 * Returns -ERANGE for a local time that a change of the clocks repeats or leaves out, and gives the
 * moment that it would be without the change.
 */
int parse_timestamp(const char *text, uint64_t *realtime_ns, struct error *err);

/* The same for a field that is defined to be in UTC. */
int parse_utc_timestamp(const char *text, uint64_t *realtime_ns, struct error *err);

/* Whether the local clock shows this time twice, as when daylight saving ends. */
bool local_time_repeats(uint64_t realtime_ns);

/* By strftime(). */
struct short_text format_local(uint64_t realtime_ns, const char *format);

void time_of_day_print(FILE *out, uint64_t realtime_ns, bool with_ms); /* local time */
