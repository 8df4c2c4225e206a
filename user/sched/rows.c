#include "sched/rows.h"

#include <bpf/bpf.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "sched/pool.h"
#include "sched/skeleton.h"
#include "run_clock.h"
#include "base/hash_map.h"
#include "stats/reading.h"

/* A writer holds a row for nanoseconds, unless a hypervisor takes its CPU away meanwhile. */
enum {
	SPINS_BEFORE_YIELD = 100
};

/* Often enough that few threads fill a row with unread waits, and need another. */
#define DRAIN_PERIOD_NS (2 * NS_PER_S)
#define NAMES_POLL_NS (250 * NS_PER_MS)

#define WORKLOAD_KEYS (CGROUP_KEYS & ~KEY_BIT(KEY_CGROUP))

struct rows {
	struct sched_bpf *skeleton;
	struct pool pool;
	struct mapped_array threads;
	struct mapped_array heads;
	struct mapped_array buckets;
	struct reading *readings; /* by row number */
	uint32_t highest_read;
	struct row_buckets copy; /* of the snapshot in hand */
	struct workloads *workloads;
	uint64_t drained_ns;
	uint64_t deadline_ns;
	unsigned int keys;
	uint64_t bucket_ns;
	uint64_t most_live;
};

void rows_configure(struct sched_bpf *skeleton, uint32_t row_count, int cpus)
{
	size_t used = skeleton->rodata->config.bucket_ns ? sizeof(struct row_buckets)
							 : offsetof(struct row_buckets, linear);

	bpf_map__set_max_entries(skeleton->maps.row_heads, row_count + 1);
	bpf_map__set_max_entries(skeleton->maps.row_buckets, row_count + 1);
	bpf_map__set_value_size(skeleton->maps.row_buckets, roundup(used, sizeof(uint64_t)));
	bpf_map__set_max_entries(skeleton->maps.row_numbers, row_count);
	pool_configure(skeleton, row_count, cpus);
}

int rows_new(struct sched_bpf *skeleton, struct workloads *workloads, struct rows **out,
	     struct error *err)
{
	uint32_t row_count = bpf_map__max_entries(skeleton->maps.row_numbers);
	struct rows *rows = calloc(1, sizeof(*rows));
	int result = 0;

	if (!rows)
		return error_no_memory(err);
	rows->skeleton = skeleton;
	rows->keys = skeleton->rodata->config.keys;
	rows->bucket_ns = skeleton->rodata->config.bucket_ns;
	rows->readings = calloc(row_count + 1, sizeof(*rows->readings));
	rows->workloads = workloads;
	rows->drained_ns = monotonic_ns();
	rows->deadline_ns = rows->drained_ns + DRAIN_PERIOD_NS;
	if (!rows->readings)
		result = error_no_memory(err);
	if (!result)
		result = mapped_array_open(&rows->threads, skeleton->maps.threads, err);
	if (!result)
		result = pool_open(&rows->pool, skeleton, row_count, err);
	if (result) {
		rows_free(rows);
		return result;
	}
	*out = rows;
	return 0;
}

void rows_free(struct rows *rows)
{
	if (!rows)
		return;
	for (uint32_t number = rows->highest_read; number; number--)
		reading_release(&rows->readings[number]);
	pool_close(&rows->pool);
	mapped_array_release(&rows->buckets);
	mapped_array_release(&rows->heads);
	mapped_array_release(&rows->threads);
	free(rows->readings);
	free(rows);
}

static int reach_row(struct rows *rows, uint32_t number, struct error *err)
{
	int result;

	if (number <= rows->highest_read)
		return 0;
	result = mapped_array_reach(&rows->heads, rows->skeleton->maps.row_heads, number + 1, err);
	if (!result)
		result = mapped_array_reach(&rows->buckets, rows->skeleton->maps.row_buckets,
					    number + 1, err);
	if (!result)
		rows->highest_read = number;
	return result;
}

static size_t buckets_size(const struct rows *rows)
{
	return MIN(rows->buckets.item_size, sizeof(struct row_buckets));
}

/* It may be torn: the caller checks the sequence. Returns the run clock. */
static uint64_t copy_row(struct rows *rows, uint32_t number, struct row_snapshot *snapshot)
{
	const struct row_head *head = mapped_item(&rows->heads, number);
	const struct thread *thread = mapped_item(&rows->threads, load_acquire(head->thread));

	snapshot->totals = head->totals;
	snapshot->buckets = &rows->copy;
	if (snapshot->totals.count != rows->readings[number].last.totals.count)
		memcpy(&rows->copy, mapped_item(&rows->buckets, number), buckets_size(rows));
	snapshot->recent_count = 0;
	if (load_acquire(thread->row) != number)
		return load_acquire(head->run);
	snapshot->recent_count = load_acquire(thread->recent_count);
	memcpy(snapshot->recent_ns, thread->recent_ns, sizeof(snapshot->recent_ns));
	return load_acquire(thread->run);
}

static bool stayed_at(const struct row_head *head, uint64_t sequence)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return sequence % 2 == 0 && load_acquire(head->sequence) == sequence;
}

/* By names and not by ids, so a service that has been restarted stays one row. */
static struct row *row_for(struct rows *rows, const struct wait_key *thread, struct table *table)
{
	struct workload workload = { 0 };
	const char *cgroup = NULL;
	struct key key;

	if (rows->keys & KEY_BIT(KEY_CGROUP))
		cgroup = cgroup_name(workloads_cgroups(rows->workloads), thread->cgroup);
	if (rows->keys & WORKLOAD_KEYS)
		workload = workloads_find(rows->workloads, thread->cgroup, thread->process);
	key = key_of(thread, cgroup, workload);
	key = key_project(&key, rows->keys);
	return table_row(table, &key);
}

static const struct wait_key *key_in_row(const struct rows *rows, uint32_t number)
{
	return &((const struct row_head *)mapped_item(&rows->heads, number))->key;
}

static int add_snapshot(struct rows *rows, uint32_t number, const struct row_snapshot *now,
			uint64_t run_ns, struct table *table, uint64_t now_ns)
{
	struct reading *reading = &rows->readings[number];
	struct row *row;

	if (now->totals.count == reading->last.totals.count &&
	    now->recent_count == reading->last.recent_count && run_ns <= reading->run_ns)
		return 0;
	row = row_for(rows, key_in_row(rows, number), table);
	if (!row)
		return -ENOMEM;
	row->touched_ns = now_ns;
	if (run_ns > reading->run_ns) {
		row->run_ns += run_ns - reading->run_ns;
		reading->run_ns = run_ns;
	}
	return reading_advance(reading, now, rows->bucket_ns, row, &table_totals(table)->dropped);
}

static int drain_row(struct rows *rows, uint32_t number, struct table *table, uint64_t now_ns,
		     struct error *err)
{
	int result = reach_row(rows, number, err);
	bool is_settled = false;

	for (unsigned int tries = 1; !result && !is_settled; tries++) {
		struct row_head *head = mapped_item(&rows->heads, number);
		uint64_t sequence = load_acquire(head->sequence);
		struct row_snapshot now;
		uint64_t run = copy_row(rows, number, &now);

		if (tries % SPINS_BEFORE_YIELD == 0)
			sched_yield();
		if (!stayed_at(head, sequence))
			continue;
		if (now.totals.read_count != snapshot_waits(&now))
			store_seq_cst(head->totals.read_count, snapshot_waits(&now));
		/* If the writer came too soon to see that, its extremes belong to this drain. */
		is_settled = stayed_at(head, sequence);
		if (add_snapshot(rows, number, &now, run_clock_ns(run, now_ns), table, now_ns))
			result = error_no_memory(err);
	}
	return result;
}

/* Returns the thread's next older row. */
static uint32_t recycle(struct rows *rows, uint32_t number)
{
	struct row_head *head = mapped_item(&rows->heads, number);
	uint32_t older = head->older;

	if (head->name.oldest_row != NO_ROW)
		bpf_map_delete_elem(bpf_map__fd(rows->skeleton->maps.row_numbers), &head->name);
	if (head->totals.count)
		memset(mapped_item(&rows->buckets, number), 0, buckets_size(rows));
	memset(head, 0, sizeof(*head));
	reading_release(&rows->readings[number]);
	pool_free_row(&rows->pool, number);
	return older;
}

/* A thread's oldest row goes last, as its number is in the names of the others. */
static int drain_retired(struct rows *rows, struct table *table, uint64_t now_ns, struct error *err)
{
	uint32_t newest = NO_ROW;
	bool any = false;

	pool_arm_doorbell(&rows->pool);
	while ((newest = pool_next(&rows->pool, ROWS_RETIRED, newest))) {
		for (uint32_t number = newest; number; number = recycle(rows, number))
			if (drain_row(rows, number, table, now_ns, err))
				return -ENOMEM;
		any = true;
	}
	if (any)
		pool_next_generation(&rows->pool);
	rows->most_live = MAX(rows->most_live, pool_live_rows(&rows->pool));
	return 0;
}

int rows_drain(struct rows *rows, struct table *table, uint64_t now_ns, struct error *err)
{
	uint32_t number = NO_ROW;
	int result;

	rows->drained_ns = now_ns;
	rows->deadline_ns = now_ns + DRAIN_PERIOD_NS;
	doorbell_consume(&rows->pool.doorbell);
	result = drain_retired(rows, table, now_ns, err);
	while (!result && (number = pool_next(&rows->pool, ROWS_TAKEN, number)))
		result = drain_row(rows, number, table, now_ns, err);
	return result;
}

int rows_doorbell_fd(const struct rows *rows)
{
	return rows->pool.doorbell.fd;
}

uint64_t rows_deadline(const struct rows *rows)
{
	return rows->deadline_ns;
}

/* A container's name comes a moment after its threads. Drained before that, it gets two rows. */
static bool names_are_due(struct rows *rows)
{
	uint32_t number = NO_ROW;
	struct error ignored;

	while (rows->keys & WORKLOAD_KEYS && (number = pool_next(&rows->pool, ROWS_TAKEN, number)))
		if (!reach_row(rows, number, &ignored) &&
		    workloads_awaits_names(rows->workloads, key_in_row(rows, number)->cgroup))
			return true;
	return false;
}

int rows_tend(struct rows *rows, struct table *table, uint64_t now_ns, struct error *err)
{
	if (now_ns >= rows->deadline_ns) {
		if (now_ns >= rows->drained_ns + 2 * DRAIN_PERIOD_NS || !names_are_due(rows))
			return rows_drain(rows, table, now_ns, err);
		rows->deadline_ns = now_ns + NAMES_POLL_NS;
	}
	return doorbell_consume(&rows->pool.doorbell) ? drain_retired(rows, table, now_ns, err) : 0;
}

uint64_t rows_most_live(const struct rows *rows)
{
	return rows->most_live;
}

/* A thread that lives keeps its row, however long it has slept. */
int rows_bound_table(struct rows *rows, struct table *table, struct error *err)
{
	uint64_t now_ns = monotonic_ns();
	uint32_t number = NO_ROW;

	if (table_size(table) <= rows->pool.row_count + 3 * (size_t)ENDED_ROWS_KEPT)
		return 0;
	while ((number = pool_next(&rows->pool, ROWS_TAKEN, number))) {
		struct row *row;

		if (reach_row(rows, number, err))
			return -ENOMEM;
		row = row_for(rows, key_in_row(rows, number), table);
		if (!row)
			return error_no_memory(err);
		row->touched_ns = now_ns;
	}
	return table_fold_ended(table, now_ns) ? error_no_memory(err) : 1;
}
