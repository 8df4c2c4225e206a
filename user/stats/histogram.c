#include "stats/histogram.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* The position of the first bucket whose index is not below `index`. */
static uint32_t position_of(const struct histogram *histogram, uint32_t index)
{
	uint32_t high = histogram->used;

	if (!high || histogram->buckets[high - 1].index < index)
		return high;
	return PARTITION_POINT(i, 0, high, histogram->buckets[i].index < index);
}

int histogram_add(struct histogram *histogram, uint32_t index, uint64_t count)
{
	uint32_t at = position_of(histogram, index);

	if (!count)
		return 0;
	if (at < histogram->used && histogram->buckets[at].index == index) {
		histogram->buckets[at].count += count;
		return 0;
	}
	if (histogram->used == histogram->capacity) {
		uint32_t capacity = histogram->capacity ? 2 * histogram->capacity : 4;
		struct bucket *buckets =
			reallocarray(histogram->buckets, capacity, sizeof(*buckets));

		if (!buckets)
			return -ENOMEM;
		histogram->buckets = buckets;
		histogram->capacity = capacity;
	}
	memmove(&histogram->buckets[at + 1], &histogram->buckets[at],
		(histogram->used - at) * sizeof(struct bucket));
	histogram->buckets[at] = (struct bucket){ index, count };
	histogram->used++;
	return 0;
}

int histogram_merge(struct histogram *into, const struct histogram *from)
{
	/* Most rows have a single thread, and get all their buckets at once. */
	if (!into->buckets && from->used) {
		into->buckets = reallocarray(NULL, from->used, sizeof(struct bucket));
		if (!into->buckets)
			return -ENOMEM;
		memcpy(into->buckets, from->buckets, from->used * sizeof(struct bucket));
		into->used = into->capacity = from->used;
		return 0;
	}
	/* Both are in order, and most buckets exist already, so one pass finds them. */
	for (uint32_t i = 0, at = 0; i < from->used; i++) {
		const struct bucket *bucket = &from->buckets[i];

		while (at < into->used && into->buckets[at].index < bucket->index)
			at++;
		if (at < into->used && into->buckets[at].index == bucket->index)
			into->buckets[at].count += bucket->count;
		else if (histogram_add(into, bucket->index, bucket->count))
			return -ENOMEM;
	}
	return 0;
}

void histogram_release(struct histogram *histogram)
{
	free(histogram->buckets);
	*histogram = (struct histogram){ 0 };
}

uint64_t histogram_total(const struct histogram *histogram)
{
	uint64_t total = 0;

	for (uint32_t i = 0; i < histogram->used; i++)
		total += histogram->buckets[i].count;
	return total;
}

struct bounds fine_bounds(uint32_t index)
{
	uint64_t eighths = index % 8 + 8;
	uint32_t shift = index / 8 - 1;

	if (index < 8)
		return (struct bounds){ index ? index + 1 : 0, index + 1 };
	if (index >= FINE_BUCKETS - 1)
		return log2_bounds(LOG2_BUCKETS - 1);
	return (struct bounds){ (eighths << shift) + 1, (eighths + 1) << shift };
}

struct bounds log2_bounds(uint32_t index)
{
	return (struct bounds){ index ? (UINT64_C(1) << (index - 1)) + 1 : 0,
				index > FINE_MAX_LOG2 ? BOUND_OPEN : UINT64_C(1) << index };
}

struct bounds linear_bounds(uint32_t index, uint64_t width_ns)
{
	return (struct bounds){ index * width_ns, index >= LINEAR_BUCKETS - 1
							  ? BOUND_OPEN
							  : (index + 1) * width_ns - 1 };
}

uint32_t log2_of_fine(uint32_t fine_index)
{
	static const uint8_t of_smallest[] = { 0, 1, 2, 2, 3, 3, 3, 3 };

	return fine_index < 8 ? of_smallest[fine_index] : fine_index / 8 + 3;
}

struct histogram histogram_log2(const struct histogram *fine, struct bucket storage[LOG2_BUCKETS])
{
	uint32_t used = 0;

	for (uint32_t i = 0; i < fine->used; i++) {
		uint32_t index = log2_of_fine(fine->buckets[i].index);

		if (!used || storage[used - 1].index != index)
			storage[used++] = (struct bucket){ .index = index };
		storage[used - 1].count += fine->buckets[i].count;
	}
	return (struct histogram){ .buckets = storage, .used = used };
}

uint64_t percentile_rank(uint64_t count, unsigned int permille)
{
	uint64_t rank = count / 1000 * permille + (count % 1000 * permille + 999) / 1000;

	return MAX(rank, 1);
}

uint64_t histogram_percentile(const struct histogram *fine, unsigned int permille, uint64_t max_ns)
{
	uint64_t total = histogram_total(fine), rank = percentile_rank(total, permille), seen = 0;

	if (rank == total)
		return max_ns;
	for (uint32_t i = 0; i < fine->used; i++) {
		struct bounds bounds;

		seen += fine->buckets[i].count;
		if (seen < rank)
			continue;
		bounds = fine_bounds(fine->buckets[i].index);
		bounds.high = MAX(MIN(bounds.high, max_ns), bounds.low);
		return bounds.high - (bounds.high - bounds.low) / 2;
	}
	return 0;
}
