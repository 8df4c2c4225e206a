/* The metrics of waits by key, and of governed groups. */
#pragma once

#include <stdio.h>

#include "governor/decisions.h"
#include "cmd/serve/series.h"

/*
 * The row's labels as they stand between braces, zero-padded. The keys of the mask `hidden` are
 * `other`, and `row` may be NULL if all are.
 * Returns false if they do not fit.
 */
bool metrics_labels(char labels[SERIES_LABELS_SIZE], const struct key_list *keys,
		    unsigned int hidden, const struct row *row);

void metrics_print_waits(FILE *out, const struct key_list *keys, struct series_snapshot *snapshot);

/* A negative `count` says that the map could not be read. `now_ns` is CLOCK_MONOTONIC. */
void metrics_print_groups(FILE *out, const struct decision_entry *entries, int count,
			  uint64_t now_ns);
