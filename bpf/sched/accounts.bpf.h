/* Keeps each thread's account and identity. accounts_abi.h says how they are read. */
#pragma once

#include "blocks.bpf.h"
#include "disks.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL /* times 2^64, which spreads any sequence evenly */

enum {
	CHECKPOINT_NS = 8000000,
	LONGEST_STRETCH_NS = 1000000000,
};

MAPPED_ARRAY(accounts, struct time_account);
MAPPED_ARRAY(timelines, struct timeline);

static __always_inline struct time_account *account_of(const struct thread *thread)
{
	return array_lookup(&accounts, thread->index);
}

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, LOCK_STACK_DEPTH * sizeof(__u64));
} lock_stacks SEC(".maps");

static __always_inline __u32 kernel_lock_name(const struct thread *thread)
{
	const struct timeline *timeline = array_lookup(&timelines, thread->index);

	return timeline ? timeline->lock_name : LOCK_IS_UNNAMED;
}

static __always_inline __u32 name_lock_by_stack(void *ctx, const struct thread *thread)
{
	long stack = is_selected(thread) ? bpf_get_stackid(ctx, &lock_stacks, 0) : -1;

	return stack < 0 ? LOCK_IS_UNNAMED : FIRST_LOCK_STACK + stack;
}

/* What the current thread falls asleep in. It also keeps what only this moment shows. */
static __always_inline enum activity begin_block(void *ctx, const struct thread *thread,
						 const struct time_account *account,
						 struct task_struct *task, __u32 call, __u64 now_ns)
{
	const struct task_struct___disks *doer = (const void *)task;
	enum activity activity = block_kind_in(task, call);
	struct timeline *timeline;

	if (likely(!account->awaits_kernel_lock && activity != ACTIVITY_OTHER &&
		   (activity != ACTIVITY_POLL || call != CLASS_AWAIT)))
		return activity;
	timeline = array_lookup(&timelines, thread->index);
	if (!timeline)
		return activity;
	if (account->awaits_kernel_lock) {
		if (timeline->lock_name == LOCK_IS_UNNAMED)
			timeline->lock_name = name_lock_by_stack(ctx, thread);
		return activity == ACTIVITY_MEMORY ? activity : ACTIVITY_LOCK;
	}
	if (activity == ACTIVITY_OTHER) {
		if (may_be_kernel_lock(task))
			timeline->lock_name = name_lock_by_stack(ctx, thread);
		return activity;
	}
	if (bpf_core_field_exists(doer->ioac.read_bytes) &&
	    timeline->io_bytes != doer->ioac.read_bytes + doer->ioac.write_bytes) {
		timeline->io_bytes = doer->ioac.read_bytes + doer->ioac.write_bytes;
		timeline->io_ns = now_ns;
	}
	return activity;
}

/* Equal for tasks that are in the same cgroups. An id would take a dozen loads to find. */
static __always_inline __u64 cgroups_key(const struct task_struct *task)
{
	/* The verifier allows arithmetic on the difference of two pointers, but not on one. */
	__u64 key = (__u64)task->cgroups - (__u64)&opened_ns;

	HIDE_VALUE(key);
	return key;
}

static __always_inline __u64 name_key(const struct task_struct *task)
{
	const __u64 *name = (const __u64 *)task->comm;

	return name[0] + 3 * name[1];
}

/* It changes with the name, the cgroups and the policy, and once a second for all else. */
static __always_inline __u16 signature_of(const struct task_struct *task, __u64 now_ns)
{
	return (name_key(task) + cgroups_key(task) + ((__u64)task->policy << 20) + (now_ns >> 30)) *
		       GOLDEN_RATIO >>
	       48;
}

static __always_inline void identity_refresh(const struct thread *thread,
					     const struct task_struct *task)
{
	struct identity *who = array_lookup(&identities, thread->index);

	if (who)
		identity_fill(who, task, is_selected(thread));
}

static __always_inline struct checkpoint *checkpoint_back(struct timeline *timeline, __u32 steps)
{
	return &timeline->checkpoints[(timeline->checkpoint_count - 1 - steps) % CHECKPOINTS];
}

/* What most of the time since the checkpoint went to. No branches: they would tire the verifier. */
static __always_inline __u32 main_activity(const struct time_account *account,
					   const struct checkpoint *since)
{
	__u64 most = 0;

	for (__u64 activity = 0; activity < ACTIVITIES; activity++) {
		__u32 spent = (account->ns[activity] >> CHECKPOINT_SHIFT) - since->spent[activity];
		__u64 entry = (__u64)spent << 8 | activity, is_more = (__s64)(most - entry) >> 63;

		HIDE_VALUE(is_more);
		most ^= (most ^ entry) & is_more;
	}
	return most & 0xff;
}

/*
 * Notes the counters as of since_ns. A stretch that is very short, or like the one before it, only
 * moves that one's end, so a few checkpoints reach far back. Global, to be verified once.
 */
__noinline int checkpoint(struct timeline *timeline, struct time_account *account)
{
	struct checkpoint *last;
	__u32 activity;

	if (!accounts_config.for_findings || !timeline)
		return 0;
	barrier_var(account);
	if (!account)
		return 0;
	last = checkpoint_back(timeline, 0);
	activity = main_activity(account, last);
	if (timeline->checkpoint_count < 2 ||
	    account->since_ns - checkpoint_back(timeline, 1)->time_ns >= LONGEST_STRETCH_NS ||
	    (activity != timeline->last_activity &&
	     account->since_ns - last->time_ns >= LONG_WAIT_NS)) {
		timeline->checkpoint_count++;
		timeline->last_activity = activity;
		last = checkpoint_back(timeline, 0);
	}
	last->time_ns = account->checkpoint_ns = account->since_ns;
	for (int counter = 0; counter <= PART_THROTTLED; counter++)
		last->spent[counter] = account->ns[counter] >> CHECKPOINT_SHIFT;
	return 0;
}

/*
 * Whatever a thread's first event shows it to have been doing, it has done since the attach or its
 * birth. But an exec makes a thread and its leader trade tids, and their past is in other accounts.
 */
static __always_inline __u64 account_start(struct task_struct *task)
{
	if (READ_BITS(task, in_execve) || task->exit_state)
		return bpf_ktime_get_ns();
	return task->start_time > opened_ns ? task->start_time : opened_ns;
}

static __noinline void account_open(const struct thread *thread, struct task_struct *task)
{
	struct timeline *timeline = array_lookup(&timelines, thread->index);
	struct time_account *account = account_of(thread);
	__u32 sequence;

	if (!account)
		return;
	sequence = account->sequence | 1;
	store_release(account->sequence, sequence);
	__builtin_memset(&account->since_ns, 0,
			 sizeof(*account) - __builtin_offsetof(struct time_account, since_ns));
	account->activity = ACTIVITY_UNKNOWN;
	account->wait_flags = account->migration_count = account->is_elsewhere = 0;
	account->since_ns = account_start(task);
	identity_refresh(thread, task);
	store_release(account->sequence, sequence + 1);
	if (!accounts_config.for_findings || !timeline)
		return;
	timeline->checkpoint_count = timeline->wait_us = 0;
	timeline->io_ns = timeline->lock_name = 0;
	timeline->last_block = (struct long_block){ 0 };
	checkpoint(timeline, account);
}

/* Books `ns` to the activity `last`, and begins `next`. */
static __always_inline void account_turn(struct time_account *account, __u64 last, __u64 ns,
					 __u64 next, __u64 now_ns)
{
	__u32 sequence = account->sequence | 1;

	store_release(account->sequence, sequence);
	account->ns[last] += ns;
	account->activity = next;
	account->since_ns = now_ns;
	store_release(account->sequence, sequence + 1);
}

static __always_inline void account_add(struct time_account *account, __u64 next, __u64 now_ns)
{
	__u64 last = account->activity, ns = elapsed(account->since_ns, now_ns);

	barrier_var(last);
	if (last >= ACTIVITIES || account->is_elsewhere)
		last = ns = 0;
	account_turn(account, last, ns, next, now_ns);
}

/*
 * account_add() and the timeline. A long spell gets a checkpoint at each end, so that it is not
 * mixed with what came before. `throttled_ns` is part of a wait. Global, to be verified once.
 */
__noinline int account_add_to_timeline(__u32 index, __u64 next, __u64 now_ns, __u64 throttled_ns)
{
	struct timeline *timeline = array_lookup(&timelines, index);
	struct time_account *account = array_lookup(&accounts, index);
	__u64 ns;

	barrier_var(timeline);
	if (!accounts_config.for_findings || !timeline)
		return 0;
	barrier_var(account);
	if (!account)
		return 0;
	ns = elapsed(account->since_ns, now_ns);
	if (ns >= CHECKPOINT_NS && account->since_ns > account->checkpoint_ns)
		checkpoint(timeline, account);
	if (account->activity == ACTIVITY_WAITING && ns >= LONG_WAIT_NS) {
		timeline->wait_from_ns = account->since_ns;
		timeline->wait_us = ns / 1000;
		timeline->wait_cpu = bpf_get_smp_processor_id();
	}
	if (account->activity == ACTIVITY_DISK && ns >= LONG_BLOCK_NS)
		account->ns[PART_SLOW_DISK] += ns;
	account->ns[PART_THROTTLED] += throttled_ns < ns ? throttled_ns : ns;
	account_add(account, next, now_ns);
	if (now_ns - account->checkpoint_ns >= CHECKPOINT_NS)
		checkpoint(timeline, account);
	return 0;
}

static __always_inline bool needs_timeline(const struct time_account *account, __u64 now_ns)
{
	return accounts_config.for_findings &&
	       unlikely(now_ns - account->checkpoint_ns >= CHECKPOINT_NS ||
			now_ns - account->since_ns >= LONG_WAIT_NS);
}

static __always_inline bool task_is_elsewhere(const struct task_struct *task)
{
	return select_config.by_cpu &&
	       !bit_is_set(select_config.cpus, task_cpu(task) % SELECT_MAX_CPUS);
}

static __always_inline void account_enter(struct time_account *account, const struct thread *thread,
					  const struct task_struct *task, enum activity next,
					  __u64 now_ns)
{
	if (needs_timeline(account, now_ns))
		account_add_to_timeline(thread->index, next, now_ns, 0);
	else
		account_add(account, next, now_ns);
	if (select_config.by_cpu)
		account->is_elsewhere = task_is_elsewhere(task);
}

/*
 * The thread turns out to be in `activity`, and the event that began it was not seen. The kernel's
 * own stamp says for how long. What came before is known only if we took it to be blocked.
 */
static __noinline void account_catch_up(struct time_account *account, const struct thread *thread,
					enum activity activity, __u64 for_ns, __u64 now_ns)
{
	__u64 since_ns = now_ns - for_ns;

	account->wait_flags = WAIT_IS_PARTIAL;
	account->migration_count = 0;
	account->throttled_ns = ~0ULL;
	/* A run that began after the attach had a switch, which did not reach us. */
	if (account->activity == ACTIVITY_UNKNOWN && activity == ACTIVITY_RUNNING && for_ns)
		account->activity = ACTIVITY_OTHER;
	if (account->activity == ACTIVITY_UNKNOWN || since_ns <= account->since_ns) {
		account->activity = activity;
		return;
	}
	if (account->activity == ACTIVITY_RUNNING || account->activity == activity)
		account->activity = ACTIVITY_OTHER;
	if (accounts_config.for_findings)
		account_add_to_timeline(thread->index, activity, since_ns, 0);
	else
		account_add(account, activity, since_ns);
}

/* Tells user space the thread's counters at `until_ns`. Global, to be verified once. */
__noinline int account_announce(__u32 index, __u32 type, __u64 until_ns)
{
	struct identity *who = array_lookup(&identities, index);
	struct time_account *account = array_lookup(&accounts, index);
	struct member_record *record;
	__u64 activity;

	barrier_var(who);
	if (!config.to_causes || !who)
		return 0;
	barrier_var(account);
	if (!account)
		return 0;
	record = record_reserve(sizeof(*record), ROOM_FOR_MEMBERS);
	if (!record)
		return 0;
	record->type = type;
	record->thread = index;
	record->who = *who;
	record->time_ns = until_ns ?: account->since_ns;
	__builtin_memcpy(record->ns, account->ns, sizeof(record->ns));
	activity = account->activity;
	barrier_var(activity);
	if (activity < ACTIVITIES && !account->is_elsewhere)
		record->ns[activity] += elapsed(account->since_ns, until_ns);
	record_submit(record);
	return 0;
}
