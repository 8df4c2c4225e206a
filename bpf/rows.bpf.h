/* The sink that counts waits into rows. */
#pragma once

#include "rows_abi.h"
#include "thread.bpf.h"

enum {
	/* A thread that keeps finding new names or wakers hands its rows back and starts again. */
	ROWS_PER_THREAD = 16,
	ROWS_PER_ROAMING_THREAD = 1024, /* with the key cpu or waker */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct row_head);
} row_heads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct row_buckets);
} row_buckets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct row_name);
	__type(value, __u32);
} row_numbers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_STACK);
	__type(value, __u32);
} free_rows SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} rows_bell SEC(".maps");

struct row_pool row_pool;

static __always_inline bool has_key(enum key_field field)
{
	return config.keys & KEY_BIT(field);
}

static __always_inline __s64 rows_free(void)
{
	return config.row_count - (__s64)(READ_ONCE(row_pool.taken) - READ_ONCE(row_pool.returned));
}

/* With no live rows that is when a quarter have retired, and with many it is sooner. */
static __always_inline void ask_for_retired_rows(void)
{
	__s64 waiting = READ_ONCE(row_pool.retired) - READ_ONCE(row_pool.returned);

	if (waiting > 0 && 3 * waiting >= rows_free())
		ring_bell(&rows_bell, &row_pool.bell_armed);
}

static __always_inline void rows_retire(struct thread *thread)
{
	__u32 newest = __sync_lock_test_and_set(&thread->newest_row, NO_ROW);
	struct row_head *head = element(&row_heads, newest);

	if (newest == NO_ROW || !head)
		return;
	__sync_fetch_and_add(&row_pool.retired, thread->row_total);
	thread->rows[0] = thread->rows[1] = thread->running_row = NO_ROW;
	thread->row_total = 0;
	WRITE_ONCE(head->retired, 1);
	ask_for_retired_rows();
}

static __always_inline __u32 take_row(void)
{
	__u32 number;

	if (rows_free() <= 0)
		return NO_ROW;
	if (bpf_map_pop_elem(&free_rows, &number)) {
		__u64 fresh = __sync_fetch_and_add(&row_pool.high_water, 1);

		if (fresh >= config.row_count)
			return NO_ROW;
		number = fresh + 1;
	}
	__sync_fetch_and_add(&row_pool.taken, 1);
	ask_for_retired_rows();
	return number;
}

/* Finds or makes the thread's row of that name. Global, so that the verifier checks it once. */
__noinline __u32 row_named(__u32 index, const struct wait_key *key)
{
	__u32 most =
		has_key(KEY_CPU) || has_key(KEY_WAKER) ? ROWS_PER_ROAMING_THREAD : ROWS_PER_THREAD;
	struct thread *thread = element(&threads, index);
	struct row_name name;
	struct row_head *head;
	__u32 number, *known;

	if (!thread || !key)
		return NO_ROW;
	name = (struct row_name){ .serial = thread->serial, .key = *key };
	known = thread->row_total ? bpf_map_lookup_elem(&row_numbers, &name) : NULL;
	if (known)
		return *known;
	if (thread->row_total >= most)
		rows_retire(thread);

	number = take_row();
	head = element(&row_heads, number);
	if (number == NO_ROW || !head)
		return NO_ROW;
	if (!thread->row_total)
		name.serial = thread->serial = __sync_fetch_and_add(&row_pool.serials, 1) + 1;
	head->key = name.key;
	head->serial = name.serial;
	head->older = thread->newest_row;
	thread->newest_row = number;
	thread->row_total++;
	/* Should this fail, the name gets a second row some day, and the loader merges the two. */
	bpf_map_update_elem(&row_numbers, &name, &number, BPF_ANY);
	return number;
}

static __always_inline bool key_fits(const struct wait_key *key, const struct thread *thread,
				     const struct task_struct *task)
{
	return (!has_key(KEY_COMM) || same_comm(key->comm, task->comm)) &&
	       (!has_key(KEY_CPU) || key->cpu == bpf_get_smp_processor_id()) &&
	       (!has_key(KEY_CGROUP) || key->cgroup == task_cgroup_id(task)) &&
	       (!has_key(KEY_WAKER) ||
		(key->waker.type == thread->waker.type && key->waker.pid == thread->waker.pid &&
		 same_comm(key->waker.comm, thread->waker.comm)));
}

static __noinline __u32 find_row(const struct thread *thread, const struct task_struct *task)
{
	struct wait_key key = { .pid = thread->pid, .tid = thread->tid };

	if (has_key(KEY_COMM))
		copy_comm(key.comm, task);
	if (has_key(KEY_CPU))
		key.cpu = bpf_get_smp_processor_id();
	if (has_key(KEY_KIND))
		key.kind = thread->kind;
	if (has_key(KEY_CGROUP))
		key.cgroup = task_cgroup_id(task);
	if (has_key(KEY_WAKER))
		key.waker = thread->waker;
	return row_named(thread->index, &key);
}

static __always_inline void add_wait(struct row_head *head, __u32 number, __u64 wait_ns)
{
	struct row_buckets *buckets = element(&row_buckets, number);
	__u64 fine = fine_bucket(wait_ns), sequence = head->sequence;

	barrier_var(fine);
	if (!buckets || fine >= FINE_BUCKETS)
		return;
	bump_sequence(&head->sequence, sequence + 1);
	if (wait_ns > head->max_ns || READ_ONCE(head->read_at) == sequence)
		head->max_ns = wait_ns;
	head->sum_ns += wait_ns;
	buckets->fine[fine]++;
	if (config.bucket_ns)
		buckets->linear[linear_bucket(wait_ns, config.bucket_ns)]++;
	bump_sequence(&head->sequence, sequence + 2);
}

/* The thread is switched in. `counts`: its wait was seen whole, and is of a kind asked for. */
static __always_inline void rows_on_arrival(struct thread *thread, const struct task_struct *task,
					    __u64 now_ns, bool counts)
{
	__u32 *last = has_key(KEY_KIND) && thread->kind ? &thread->rows[1] : &thread->rows[0];
	__u32 number = *last;
	struct row_head *head = element(&row_heads, number);

	if (unlikely(number == NO_ROW || !head || !key_fits(&head->key, thread, task))) {
		number = *last = find_row(thread, task);
		head = element(&row_heads, number);
		if (number == NO_ROW || !head) {
			count_lost(counts, 0);
			return;
		}
	}
	if (counts)
		add_wait(head, number, elapsed(wait_start(thread), now_ns));
	WRITE_ONCE(head->run, head->run - 2 * now_ns + RUNNING_BIT);
	thread->running_row = number;
}

/* The thread is leaving a CPU that it got before it was first seen. Its run still counts. */
static __noinline void rows_on_first_departure(struct thread *thread,
					       const struct task_struct *task, __u64 now_ns)
{
	__u64 run_ns = task_running_ns(task), open_ns = elapsed(row_pool.opened_ns, now_ns);
	struct row_head *head;
	__u32 number;

	if (!select_this_cpu())
		return;
	number = find_row(thread, task);
	head = element(&row_heads, number);
	if (number != NO_ROW && head)
		WRITE_ONCE(head->run, head->run + 2 * (run_ns < open_ns ? run_ns : open_ns));
}

/* The thread stopped running at `end_ns`. */
static __always_inline void rows_on_departure(struct thread *thread, __u64 end_ns)
{
	struct row_head *head = element(&row_heads, thread->running_row);

	if (thread->running_row == NO_ROW || !head)
		return;
	WRITE_ONCE(head->run, head->run + 2 * end_ns - RUNNING_BIT);
	thread->running_row = NO_ROW;
}
