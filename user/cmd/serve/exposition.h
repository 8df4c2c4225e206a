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
