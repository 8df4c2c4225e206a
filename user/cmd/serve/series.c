#include "cmd/serve/series.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static void move_counts(void *into_counts, void *from_counts, uint64_t now_ns)
{
	struct series_counts *into = into_counts, *from = from_counts;

	(void)now_ns;
	for (int i = 0; i < SERIES_BUCKETS; i++)
		into->buckets[i] += from->buckets[i];
	into->sum_ns += from->sum_ns;
	into->run_ns += from->run_ns;
	*from = (struct series_counts){ 0 };
}

struct label_sets *series_new(size_t limit)
{
	return label_sets_new(limit, &(struct counts_type){ .size = sizeof(struct series_counts),
							    .move = move_counts });
}

void series_add(struct label_sets *sets, const char *labels, const struct row *row)
{
	struct series_counts *counts = label_sets_count(sets, labels, false, row->sum_ns);

	for (uint32_t i = 0; i < row->fine.used; i++) {
		uint32_t log2 = MAX(log2_of_fine(row->fine.buckets[i].index), SERIES_FIRST_LOG2);

		counts->buckets[MIN(log2 - SERIES_FIRST_LOG2, SERIES_BUCKETS - 1)] +=
			row->fine.buckets[i].count;
	}
	counts->sum_ns += row->sum_ns;
	counts->run_ns += row->run_ns;
}

static void copy_series(const char *labels, const void *counts, void *context)
{
	struct series_snapshot *snapshot = context;
	struct series *series = labels ? &snapshot->named[snapshot->count++] : &snapshot->other;

	if (labels)
		memcpy(series->labels, labels, SERIES_LABELS_SIZE);
	series->counts = *(const struct series_counts *)counts;
}

struct series_snapshot *series_snapshot(struct label_sets *sets)
{
	struct series_snapshot *snapshot =
		calloc(1, sizeof(*snapshot) + label_sets_listed(sets) * sizeof(struct series));

	if (snapshot)
		label_sets_visit(sets, copy_series, snapshot);
	return snapshot;
}
