/* The pieces of Prometheus's text format, version 0.0.4. */
#pragma once

#include <stdio.h>

#include "base/units.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The label value of all that has no series of its own. */
#define OTHER "other"

/* Labels as they stand between braces. */
struct labels {
	char *text;
	size_t size;
	size_t used; /* `size` or more if they did not fit */
};

/* Adds NAME="VALUE", for a value of up to `max` hostile bytes. NULL stands for OTHER. */
void labels_add(struct labels *labels, const char *name, const char *value, size_t max);

/* The same for a label that is never OTHER, and so leaves that name to anybody. */
void labels_add_plain(struct labels *labels, const char *name, const char *value, size_t max);

/* Exact, and without trailing zeros, as Prometheus compares a bucket's bound as text. */
struct short_text exposition_seconds(uint64_t ns);

/* Starts a family. */
void exposition_describe(FILE *out, const char *name, const char *type, const char *help);

/* A family of one sample, without labels. */
void exposition_single(FILE *out, const char *name, const char *type, const char *help,
		       uint64_t value);

/* The samples of a histogram whose first bucket ends at 2^first_log2 ns, and whose last is open. */
void exposition_histogram(FILE *out, const char *name, const char *labels, const uint64_t *buckets,
			  unsigned int count, unsigned int first_log2, uint64_t sum_ns);

/* A sample's name and labels, which may be none. Its value follows. */
void exposition_begin(FILE *out, const char *name, const char *suffix, const char *labels);
