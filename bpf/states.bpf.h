/*
 * A thread is asleep, waiting or running. Each wait that ends goes to the sinks that `config` turns
 * on, and the verifier removes the code of the others.
 */
#pragma once

#include "admit.bpf.h"

/* How often the kernel has switched the task out. It counts before it calls sched_switch. */
static __always_inline __u32 departures(const struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* We saw neither end of `missed` waits, nor when the thread's last run ended. */
static __noinline void count_missed(struct thread *thread, __u32 missed)
{
	rows_on_departure(thread, thread->since_ns);
	if (thread->state != THREAD_UNSEEN)
		count_lost(0, missed);
}

static __always_inline void begin_wait(struct thread *thread, const struct task_struct *task,
				       enum wait_kind kind, __u64 now_ns)
{
	thread->state = THREAD_WAITING;
	thread->kind = kind;
	thread->since_ns = now_ns;
	if (config.name_waker && kind == WAIT_PREEMPTED)
		thread->waker = (struct waker){ .type = WAKER_NONE };
	if (config.to_causes)
		causes_on_wait_start(thread, task);
}

static __always_inline void note_waker(struct thread *thread, struct task_struct *task)
{
	struct task_struct *current;
	struct thread *waker;

	if (!config.name_waker && !config.to_roles)
		return;
	current = bpf_get_current_task_btf();
	if (in_interrupt(current, &config.preempt_count)) {
		if (config.name_waker)
			thread->waker = (struct waker){ .type = WAKER_INTERRUPT };
		return;
	}
	if (config.name_waker) {
		copy_name(thread->waker.comm, current->comm);
		thread->waker.pid = task_pid(current);
		thread->waker.type = WAKER_TASK;
	}
	if (config.to_roles && current != task) {
		waker = array_lookup(&threads, thread_search(current->pid));
		if (waker)
			roles_on_waking(waker);
	}
}

/* Should the next sched_waking not reach us, this one must not stand in for it. */
static __always_inline void forget_waking(struct thread *thread)
{
	if (config.stamp_waking)
		thread->waking_ns = 0;
	if (config.name_waker)
		thread->waker = (struct waker){ .type = WAKER_NONE };
	causes_drop_stack(thread);
}

static __always_inline void wake(struct thread *thread, struct task_struct *task, __u64 now_ns)
{
	if (unlikely(thread->state == THREAD_UNSEEN) && !task_is_on_cpu(task)) {
		thread->state = THREAD_ASLEEP;
		thread->arrivals = departures(task);
	}
	/* It never left its CPU, or it was preempted on its way to sleep and is waiting already. */
	if (thread->state != THREAD_ASLEEP) {
		if (thread->state == THREAD_RUNNING)
			forget_waking(thread);
		return;
	}
	/* sched_waking can come while the thread is still on its way off the CPU. */
	if (config.stamp_waking && thread->waking_ns && thread->waking_ns < thread->since_ns)
		thread->waking_ns = thread->since_ns;
	begin_wait(thread, task, WAIT_WOKEN, now_ns);
	if (config.to_roles)
		roles_on_runnable(thread, task, true);
}

static __always_inline void depart(struct thread *thread, struct task_struct *task, bool preempted,
				   __u64 now_ns)
{
	__u32 count = departures(task);
	/* Not sched_switch's prev_state, which is stale when a signal has cancelled the sleep. */
	__u32 state = task->__state;
	bool runnable = preempted || state == TASK_RUNNING;

	if (unlikely(count != thread->arrivals)) {
		if (thread->state == THREAD_UNSEEN)
			rows_on_first_departure(thread, task, now_ns);
		count_missed(thread, count - thread->arrivals);
		thread->arrivals = count;
	}
	rows_on_departure(thread, now_ns);
	if (runnable) {
		begin_wait(thread, task, WAIT_PREEMPTED, now_ns);
	} else {
		thread->state = THREAD_ASLEEP;
		thread->since_ns = now_ns;
	}
	if (config.to_roles)
		roles_on_runnable(thread, task, runnable);
	if (unlikely(state == TASK_DEAD))
		forget_thread(task->pid);
}

static __always_inline void arrive(struct thread *thread, struct task_struct *task,
				   struct task_struct *prev, __u64 now_ns)
{
	__u32 count = departures(task);
	bool whole = thread->state == THREAD_WAITING && count == thread->arrivals;

	if (unlikely(!whole)) {
		count_missed(thread, count - thread->arrivals);
		count_lost(0, 1);
	}
	if (select_this_cpu()) {
		bool wanted = config.kinds == ALL_KINDS || config.kinds & KIND_BIT(thread->kind);

		rows_on_arrival(thread, task, now_ns, whole && wanted);
		if (config.to_roles && whole)
			roles_on_wait(thread, task, now_ns);
		if (config.to_causes && whole)
			causes_on_wait(thread, task, prev, now_ns);
	}
	forget_waking(thread);
	thread->arrivals = count + 1;
	thread->state = THREAD_RUNNING;
	thread->since_ns = now_ns;
}
