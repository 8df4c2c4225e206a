/* Times and numbers as people type and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* The longest time that is accepted: a year. */
#define DURATION_MAX_NS (NS_PER_S * 86400 * 365)

/* As `bare_unit_ns`: a number without a unit is refused. */
#define UNIT_REQUIRED 0

/* Reads "400us", "1.5 sec", "10MS", "1m30s" or "2d". Zero is refused. */
int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns, struct error *err);

bool is_time_unit(const char *word);

/* Reads "4096", "16k", "256M" or "1.5 GiB", in any case. However it is spelled, k is 1024. */
int parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *value, struct error *err);

/* Reads "500", "10k" or "1.5M", where k is 1000. */
int parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *value, struct error *err);

/* Reads a whole decimal number from `min` to `max`. */
int parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value, struct error *err);

/* "3" or "2-5". */
int parse_range(const char *text, uint64_t max, uint64_t *first, uint64_t *last, struct error *err);

/* A string by value, for use inside one printf: format_duration(ns).text. */
struct short_text {
	char text[32];
};

/* Three digits at most: "74us", "8.1us", "91.2ms". */
struct short_text format_duration(uint64_t ns);

/* Every digit, so that parse_duration() gives `ns` back: "1.024us", "2m". */
struct short_text format_exact_duration(uint64_t ns);

/* As format_duration(), but with minutes and hours. */
struct short_text format_length(uint64_t ns);
