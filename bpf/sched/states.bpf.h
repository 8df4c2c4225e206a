/*
 * A thread is asleep, waiting or running. Each change goes to the sinks that `config` turns on, and
 * the verifier removes the code of the others.
 */
#pragma once

#include "waking.bpf.h"

/* We saw neither end of `missed` waits, nor when the thread's last run ended. */
static __noinline void count_missed(struct thread *thread, __u32 missed)
{
	rows_on_departure(thread, thread->since_ns);
	if (thread->state != THREAD_UNSEEN && is_selected(thread))
		count_lost(0, missed);
}

static __always_inline void begin_wait(struct thread *thread, enum wait_kind kind, __u64 now_ns)
{
	thread->state = THREAD_WAITING;
	thread->kind = kind;
	thread->since_ns = now_ns;
	if (config.name_waker && kind == WAIT_PREEMPTED)
		thread->waker = (struct waker){ .type = WAKER_NONE };
}

/* Should the next sched_waking not reach us, this one must not stand in for it. */
static __always_inline void clear_waking(struct thread *thread)
{
	if (config.stamp_waking)
		thread->waking_ns = 0;
	if (config.name_waker)
		thread->waker = (struct waker){ .type = WAKER_NONE };
	stack_slot_release(thread, STACK_OF_WAKER);
}

static __always_inline void wake(struct thread *thread, struct task_struct *task, __u64 now_ns)
{
	if (unlikely(thread->state == THREAD_UNSEEN) && !task_is_on_cpu(task)) {
		thread->state = THREAD_ASLEEP;
		thread->arrivals = switch_count(task);
	}
	/* It never left its CPU, or it was preempted on its way to sleep and is waiting already. */
	if (thread->state != THREAD_ASLEEP) {
		if (thread->state == THREAD_RUNNING)
			clear_waking(thread);
		return;
	}
	/* sched_waking can come while the thread is still on its way off the CPU. */
	if (config.stamp_waking && thread->waking_ns && thread->waking_ns < thread->since_ns)
		thread->waking_ns = thread->since_ns;
	begin_wait(thread, WAIT_WOKEN, now_ns);
	if (config.to_causes)
		causes_on_wakeup(thread, task, now_ns);
	if (config.to_roles)
		roles_on_runnable(thread, task, true);
}

/* `ctx` is needed only for the causes' stacks. */
static __always_inline void switch_out(void *ctx, struct thread *thread, struct task_struct *task,
				       bool preempted, __u64 now_ns)
{
	__u32 count = switch_count(task);
	/* Not sched_switch's prev_state, which is stale when a signal has cancelled the sleep. */
	__u32 state = task->__state;
	__u32 missed = count - thread->arrivals;
	bool runnable = preempted || state == TASK_RUNNING;

	if (unlikely(missed)) {
		if (thread->state == THREAD_UNSEEN && is_selected(thread))
			rows_on_first_departure(thread, task, now_ns);
		count_missed(thread, missed);
		thread->arrivals = count;
	}
	rows_on_departure(thread, now_ns);
	if (runnable) {
		begin_wait(thread, WAIT_PREEMPTED, now_ns + task_yielded_ns(task));
	} else {
		thread->state = THREAD_ASLEEP;
		thread->since_ns = now_ns;
	}
	if (config.to_causes) {
		causes_on_switch_out(ctx, thread, task, missed, now_ns);
		note_client_leaving(thread, now_ns);
	}
	if (config.to_roles)
		roles_on_runnable(thread, task, runnable);
	if (unlikely(state == TASK_DEAD))
		remove_thread(task->pid);
}

static __always_inline void switch_in(struct thread *thread, struct task_struct *task, __u64 now_ns)
{
	__u32 count = switch_count(task);
	bool whole = thread->state == THREAD_WAITING && count == thread->arrivals;

	if (unlikely(!whole)) {
		count_missed(thread, count - thread->arrivals);
		count_lost(0, is_selected(thread));
	}
	if (select_this_cpu() && is_selected(thread)) {
		bool wanted = config.kinds == ALL_KINDS || config.kinds & KIND_BIT(thread->kind);

		rows_on_arrival(thread, task, now_ns, whole && wanted);
		if (config.to_roles && whole)
			roles_on_wait(thread, task, now_ns);
	}
	if (config.to_causes)
		causes_on_switch_in(thread, task, whole, now_ns);
	clear_waking(thread);
	thread->arrivals = count + 1;
	thread->state = THREAD_RUNNING;
	thread->since_ns = now_ns;
}

/* A new entry, of a running thread whose time so far is in another. */
static __always_inline void start_running(struct thread *thread, struct task_struct *task,
					  __u64 now_ns)
{
	struct time_account *account = config.to_causes ? account_of(thread) : NULL;

	if (account) {
		account->activity = ACTIVITY_RUNNING;
		account->is_elsewhere = task_is_elsewhere(task);
	}
	if (select_this_cpu() && is_selected(thread))
		rows_on_arrival(thread, task, now_ns, false);
	thread->arrivals = switch_count(task) + 1;
	thread->state = THREAD_RUNNING;
	thread->since_ns = now_ns;
}
