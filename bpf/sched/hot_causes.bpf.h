/*
 * The usual wakeup and switch when the causes are a sink too: every event of the thread was seen,
 * and what it ends was short. Each function does what its namesake in states.bpf.h would. If
 * anything is unusual, it changes nothing and returns false, and the caller takes the slow path.
 */
#pragma once

#include "states.bpf.h"

/* Not 0 wherever needs_timeline() holds, or the clock has stepped back. */
static __always_inline __u64 ends_long_spell(const struct time_account *account, __u64 now_ns)
{
	__u64 ns = now_ns - account->since_ns;
	__u64 unchecked_ns = (now_ns - account->checkpoint_ns) * accounts_config.for_findings;

	return (ns | (LONG_WAIT_NS - 1 - ns) | unchecked_ns | (CHECKPOINT_NS - 1 - unchecked_ns)) >>
	       63;
}

static __always_inline bool hot_causes_wakeup(struct thread *thread, struct task_struct *task,
					      __u64 now_ns)
{
	struct time_account *account = account_of(thread);
	__u64 unusual, last;

	if (!account)
		return false;
	last = account->activity;
	unusual = (thread->state ^ THREAD_ASLEEP) | ends_long_spell(account, now_ns);
	HIDE_VALUE(unusual);
	barrier_var(last);
	if (unusual || last >= ACTIVITIES)
		return false;
	begin_wait(thread, WAIT_WOKEN, now_ns);
	account_turn(account, last, now_ns - account->since_ns, ACTIVITY_WAITING, now_ns);
	note_wait_start(account, task);
	return true;
}

static __always_inline bool hot_causes_switch_out(struct thread *thread, struct task_struct *task,
						  bool preempted, __u64 now_ns)
{
	struct time_account *account = account_of(thread);
	__u64 state = task->__state, unusual, run_ns;

	if (!account)
		return false;
	run_ns = now_ns - account->since_ns;
	unusual = (thread->arrivals ^ switch_count(task)) |
		  (state & ~(TASK_INTERRUPTIBLE | TASK_FREEZABLE)) | (__u32)task->prio >> 31 |
		  (account->activity ^ ACTIVITY_RUNNING) |
		  (account->signature ^ signature_of(task, now_ns)) | account->has_late_reply |
		  account->awaits_kernel_lock | ends_long_spell(account, now_ns);
	HIDE_VALUE(unusual);
	if (unusual)
		return false;
	if (preempted || state == TASK_RUNNING) {
		begin_wait(thread, WAIT_PREEMPTED, now_ns);
		account_turn(account, ACTIVITY_RUNNING, run_ns, ACTIVITY_WAITING, now_ns);
		note_wait_start(account, task);
		absence_begin(thread, account, now_ns);
	} else if (accounts_config.for_findings) {
		struct syscall call = task_syscall(task);
		__u32 class = class_of(task, call.number);
		enum activity activity = block_kind_in(task, class);

		/* begin_block() has more to do only for these, and for states excluded above. */
		if (class == CLASS_AWAIT)
			return false;
		thread->state = THREAD_ASLEEP;
		account_turn(account, ACTIVITY_RUNNING, run_ns, activity, now_ns);
		note_block_start(thread, account, task, call, now_ns);
	} else {
		thread->state = THREAD_ASLEEP;
		account_turn(account, ACTIVITY_RUNNING, run_ns, ACTIVITY_OTHER, now_ns);
	}
	account->has_replied = false;
	thread->since_ns = now_ns;
	rows_on_departure(thread, now_ns);
	return true;
}

static __always_inline bool hot_causes_switch_in(struct thread *thread, struct task_struct *task,
						 __u64 now_ns)
{
	struct time_account *account = account_of(thread);
	__u32 count = switch_count(task);
	__u64 unusual, wait_ns = now_ns - thread->since_ns;

	if (!account)
		return false;
	unusual = (thread->state ^ THREAD_WAITING) | (thread->arrivals ^ count) |
		  (account->activity ^ ACTIVITY_WAITING) | (account->since_ns ^ thread->since_ns) |
		  ends_long_spell(account, now_ns);
	HIDE_VALUE(unusual);
	if (unusual)
		return false;
	if (!thread->is_outside) {
		rows_on_arrival(thread, task, now_ns, true);
		sample_wait(thread, task, wait_ns, now_ns);
	}
	if (requests_config.is_on)
		absence_end(thread, account, task, throttled_in_wait(account, task), now_ns);
	account_turn(account, ACTIVITY_WAITING, wait_ns, ACTIVITY_RUNNING, now_ns);
	if (config.name_waker)
		clear_waking(thread);
	thread->arrivals = count + 1;
	thread->state = THREAD_RUNNING;
	thread->since_ns = now_ns;
	return true;
}

/*
 * The slow path, out of line. Those of hot_path.bpf.h also find the entry, and with that the calls
 * would need more stack than Linux 6.1 allows.
 */

static __noinline void slow_causes_wakeup(struct thread *thread, struct task_struct *task,
					  __u64 now_ns)
{
	wake(thread, task, now_ns);
}

static __noinline void slow_causes_switch_out(void *ctx, struct thread *thread,
					      struct task_struct *task, bool preempted,
					      __u64 now_ns)
{
	switch_out(ctx, thread, task, preempted, now_ns);
}

static __noinline void slow_causes_switch_in(struct thread *thread, struct task_struct *task,
					     __u64 now_ns)
{
	switch_in(thread, task, now_ns);
}
