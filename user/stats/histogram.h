/* Histograms of waits. Only buckets with a count are stored: most rows use few. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "buckets.h"

struct bucket {
	uint32_t index;
	uint64_t count;
};

/* All zeros is an empty histogram. */
struct histogram {
	struct bucket *buckets; /* by rising index */
	uint32_t used;
	uint32_t capacity;
};

/* Both return 0 or -ENOMEM. Adding in rising order of index is the fast way. */
int histogram_add(struct histogram *histogram, uint32_t index, uint64_t count);
int histogram_merge(struct histogram *into, const struct histogram *from);

/* Frees the buckets and leaves the histogram empty. */
void histogram_release(struct histogram *histogram);
uint64_t histogram_total(const struct histogram *histogram);

/* As `high`: the bucket has no upper bound. */
#define BOUND_OPEN UINT64_MAX

/* Inclusive nanoseconds. */
struct bounds {
	uint64_t low;
	uint64_t high;
};

enum {
	LOG2_BUCKETS = FINE_MAX_LOG2 + 2, /* the last one is open */
};

struct bounds fine_bounds(uint32_t index);
struct bounds log2_bounds(uint32_t index);
struct bounds linear_bounds(uint32_t index, uint64_t width_ns);

/* The log2 bucket that a fine bucket is part of. */
uint32_t log2_of_fine(uint32_t fine_index);

/* The log2 histogram of `fine`. It lives in `storage`, and is not to be added to or released. */
struct histogram histogram_log2(const struct histogram *fine, struct bucket storage[LOG2_BUCKETS]);

/*
 * The nearest-rank percentile of a fine histogram, in thousandths (990 is p99), within 6.25%.
 * `max_ns` is the longest wait in it. 0 if the histogram is empty.
 */
uint64_t histogram_percentile(const struct histogram *fine, unsigned int permille, uint64_t max_ns);

/* The rank, from 1, of that percentile among `count` sorted values. */
uint64_t percentile_rank(uint64_t count, unsigned int permille);
