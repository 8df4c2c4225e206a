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

struct roster *series_roster_new(size_t limit)
{
	return roster_new(limit, &(struct roster_counts){ .size = sizeof(struct series_counts),
							  .move = move_counts });
}

void series_add(struct roster *roster, const char *labels, const struct row *row)
{
	struct series_counts *counts = roster_count(roster, labels, row->sum_ns);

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

struct series_snapshot *series_snapshot(struct roster *roster)
{
	struct series_snapshot *snapshot =
		calloc(1, sizeof(*snapshot) + roster_listed(roster) * sizeof(struct series));

	if (snapshot)
		roster_visit(roster, copy_series, snapshot);
	return snapshot;
}
