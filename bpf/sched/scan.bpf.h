/*
 * A pass over all threads, which user space runs now and then. It finds what no event shows: waits
 * that have not ended, and threads that have done nothing since the attach. It holds no lock, so it
 * changes no entry of the thread table.
 */
#pragma once

#include "locks.bpf.h"

/* Too large for the stack. One scan runs at a time. */
static struct {
	struct thread_sample head;
	struct wait_event wait;
	struct time_account no_account;
} scanned;

/* A holder that never leaves its CPU gets no new name from a switch, or no name at all. */
static __always_inline void name_holder(struct task_struct *task, const struct thread *thread,
					bool selected)
{
	__u32 cpu = task_cpu(task), spare = config.thread_mask + 1 + cpu;
	struct cpu_log *log = array_lookup(&cpu_logs, cpu);
	struct identity *who = array_lookup(&identities, spare);

	if (thread)
		identity_refresh(thread, task);
	barrier_var(log);
	if (!log || log->counts[LOG_SWITCHES])
		return;
	barrier_var(who);
	if (!who)
		return;
	identity_fill(who, task, selected);
	log->first.thread = spare;
	log->first.rank = task_rank(task);
	log->first.kernel_tid = task->pid;
}

/* Whether the entry knows of the switch or wakeup that led to `activity`. */
static __always_inline bool entry_agrees(const struct thread *thread,
					 const struct task_struct *task, enum activity activity)
{
	__u32 state = activity == ACTIVITY_RUNNING   ? THREAD_RUNNING
		      : activity == ACTIVITY_WAITING ? THREAD_WAITING
						     : THREAD_ASLEEP;

	return thread && thread->state == state &&
	       thread->arrivals == switch_count(task) + (activity == ACTIVITY_RUNNING);
}

static __always_inline __u32 stamped_age_us(const struct task_struct *task, enum activity activity)
{
	__u64 us = (activity == ACTIVITY_RUNNING ? task_running_ns(task) : task_queued_ns(task)) /
		   1000;

	return us < 0xffffffff ? us : 0xffffffff;
}

/* A thread with no entry has been waiting since the attach, if the kernel has no stamp. */
static __always_inline __u64 unseen_wait_start(const struct task_struct *task,
					       const struct thread *thread, __u64 now_ns)
{
	__u64 queued_ns = task_queued_ns(task);

	if (queued_ns)
		return now_ns - queued_ns;
	return !thread && task->start_time < opened_ns && task_is_throttled(task) ? opened_ns
										  : now_ns;
}

static __always_inline void describe_open_wait(struct task_struct *task,
					       const struct thread *thread, bool agrees)
{
	const struct time_account *account =
		config.to_causes && thread && agrees ? account_of(thread) : NULL;
	struct wait_event *wait = &scanned.wait;
	__u64 now_ns = bpf_ktime_get_ns();

	scanned.no_account.throttled_ns = ~0ULL;
	scanned.no_account.wait_flags = WAIT_IS_PARTIAL;
	if (!task_heeds_quota(task) && task_is_over_budget(task))
		scanned.no_account.wait_flags |= WAIT_BEGAN_OVER_BUDGET;
	wait->who = scanned.head.who;
	wait->start_ns = wait->queued_ns =
		thread && agrees ? thread->since_ns : unseen_wait_start(task, thread, now_ns);
	wait->end_ns = now_ns;
	wait->kind = thread && agrees ? thread->kind : WAIT_PREEMPTED;
	if (config.to_causes)
		describe_wait(wait, account ?: &scanned.no_account, task);
}

static __noinline void describe_block(struct thread_sample *sample, struct task_struct *task,
				      const struct thread *thread)
{
	const struct time_account *account = thread ? account_of(thread) : NULL;
	struct syscall call = task_syscall(task);

	sample->syscall = call.number;
	sample->argument = call.arguments[0];
	sample->object = block_object(task, account ?: &scanned.no_account);
	sample->owner_tid = 0;
	if (sample->object == OBJECT_OUTPUT) {
		sample->argument = output_of(task);
	} else if (sample->object == OBJECT_KERNEL_LOCK && thread) {
		sample->activity = ACTIVITY_LOCK;
		sample->lock_name = kernel_lock_name(thread);
		sample->owner_tid = kernel_lock_owner(thread);
		sample->owner_thread = thread_search(sample->owner_tid);
	}
}

SEC("iter/task")
int scan_threads(struct bpf_iter__task *ctx)
{
	struct thread_sample *sample = &scanned.head;
	struct task_struct *task = ctx->task;
	struct thread *thread;
	enum activity activity;
	bool selected, agrees;

	if (!task || task->exit_state)
		return 0;
	if (config.to_causes)
		sample->time_ns = bpf_ktime_get_ns();
	activity = activity_of(task);
	if (!config.to_causes && activity != ACTIVITY_WAITING)
		return 0;
	selected = task_is_selected(task);
	thread = thread_find(task);
	if (config.to_causes && activity == ACTIVITY_RUNNING)
		name_holder(task, thread, selected);
	if (!selected)
		return 0;
	agrees = entry_agrees(thread, task, activity);
	identity_fill(&sample->who, task, true);
	sample->thread = index_of(thread);
	sample->activity = activity;
	sample->account_is_stale = !agrees;
	if (!agrees)
		sample->age_us = stamped_age_us(task, activity);
	sample->cpus = task->nr_cpus_allowed;
	sample->is_in_idle_group = accounts_config.for_findings && is_in_idle_group(task);
	sample->object = OBJECT_OTHER;
	if (accounts_config.for_findings && activity >= FIRST_BLOCKED)
		describe_block(sample, task, thread);
	sample->is_elsewhere = task_is_elsewhere(task);
	sample->core_scheduling = task_cpu_schedules_cores(task);
	if (activity != ACTIVITY_WAITING) {
		bpf_seq_write(ctx->meta->seq, sample, sizeof(*sample));
		return 0;
	}
	describe_open_wait(task, thread, agrees);
	bpf_seq_write(ctx->meta->seq, &scanned, sizeof(scanned.head) + sizeof(scanned.wait));
	return 0;
}
