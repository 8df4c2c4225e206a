/*
 * The sink that counts waits into rows. A switch only notes the wait in the thread's own entry,
 * where the loader can see it. The row's pages are touched when that is full.
 */
#pragma once

#include "pool.bpf.h"
#include "rows_abi.h"
#include "run_clock.h"

enum {
	/* A thread that keeps finding new names or wakers hands its rows back and starts again. */
	ROWS_PER_THREAD = 16,
	ROWS_PER_ROAMING_THREAD = 1024, /* with the key cpu or waker */
};

#define NO_WAIT (~0ULL)

MAPPED_ARRAY(row_heads, struct row_head);
MAPPED_ARRAY(row_buckets, struct row_buckets);

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct row_name);
	__type(value, __u32);
} row_numbers SEC(".maps");

__u64 rows_opened_ns; /* by the loader: no run time from before this is counted */

static __always_inline bool has_key(enum key_field field)
{
	return config.keys & KEY_BIT(field);
}

/* Moves the thread's recent waits into its row, and then `last_ns`, unless that is NO_WAIT. */
__noinline int row_flush(struct thread *thread, __u64 last_ns)
{
	struct row_buckets *buckets;
	struct row_totals totals;
	struct row_head *head;
	__u32 count;

	if (!thread)
		return 0;
	head = array_lookup(&row_heads, thread->row);
	buckets = array_lookup(&row_buckets, thread->row);
	barrier_var(head);
	if (!head)
		return 0;
	barrier_var(buckets);
	if (!buckets)
		return 0;
	store_release(head->sequence, head->sequence + 1);
	totals = head->totals;
	count = thread->recent_count;
	for (__u32 i = 0; i < RECENT_WAITS && i < count; i++)
		row_add_wait(&totals, buckets, thread->recent_ns[i], config.bucket_ns);
	if (last_ns != NO_WAIT)
		row_add_wait(&totals, buckets, last_ns, config.bucket_ns);
	thread->recent_count = 0;
	head->totals.count = totals.count;
	head->totals.sum_ns = totals.sum_ns;
	head->totals.max_ns = totals.max_ns;
	store_release(head->sequence, head->sequence + 1);
	return 0;
}

/* Gives the present row back all that the thread carries of it. Its run clock has been stopped. */
static __always_inline void row_leave(struct thread *thread)
{
	struct row_head *head = array_lookup(&row_heads, thread->row);

	if (thread->row == NO_ROW || !head)
		return;
	if (thread->recent_count)
		row_flush(thread, NO_WAIT);
	head->run = thread->run;
	store_release(thread->row, NO_ROW);
	store_release(head->sequence, head->sequence + 2);
}

static __always_inline void row_enter(struct thread *thread, __u32 number)
{
	const struct row_head *head = array_lookup(&row_heads, number);

	if (number == NO_ROW || !head)
		return;
	thread->run = head->run;
	copy_name(thread->comm, head->key.comm);
	store_release(thread->row, number);
}

static __always_inline void rows_retire(struct thread *thread)
{
	row_leave(thread);
	if (thread->newest_row != NO_ROW)
		pool_retire(thread->newest_row);
	thread->previous_row = thread->oldest_row = thread->newest_row = NO_ROW;
	thread->row_total = 0;
}

static __always_inline __u32 row_new(struct thread *thread, const struct wait_key *key)
{
	__u32 number = pool_take();
	struct row_head *head = array_lookup(&row_heads, number);

	if (number == NO_ROW || !head)
		return NO_ROW;
	head->key = *key;
	head->thread = thread->index;
	head->older = thread->newest_row;
	thread->newest_row = number;
	if (!thread->row_total++)
		thread->oldest_row = number;
	return number;
}

/* Few threads have over two rows, so only the others go into the map, which takes locks. */
static __always_inline void row_put_away(struct row_name *name, __u32 number)
{
	struct row_head *head = array_lookup(&row_heads, number);

	if (number == NO_ROW || !head || head->named_by != NO_ROW)
		return;
	name->key = head->key;
	head->named_by = name->oldest_row;
	/* Should this fail, the key gets a second row some day, and the loader merges the two. */
	bpf_map_update_elem(&row_numbers, name, &number, BPF_ANY);
}

/* Finds or makes a row that is not one of the last two. Global, so that it is verified once. */
__noinline __u32 row_named(struct thread *thread, const struct wait_key *key)
{
	__u32 most =
		has_key(KEY_CPU) || has_key(KEY_WAKER) ? ROWS_PER_ROAMING_THREAD : ROWS_PER_THREAD;
	struct row_name name;
	__u32 *known;

	if (!thread)
		return NO_ROW;
	barrier_var(key);
	if (!key)
		return NO_ROW;
	/* One name for both, as Linux 6.1 leaves little stack to so deep a call. */
	name.oldest_row = thread->oldest_row;
	row_put_away(&name, thread->previous_row);
	name.key = *key;
	known = thread->row_total ? bpf_map_lookup_elem(&row_numbers, &name) : NULL;
	if (known)
		return *known;
	if (thread->row_total >= most)
		rows_retire(thread);
	return row_new(thread, key);
}

/* All keys but comm, of which the thread has a copy. */
static __always_inline bool other_keys_fit(__u32 number, const struct thread *thread,
					   const struct task_struct *task)
{
	const struct row_head *head;
	const struct wait_key *key;

	if (!(config.keys & ~(KEY_BIT(KEY_COMM) | ID_KEYS)))
		return true;
	head = array_lookup(&row_heads, number);
	if (!head)
		return false;
	key = &head->key;
	return (!has_key(KEY_KIND) || key->kind == thread->kind) &&
	       (!has_key(KEY_CPU) || key->cpu == bpf_get_smp_processor_id()) &&
	       (!has_key(KEY_CGROUP) || key->cgroup == task_cgroup_id(task)) &&
	       (!has_key(KEY_WAKER) ||
		(key->waker.type == thread->waker.type && key->waker.pid == thread->waker.pid &&
		 same_name(key->waker.comm, thread->waker.comm)));
}

static __always_inline bool row_fits(__u32 number, const char *comm, const struct thread *thread,
				     const struct task_struct *task)
{
	return number != NO_ROW && (!has_key(KEY_COMM) || same_name(comm, task->comm)) &&
	       other_keys_fit(number, thread, task);
}

static __always_inline __u32 find_row(struct thread *thread, const struct task_struct *task)
{
	const struct row_head *previous = array_lookup(&row_heads, thread->previous_row);
	struct wait_key key = { .pid = thread->pid, .tid = thread->tid };

	if (previous && row_fits(thread->previous_row, previous->key.comm, thread, task))
		return thread->previous_row;
	if (has_key(KEY_COMM))
		copy_name(key.comm, task->comm);
	if (has_key(KEY_CPU))
		key.cpu = bpf_get_smp_processor_id();
	if (has_key(KEY_KIND))
		key.kind = thread->kind;
	if (has_key(KEY_CGROUP))
		key.cgroup = task_cgroup_id(task);
	if (has_key(KEY_WAKER))
		key.waker = thread->waker;
	return row_named(thread, &key);
}

/* Leaves the thread in the row that fits it now, or in none if there is no room. */
static __noinline void change_row(struct thread *thread, const struct task_struct *task)
{
	__u32 number = find_row(thread, task);

	thread->previous_row = thread->row;
	row_leave(thread);
	row_enter(thread, number);
}

static __always_inline void note_wait(struct thread *thread, __u64 wait_ns)
{
	__u64 count = thread->recent_count;

	barrier_var(count);
	if (unlikely(count >= RECENT_WAITS || wait_ns >> 32)) {
		row_flush(thread, wait_ns);
		return;
	}
	thread->recent_ns[count] = wait_ns;
	store_release(thread->recent_count, count + 1);
}

/* The thread is switched in. `counts`: its wait was seen whole, and is of a kind asked for. */
static __always_inline void rows_on_arrival(struct thread *thread, const struct task_struct *task,
					    __u64 now_ns, bool counts)
{
	if (unlikely(!row_fits(thread->row, thread->comm, thread, task))) {
		change_row(thread, task);
		if (thread->row == NO_ROW) {
			count_lost(counts, 0);
			return;
		}
	}
	if (counts)
		note_wait(thread, elapsed(wait_start(thread), now_ns));
	WRITE_ONCE(thread->run, run_clock_started(thread->run, now_ns));
}

/* The thread is leaving a CPU that it got before it was first seen. Its run still counts. */
static __noinline void rows_on_first_departure(struct thread *thread,
					       const struct task_struct *task, __u64 now_ns)
{
	__u64 run_ns = task_running_ns(task), open_ns = elapsed(rows_opened_ns, now_ns);

	if (!select_this_cpu())
		return;
	change_row(thread, task);
	WRITE_ONCE(thread->run,
		   run_clock_advanced(thread->run, run_ns < open_ns ? run_ns : open_ns));
}

/* The thread stopped running at `end_ns`. */
static __always_inline void rows_on_departure(struct thread *thread, __u64 end_ns)
{
	if (run_clock_is_running(thread->run))
		WRITE_ONCE(thread->run, run_clock_stopped(thread->run, end_ns));
}
