#include "stats/table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "base/hash_map.h"

#define RUN_TIME_KEPT_NS (10 * NS_PER_S)

const char *const key_names[] = { "comm", "pid", "tid", "cpu", "cgroup", "kind", "waker", NULL };
const char *const kind_names[] = { "woken", "preempted", NULL };

struct table {
	struct hash_map rows;
	struct table_totals totals;
};

unsigned int key_list_mask(const struct key_list *keys)
{
	unsigned int mask = 0;

	for (unsigned int i = 0; i < keys->count; i++)
		mask |= KEY_BIT(keys->fields[i]);
	return mask;
}

struct wait_key key_project(const struct wait_key *key, unsigned int mask)
{
	struct wait_key out = {
		.pid = mask & KEY_BIT(KEY_PID) ? key->pid : 0,
		.tid = mask & KEY_BIT(KEY_TID) ? key->tid : 0,
		.cpu = mask & KEY_BIT(KEY_CPU) ? key->cpu : 0,
		.kind = mask & KEY_BIT(KEY_KIND) ? key->kind : 0,
		.cgroup = mask & KEY_BIT(KEY_CGROUP) ? key->cgroup : 0,
	};

	/* The kernel may leave an older name's bytes after the NUL. */
	if (mask & KEY_BIT(KEY_COMM))
		memcpy(out.comm, key->comm, strnlen(key->comm, COMM_SIZE));
	if (mask & KEY_BIT(KEY_WAKER)) {
		memcpy(out.waker.comm, key->waker.comm, strnlen(key->waker.comm, COMM_SIZE));
		out.waker.pid = key->waker.pid;
		out.waker.type = key->waker.type;
	}
	return out;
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
	into->count += from->count;
	into->sum_ns += from->sum_ns;
	into->run_ns += from->run_ns;
	into->max_ns = MAX(into->max_ns, from->max_ns);
	into->touched_ns = MAX(into->touched_ns, from->touched_ns);
	if (histogram_merge(&into->fine, &from->fine))
		return -ENOMEM;
	return histogram_merge(&into->linear, &from->linear);
}

void row_release(struct row *row)
{
	free(row->cgroup_path);
	row->cgroup_path = NULL;
	histogram_release(&row->fine);
	histogram_release(&row->linear);
}

struct table *table_new(void)
{
	struct table *table = calloc(1, sizeof(*table));

	if (table)
		table->rows = HASH_MAP_OF(struct row, key);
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

struct row *table_row(struct table *table, const struct wait_key *key)
{
	return hash_map_find_or_add(&table->rows, key);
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

static bool release_finished_row(void *item, void *totals)
{
	struct row *row = item;

	if (!row->count &&
	    row->touched_ns + RUN_TIME_KEPT_NS > ((struct table_totals *)totals)->end_ns)
		return false;
	return release_row(row, NULL);
}

void table_next_interval(struct table *table)
{
	uint64_t now_ns = table->totals.end_ns;

	hash_map_remove_if(&table->rows, release_finished_row, &table->totals);
	table->totals = (struct table_totals){ .start_ns = now_ns, .end_ns = now_ns };
}
