#include "stats/table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "base/hash_map.h"

#define RUN_TIME_KEPT_NS (10 * NS_PER_S)

_Static_assert(offsetof(struct row, key) == offsetof(struct key_entry, key), "a row is an entry");

struct table {
	struct hash_map rows;
	struct table_totals totals;
};

void row_add_waits(struct row *row, uint64_t count, uint64_t sum_ns, uint64_t min_ns,
		   uint64_t max_ns)
{
	if (count && (!row->count || min_ns < row->min_ns))
		row->min_ns = min_ns;
	row->max_ns = MAX(row->max_ns, max_ns);
	row->count += count;
	row->sum_ns += sum_ns;
}

uint64_t row_mean_ns(const struct row *row)
{
	return row->count ? row->sum_ns / row->count : 0;
}

uint64_t row_percentile(const struct row *row, unsigned int permille)
{
	return histogram_percentile(&row->fine, permille, row->max_ns);
}

double row_wait_percent(const struct row *row)
{
	return row->sum_ns ? 100.0 * row->sum_ns / ((double)row->sum_ns + row->run_ns) : 0;
}

int row_merge(struct row *into, const struct row *from)
{
	row_add_waits(into, from->count, from->sum_ns, from->min_ns, from->max_ns);
	into->run_ns += from->run_ns;
	into->touched_ns = MAX(into->touched_ns, from->touched_ns);
	if (histogram_merge(&into->fine, &from->fine))
		return -ENOMEM;
	return histogram_merge(&into->linear, &from->linear);
}

void row_release(struct row *row)
{
	free(row->strings);
	row->strings = NULL;
	histogram_release(&row->fine);
	histogram_release(&row->linear);
}

struct table *table_new(void)
{
	struct table *table = calloc(1, sizeof(*table));

	if (table)
		table->rows = HASH_MAP_OF(struct row, slot);
	return table;
}

static bool release_row(void *row, void *unused)
{
	(void)unused;
	row_release(row);
	return true;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	hash_map_remove_if(&table->rows, release_row, NULL);
	hash_map_release(&table->rows);
	free(table);
}

struct table_totals *table_totals(struct table *table)
{
	return &table->totals;
}

struct row *table_row(struct table *table, const struct key *key)
{
	return key_map_find_or_add(&table->rows, key);
}

int table_merge(struct table *into, const struct table *from,
		void (*rekey)(struct key *key, void *context), void *context)
{
	foreach_in_map (const struct row, row, &from->rows) {
		struct key key = row->key;
		struct row *merged;

		if (rekey)
			rekey(&key, context);
		merged = table_row(into, &key);
		if (!merged || row_merge(merged, row))
			return -ENOMEM;
	}
	into->totals.dropped += from->totals.dropped;
	into->totals.discarded += from->totals.discarded;
	return 0;
}

struct row **table_rows(struct table *table, size_t *count)
{
	struct row **rows = (struct row **)table->rows.items;

	*count = 0;
	for (size_t i = 0; i < table->rows.count; i++) {
		struct row *row = rows[i];

		if (!row->count)
			continue;
		rows[i] = rows[*count];
		rows[(*count)++] = row;
	}
	return rows;
}

uint64_t table_hits(const struct table *table)
{
	uint64_t hits = table->totals.dropped;

	for (size_t i = 0; i < table->rows.count; i++)
		hits += ((const struct row *)table->rows.items[i])->count;
	return hits;
}

static int carry_run_time(struct table *next, struct row *row)
{
	struct row *kept = table_row(next, &row->key);

	if (!kept)
		return -ENOMEM;
	kept->run_ns = row->run_ns;
	kept->touched_ns = row->touched_ns;
	row->run_ns = 0;
	return 0;
}

struct table *table_following(struct table *ended)
{
	uint64_t now_ns = ended->totals.end_ns;
	struct table *next = table_new();

	if (!next)
		return NULL;
	next->totals = (struct table_totals){ .start_ns = now_ns, .end_ns = now_ns };
	foreach_in_map (struct row, row, &ended->rows) {
		if (!row->count && row->touched_ns + RUN_TIME_KEPT_NS > now_ns &&
		    carry_run_time(next, row)) {
			table_free(next);
			return NULL;
		}
	}
	return next;
}

size_t table_size(const struct table *table)
{
	return table->rows.count;
}

static int most_waited_first(const void *left, const void *right)
{
	return COMPARE((*(struct row *const *)right)->sum_ns, (*(struct row *const *)left)->sum_ns);
}

static struct key without_names(struct key key)
{
	static const char name[COMM_SIZE] = TOO_MANY_NAMES;
	char *const names[] = { key.comm, key.process, key.waker.comm };
	const char **const paths[] = { &key.cgroup,    &key.workload, &key.unit,
				       &key.namespace, &key.pod,      &key.container };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (*names[i])
			memcpy(names[i], name, COMM_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (*paths[i] && **paths[i])
			*paths[i] = TOO_MANY_NAMES;
	return key;
}

int table_fold_ended(struct table *table, uint64_t live_ns)
{
	struct table folded = { HASH_MAP_OF(struct row, slot), table->totals };
	size_t ended = 0, sums = 0;
	int result = 0;

	qsort(table->rows.items, table->rows.count, sizeof(void *), most_waited_first);
	for (size_t i = 0; !result && i < table->rows.count; i++) {
		const struct row *row = table->rows.items[i];
		struct key key = row->key;
		struct row *into;

		if (row->touched_ns < live_ns && ++ended > ENDED_ROWS_KEPT) {
			key.pid = key.tid = key.waker.pid = 0;
			if (!key_map_find(&folded.rows, &key) && ++sums > ENDED_ROWS_KEPT)
				key = without_names(key);
		}
		into = table_row(&folded, &key);
		result = into ? row_merge(into, row) : -ENOMEM;
	}
	hash_map_remove_if(result ? &folded.rows : &table->rows, release_row, NULL);
	hash_map_release(result ? &folded.rows : &table->rows);
	if (!result)
		table->rows = folded.rows;
	return result;
}
