/*
 * The sink that counts waits into rows. A switch only notes the wait in the thread's own entry,
 * where user space can see it. The row's pages are touched when that is full.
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

static __always_inline bool has_key(enum key_field field)
{
	return config.keys & KEY_BIT(field);
}

/* The start of struct row_buckets, which the map always holds. */
struct fine_buckets {
	__u16 counts[FINE_BUCKETS];
};

/*
 * These two are global, so that the loop over a thread's waits has no branch in it. With them
 * inline, some verifiers find no two of its turns alike, and give up.
 */
__noinline int row_add_fine(struct row_totals *totals, struct fine_buckets *buckets, __u64 wait_ns)
{
	if (totals && buckets)
		row_add_wait(totals, (struct row_buckets *)buckets, wait_ns, 0);
	return 0;
}

__noinline int row_add_linear(struct row_buckets *buckets, __u64 wait_ns)
{
	if (config.bucket_ns && buckets)
		buckets->linear[linear_bucket(wait_ns, config.bucket_ns)]++;
	return 0;
}

static __always_inline void flush_wait(struct row_totals *totals, struct row_buckets *buckets,
				       __u64 wait_ns)
{
	row_add_fine(totals, (struct fine_buckets *)buckets, wait_ns);
	if (config.bucket_ns)
		row_add_linear(buckets, wait_ns);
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
		flush_wait(&totals, buckets, thread->recent_ns[i]);
	if (last_ns != NO_WAIT)
		flush_wait(&totals, buckets, last_ns);
	thread->recent_count = 0;
	head->totals.count = totals.count;
	head->totals.sum_ns = totals.sum_ns;
	head->totals.min_ns = totals.min_ns;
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

enum {
	KEY_WORDS = sizeof(struct wait_key) / sizeof(__u64)
};

static __always_inline struct row_name name_of(const struct thread *thread,
					       const struct wait_key *key)
{
	__u64 hash = 0;

	for (int i = 0; i < KEY_WORDS; i++) {
		hash = (hash ^ ((const __u64 *)key)[i]) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return (struct row_name){ thread->oldest_row, hash };
}

/* Few threads have over two rows, so only the others go into the map, which takes locks. */
static __always_inline void index_previous_row(const struct thread *thread)
{
	__u32 number = thread->previous_row;
	struct row_head *head = array_lookup(&row_heads, number);

	if (number == NO_ROW || !head || head->name.oldest_row != NO_ROW)
		return;
	head->name = name_of(thread, &head->key);
	/* Should this fail, the key gets a second row some day, and user space merges the two. */
	bpf_map_update_elem(&row_numbers, &head->name, &number, BPF_ANY);
}

static __always_inline __u32 indexed_row(const struct thread *thread, const struct wait_key *key)
{
	struct row_name name = name_of(thread, key);
	const __u32 *known = bpf_map_lookup_elem(&row_numbers, &name);
	__u32 number = known ? *known : NO_ROW;
	const struct row_head *head = array_lookup(&row_heads, number);
	__u64 difference = 0;

	if (!head)
		return NO_ROW;
	for (int i = 0; i < KEY_WORDS; i++)
		difference |= ((const __u64 *)key)[i] ^ ((const __u64 *)&head->key)[i];
	return difference ? NO_ROW : number;
}

static __always_inline bool has_most_rows(const struct thread *thread)
{
	return thread->row_total >=
	       (has_key(KEY_CPU) || has_key(KEY_WAKER) ? ROWS_PER_ROAMING_THREAD : ROWS_PER_THREAD);
}

/*
 * Finds a row that is not one of the last two, or makes it unless the thread has its most. Global,
 * so that it is verified once.
 */
__noinline __u32 row_named(struct thread *thread, const struct wait_key *key)
{
	__u32 known;

	if (!thread)
		return NO_ROW;
	barrier_var(key);
	if (!key)
		return NO_ROW;
	index_previous_row(thread);
	known = thread->row_total ? indexed_row(thread, key) : NO_ROW;
	return known != NO_ROW || has_most_rows(thread) ? known : row_new(thread, key);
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
	       (!(config.keys & CGROUP_KEYS) || key->cgroup == task_cgroup_id(task)) &&
	       (!(config.keys & PROCESS_KEYS) ||
		same_name(key->process, task->group_leader->comm)) &&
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

/* Its key has a frame of its own, apart from row_flush(): Linux 6.1 allows little stack. */
static __noinline __u32 find_row(struct thread *thread, const struct task_struct *task)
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
	if (config.keys & CGROUP_KEYS)
		key.cgroup = task_cgroup_id(task);
	if (config.keys & PROCESS_KEYS)
		copy_name(key.process, task->group_leader->comm);
	if (has_key(KEY_WAKER))
		key.waker = thread->waker;
	return row_named(thread, &key);
}

static __always_inline bool row_is_full(__u32 number)
{
	const struct row_head *head = array_lookup(&row_heads, number);

	/* read_count includes recent waits, so it can be ahead. */
	return head && (__s64)(head->totals.count - head->totals.read_count) > MOST_UNREAD_WAITS;
}

/* Leaves the thread in the row that fits it now, or in none if there is no room. */
static __noinline void change_row(struct thread *thread, const struct task_struct *task)
{
	__u32 number;

	if (row_is_full(thread->row))
		rows_retire(thread);
	number = find_row(thread, task);
	if (number == NO_ROW && has_most_rows(thread)) {
		rows_retire(thread);
		number = find_row(thread, task);
	}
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
	if (unlikely(!row_fits(thread->row, thread->comm, thread, task) ||
		     (thread->recent_count >= RECENT_WAITS && row_is_full(thread->row)))) {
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
static __always_inline void rows_on_first_departure(struct thread *thread,
						    const struct task_struct *task, __u64 now_ns)
{
	__u64 run_ns = task_running_ns(task), open_ns = elapsed(opened_ns, now_ns);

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
