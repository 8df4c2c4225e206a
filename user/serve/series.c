#include "serve/series.h"

#include <stdlib.h>

#include "base/array.h"

struct series_set series_set_new(size_t limit)
{
	return (struct series_set){ .limit = limit, .named = HASH_MAP_OF(struct series, labels) };
}

void series_set_release(struct series_set *set)
{
	hash_map_release(&set->named);
}

static struct series *place_for(struct series_set *set, const char *labels)
{
	struct series *series = NULL;

	if (labels && set->named.count < set->limit)
		series = hash_map_find_or_add(&set->named, labels);
	else if (labels)
		series = hash_map_find(&set->named, labels);
	return series ? series : &set->other;
}

void series_add(struct series_set *set, const char *labels, const struct row *row, uint64_t now_ns)
{
	struct series *series = place_for(set, labels);

	for (uint32_t i = 0; i < row->fine.used; i++) {
		uint32_t log2 = MAX(log2_of_fine(row->fine.buckets[i].index), SERIES_FIRST_LOG2);

		series->buckets[MIN(log2 - SERIES_FIRST_LOG2, SERIES_BUCKETS - 1)] +=
			row->fine.buckets[i].count;
	}
	series->sum_ns += row->sum_ns;
	series->run_ns += row->run_ns;
	series->touched_ns = now_ns;
}

static bool is_silent(void *series, void *since_ns)
{
	return ((struct series *)series)->touched_ns < *(uint64_t *)since_ns;
}

void series_expire(struct series_set *set, uint64_t since_ns)
{
	hash_map_remove_if(&set->named, is_silent, &since_ns);
}

struct series_snapshot *series_snapshot(const struct series_set *set)
{
	struct series_snapshot *copy =
		malloc(sizeof(*copy) + set->named.count * sizeof(struct series));

	if (!copy)
		return NULL;
	copy->limit = set->limit;
	copy->dropped = set->dropped;
	copy->discarded = set->discarded;
	copy->other = set->other;
	copy->count = set->named.count;
	for (size_t i = 0; i < copy->count; i++)
		copy->named[i] = *(const struct series *)set->named.items[i];
	return copy;
}
