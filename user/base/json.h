/*
 * Writes JSON lines straight to a stream: a report has too many numbers to build a tree first.
 * `key` must need no escaping, and is NULL inside an array.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/text.h"

struct json {
	FILE *out;
	bool needs_comma;
};

/* Opens the line's object, with its `type` and `version`. */
struct json json_begin_line(FILE *out, const char *type, unsigned int version);
void json_end_line(struct json *json);

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

void json_uint(struct json *json, const char *key, uint64_t value);
void json_int(struct json *json, const char *key, int64_t value);
void json_double(struct json *json, const char *key, double value); /* null if not finite */
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

/* [low,high,count] inside an array; a `high` of UINT64_MAX is null. */
void json_bucket(struct json *json, uint64_t low, uint64_t high, uint64_t count);

/* Any bytes, up to a NUL or `max`, escaped as text_escape() does. */
void json_name(struct json *json, const char *key, const char *name, size_t max);
void json_string(struct json *json, const char *key, const char *text);

/* Nanoseconds since the epoch, as "2026-12-25T10:00:00.000Z". */
void json_time(struct json *json, const char *key, uint64_t realtime_ns);
