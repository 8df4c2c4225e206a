#include "stats/reading.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* The buckets that grew. */
struct growth {
	uint64_t total;
	uint32_t first;
	uint32_t last;
};

/* Adds now - then, which is right across a wrap. Returns 0 or -ENOMEM. */
static int add_growth(struct histogram *histogram, const uint16_t *now, const uint16_t *then,
		      uint32_t size, struct growth *growth)
{
	struct bucket storage[FINE_BUCKETS];
	struct histogram grown = { .buckets = storage };

	/* Without a branch, as which buckets grew cannot be predicted. */
	for (uint32_t i = 0; i < size; i++) {
		storage[grown.used] = (struct bucket){ i, (uint16_t)(now[i] - then[i]) };
		grown.used += now[i] != then[i];
	}
	if (grown.used)
		*growth = (struct growth){ histogram_total(&grown), storage[0].index,
					   storage[grown.used - 1].index };
	return histogram_merge(histogram, &grown);
}

static int add_buckets(struct row_snapshot *last, const struct row_snapshot *now,
		       uint64_t bucket_ns, struct row *row, uint64_t *lapped)
{
	struct growth fine = { 0 }, linear;
	uint64_t sum_ns;

	if (!last->buckets && !(last->buckets = calloc(1, sizeof(*last->buckets))))
		return -ENOMEM;
	/* The recent waits of last time are in the buckets now, and must not count twice. */
	for (uint32_t i = 0; i < last->recent_count; i++)
		row_add_wait(&last->totals, last->buckets, last->recent_ns[i], bucket_ns);
	last->recent_count = 0;
	if (add_growth(&row->fine, now->buckets->fine, last->buckets->fine, FINE_BUCKETS, &fine) ||
	    (bucket_ns && add_growth(&row->linear, now->buckets->linear, last->buckets->linear,
				     LINEAR_BUCKETS, &linear)))
		return -ENOMEM;
	*lapped += now->totals.count - last->totals.count - fine.total;
	sum_ns = now->totals.sum_ns - last->totals.sum_ns;
	/* The writer can miss read_count by a few nanoseconds, and keep older extremes. */
	row_add_waits(row, fine.total, sum_ns, MAX(now->totals.min_ns, fine_bounds(fine.first).low),
		      MIN(now->totals.max_ns, MIN(fine_bounds(fine.last).high, sum_ns)));
	last->totals = now->totals;
	*last->buckets = *now->buckets;
	return 0;
}

static int add_wait(struct row *row, uint64_t wait_ns, uint64_t bucket_ns)
{
	row_add_waits(row, 1, wait_ns, wait_ns, wait_ns);
	if (histogram_add(&row->fine, fine_bucket(wait_ns), 1))
		return -ENOMEM;
	return bucket_ns ? histogram_add(&row->linear, linear_bucket(wait_ns, bucket_ns), 1) : 0;
}

int reading_advance(struct reading *reading, const struct row_snapshot *now, uint64_t bucket_ns,
		    struct row *row, uint64_t *lapped)
{
	struct row_snapshot *last = &reading->last;
	int result = 0;

	if (now->totals.count != last->totals.count)
		result = add_buckets(last, now, bucket_ns, row, lapped);
	for (; !result && last->recent_count < now->recent_count; last->recent_count++) {
		last->recent_ns[last->recent_count] = now->recent_ns[last->recent_count];
		result = add_wait(row, now->recent_ns[last->recent_count], bucket_ns);
	}
	return result;
}

void reading_release(struct reading *reading)
{
	free(reading->last.buckets);
	*reading = (struct reading){ 0 };
}
