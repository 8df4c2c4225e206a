#include "collect/rows.h"

#include <bpf/bpf.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "collect/cgroup.h"
#include "collect/mapped.h"
#include "collect/sched_skeleton.h"
#include "stats/index.h"

/* A writer holds a row for nanoseconds, unless a hypervisor takes its CPU away meanwhile. */
enum {
	SPINS_BEFORE_YIELD = 100
};

/* A row as it was last read. */
struct reading {
	uint64_t sequence;
	uint64_t sum_ns;
	uint64_t run_ns;
	struct row_buckets *buckets; /* NULL until the row's first wait */
};

struct rows {
	struct sched_bpf *skeleton;
	struct row_pool *pool;
	struct mapped_array heads;
	struct mapped_array buckets;
	struct reading *readings;
	struct cgroup_names *cgroups;
	struct bell bell;
	uint32_t row_count;
	unsigned int keys;
	uint64_t most_live;
};

void rows_configure(struct sched_bpf *skeleton, uint32_t row_count)
{
	skeleton->rodata->config.row_count = row_count;
	bpf_map__set_max_entries(skeleton->maps.row_heads, row_count + 1);
	bpf_map__set_max_entries(skeleton->maps.row_buckets, row_count + 1);
	bpf_map__set_max_entries(skeleton->maps.row_numbers, row_count);
	bpf_map__set_max_entries(skeleton->maps.free_rows, row_count);
	bpf_map__set_max_entries(skeleton->maps.rows_bell, getpagesize());
}

int rows_new(struct sched_bpf *skeleton, struct rows **out, struct error *err)
{
	struct rows *rows = calloc(1, sizeof(*rows));
	int result;

	if (!rows)
		return error_no_memory(err);
	rows->skeleton = skeleton;
	rows->pool = &skeleton->bss->row_pool;
	rows->row_count = skeleton->rodata->config.row_count;
	rows->keys = skeleton->rodata->config.keys;
	rows->readings = calloc(rows->row_count + 1, sizeof(*rows->readings));
	if (rows->keys & KEY_BIT(KEY_CGROUP))
		rows->cgroups = cgroup_names_new();
	if (!rows->readings || (rows->keys & KEY_BIT(KEY_CGROUP) && !rows->cgroups))
		result = error_no_memory(err);
	else
		result = bell_open(&rows->bell, skeleton->maps.rows_bell, &rows->pool->bell_armed,
				   err);
	if (result) {
		rows_free(rows);
		return result;
	}
	bell_arm(&rows->bell);
	*out = rows;
	return 0;
}

static uint32_t highest_used(const struct rows *rows)
{
	uint64_t high_water = LOAD(rows->pool->high_water);

	return MIN(high_water, rows->row_count);
}

void rows_free(struct rows *rows)
{
	if (!rows)
		return;
	for (uint32_t number = highest_used(rows); rows->readings && number; number--)
		free(rows->readings[number].buckets);
	bell_close(&rows->bell);
	mapped_array_release(&rows->buckets);
	mapped_array_release(&rows->heads);
	cgroup_names_free(rows->cgroups);
	free(rows->readings);
	free(rows);
}

/* Maps the rows in use. Returns the highest one's number, or a negative errno. */
static int reach_used_rows(struct rows *rows, struct error *err)
{
	uint32_t highest = highest_used(rows);

	if (mapped_array_reach(&rows->heads, rows->skeleton->maps.row_heads, highest + 1, err) ||
	    mapped_array_reach(&rows->buckets, rows->skeleton->maps.row_buckets, highest + 1, err))
		return -ENOMEM;
	return (int)highest;
}

static struct row_head *head_of(const struct rows *rows, uint32_t number)
{
	return (struct row_head *)rows->heads.items + number;
}

static struct row_buckets *buckets_of(const struct rows *rows, uint32_t number)
{
	return (struct row_buckets *)rows->buckets.items + number;
}

/* A row at one instant. max_ns is the longest wait since the snapshot before. */
struct snapshot {
	struct row_buckets buckets;
	uint64_t sequence;
	uint64_t sum_ns;
	uint64_t max_ns;
};

static void take_snapshot(struct row_head *head, const struct row_buckets *buckets,
			  struct snapshot *snapshot)
{
	snapshot->max_ns = 0;
	for (unsigned int tries = 1;; tries++) {
		uint64_t sequence = LOAD(head->sequence), max_ns = LOAD(head->max_ns);

		if (tries % SPINS_BEFORE_YIELD == 0)
			sched_yield();
		if (sequence % 2 || LOAD(head->sequence) != sequence)
			continue;
		/* The writer restarts its maximum at read_at, so each try keeps what it saw. */
		snapshot->max_ns = MAX(snapshot->max_ns, max_ns);
		STORE(head->read_at, sequence);
		snapshot->sequence = sequence;
		snapshot->sum_ns = LOAD(head->sum_ns);
		snapshot->buckets = *buckets;
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		if (LOAD(head->sequence) == sequence)
			return;
	}
}

/* Adds now - then, which is right across a wrap. Returns the last bucket that grew, or -errno. */
static int add_growth(struct histogram *histogram, const uint32_t *now, const uint32_t *then,
		      uint32_t size, uint64_t *total)
{
	struct bucket storage[FINE_BUCKETS];
	struct histogram grown = { .buckets = storage };

	/* Without a branch, as which buckets grew cannot be predicted. */
	for (uint32_t i = 0; i < size; i++) {
		storage[grown.used] = (struct bucket){ i, (uint32_t)(now[i] - then[i]) };
		grown.used += now[i] != then[i];
	}
	if (histogram_merge(histogram, &grown))
		return -ENOMEM;
	*total = histogram_total(&grown);
	return grown.used ? (int)storage[grown.used - 1].index : 0;
}

static int add_waits(struct rows *rows, uint32_t number, struct row *row, struct table *table)
{
	struct reading *last = &rows->readings[number];
	uint64_t count = 0, linear_count = 0;
	struct snapshot now;
	struct bounds longest;
	int top;

	if (!last->buckets) {
		last->buckets = aligned_alloc(CACHE_LINE, sizeof(*last->buckets));
		if (!last->buckets)
			return -ENOMEM;
		*last->buckets = (struct row_buckets){ 0 };
	}
	take_snapshot(head_of(rows, number), buckets_of(rows, number), &now);
	top = add_growth(&row->fine, now.buckets.fine, last->buckets->fine, FINE_BUCKETS, &count);
	if (top < 0 || add_growth(&row->linear, now.buckets.linear, last->buckets->linear,
				  LINEAR_BUCKETS, &linear_count) < 0)
		return -ENOMEM;
	/* A bucket can lap its 32 bits only while the loader is stopped for hours. */
	table_totals(table)->dropped += (now.sequence - last->sequence) / 2 - count;
	/* The writer can miss read_at by a few nanoseconds, and keep an older maximum. */
	longest = fine_bounds(top);
	row->max_ns = MAX(row->max_ns, MIN(now.max_ns, longest.high));
	row->count += count;
	row->sum_ns += now.sum_ns - last->sum_ns;
	last->sequence = now.sequence;
	last->sum_ns = now.sum_ns;
	*last->buckets = now.buckets;
	return 0;
}

static struct row *row_for(struct rows *rows, const struct row_head *head, struct table *table)
{
	struct wait_key key = key_project(&head->key, rows->keys);
	const char *path;
	struct row *row;

	if (!rows->cgroups)
		return table_row(table, &key);
	path = cgroup_name(rows->cgroups, key.cgroup);
	if (!path)
		return NULL;
	/* A restarted service has a new id and the same path, and should stay one row. */
	key.cgroup = hash_bytes(path, strlen(path));
	row = table_row(table, &key);
	if (row && !row->cgroup_path && !(row->cgroup_path = strdup(path)))
		return NULL;
	return row;
}

static int drain_row(struct rows *rows, uint32_t number, struct table *table, uint64_t now_ns)
{
	struct row_head *head = head_of(rows, number);
	struct reading *last = &rows->readings[number];
	uint64_t run = LOAD(head->run);
	/* Negative if the thread's first run began after now_ns. */
	int64_t run_ns = (int64_t)(run & RUNNING_BIT ? run - RUNNING_BIT + 2 * now_ns : run) / 2;
	bool waited = LOAD(head->sequence) != last->sequence, ran = run_ns > (int64_t)last->run_ns;
	struct row *row;

	if (!waited && !ran)
		return 0;
	row = row_for(rows, head, table);
	if (!row)
		return -ENOMEM;
	row->touched_ns = now_ns;
	if (ran) {
		row->run_ns += run_ns - last->run_ns;
		last->run_ns = run_ns;
	}
	return waited ? add_waits(rows, number, row, table) : 0;
}

static void recycle(struct rows *rows, uint32_t number)
{
	struct row_head *head = head_of(rows, number);
	struct row_name name = { .serial = head->serial, .key = head->key };

	bpf_map_delete_elem(bpf_map__fd(rows->skeleton->maps.row_numbers), &name);
	if (head->sequence)
		memset(buckets_of(rows, number), 0, sizeof(struct row_buckets));
	memset(head, 0, sizeof(*head));
	free(rows->readings[number].buckets);
	rows->readings[number] = (struct reading){ 0 };
	bpf_map_update_elem(bpf_map__fd(rows->skeleton->maps.free_rows), NULL, &number, BPF_ANY);
	STORE(rows->pool->returned, rows->pool->returned + 1);
}

/* Reads a retired thread's rows for the last time. One of them may be newer than our mapping. */
static int drain_retired(struct rows *rows, uint32_t number, struct table *table, uint64_t now_ns,
			 struct error *err)
{
	if (reach_used_rows(rows, err) < 0)
		return -ENOMEM;
	while (number) {
		uint32_t older = head_of(rows, number)->older;

		if (drain_row(rows, number, table, now_ns))
			return -ENOMEM;
		recycle(rows, number);
		number = older;
	}
	return 0;
}

int rows_drain(struct rows *rows, struct table *table, uint64_t now_ns, struct error *err)
{
	uint64_t retired = LOAD(rows->pool->retired), live = LOAD(rows->pool->taken) - retired;
	int highest = reach_used_rows(rows, err), result = 0;

	if (highest < 0)
		return highest;
	rows->most_live = MAX(rows->most_live, live);
	bell_answer(&rows->bell);
	for (int number = 1; !result && number <= highest; number++)
		result = LOAD(head_of(rows, number)->retired)
				 ? drain_retired(rows, number, table, now_ns, err)
				 : drain_row(rows, number, table, now_ns);
	bell_arm(&rows->bell);
	return result ? error_no_memory(err) : 0;
}

int rows_bell_fd(const struct rows *rows)
{
	return rows->bell.fd;
}

bool rows_want_drain(struct rows *rows)
{
	return bell_answer(&rows->bell);
}

uint64_t rows_most_live(const struct rows *rows)
{
	return rows->most_live;
}
