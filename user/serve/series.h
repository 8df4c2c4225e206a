/* Counters that only grow, for a bounded number of label sets. */
#pragma once

#include "base/hash_map.h"
#include "stats/table.h"

enum {
	SERIES_LABELS_SIZE = 512,
	SERIES_FIRST_LOG2 = 10,
	SERIES_LAST_LOG2 = 30,
	SERIES_BUCKETS = SERIES_LAST_LOG2 - SERIES_FIRST_LOG2 + 2, /* the last one is open */
};

struct series {
	char labels[SERIES_LABELS_SIZE]; /* zero-padded; opaque here */
	uint64_t buckets[SERIES_BUCKETS];
	uint64_t sum_ns;
	uint64_t run_ns;
	uint64_t touched_ns;
};

struct series_set {
	size_t limit;
	struct hash_map named;
	struct series other; /* takes what finds no room, and is never removed */
	uint64_t dropped;
	uint64_t discarded;
};

struct series_set series_set_new(size_t limit);
void series_set_release(struct series_set *set);

/* `labels` is zero-padded. NULL, a full set or a lack of memory send the row to `other`. */
void series_add(struct series_set *set, const char *labels, const struct row *row, uint64_t now_ns);

/* Removes the series to which nothing was added at or after `since_ns`. */
void series_expire(struct series_set *set, uint64_t since_ns);

/* The set at one moment, in one block for free(). */
struct series_snapshot {
	size_t limit;
	uint64_t dropped;
	uint64_t discarded;
	struct series other;
	size_t count;
	struct series named[];
};

struct series_snapshot *series_snapshot(const struct series_set *set); /* NULL without memory */
