/* The histograms of waits, for a bounded number of label sets. */
#pragma once

#include "cmd/serve/label_sets.h"
#include "stats/table.h"

enum {
	SERIES_LABELS_SIZE = LABELS_SIZE,
	SERIES_FIRST_LOG2 = 10,
	SERIES_LAST_LOG2 = 30,
	SERIES_BUCKETS = SERIES_LAST_LOG2 - SERIES_FIRST_LOG2 + 2, /* the last one is open */
};

struct series_counts {
	uint64_t buckets[SERIES_BUCKETS];
	uint64_t sum_ns;
	uint64_t run_ns;
};

/* Label sets with struct series_counts. NULL without memory. */
struct label_sets *series_new(size_t limit);

/* `labels` is zero-padded text. NULL sends the row to `other`. */
void series_add(struct label_sets *sets, const char *labels, const struct row *row);

struct series {
	char labels[SERIES_LABELS_SIZE];
	struct series_counts counts;
};

/* The listed sets at one moment, in one block for free(). */
struct series_snapshot {
	size_t limit; /* these three are left to the caller */
	uint64_t dropped;
	uint64_t discarded;
	struct series other;
	size_t count;
	struct series named[];
};

struct series_snapshot *series_snapshot(struct label_sets *sets); /* NULL without memory */
