/*
 * The usual wakeup and switch when rows are the only sink, in a straight line. Between two switches
 * the kernel pushes our code out of the CPU's nearest caches, so each jump and each look at a
 * setting costs more than the work. Whatever is unusual takes the slow path, through states.bpf.h.
 */
#pragma once

#include "states.bpf.h"

static __noinline void slow_path_wakeup(struct thread *slot, struct task_struct *task, __u64 now_ns)
{
	struct thread *thread = thread_from(slot, task, false);

	if (thread)
		wake(thread, task, now_ns);
}

static __noinline void slow_path_switch_out(struct thread *slot, struct task_struct *task,
					    bool preempted, __u64 now_ns)
{
	struct thread *thread = thread_from(slot, task, false);

	if (thread)
		switch_out(NULL, thread, task, preempted, now_ns);
}

static __noinline void slow_path_switch_in(struct thread *slot, struct task_struct *task,
					   __u64 now_ns)
{
	struct thread *thread = thread_from(slot, task, true);

	if (thread)
		switch_in(thread, task, now_ns);
}

static __always_inline void hot_path_wakeup(struct thread *slot, struct task_struct *task,
					    __u64 now_ns)
{
	/* The switch-in needs the name. After a long sleep, its miss overlaps with the entry's. */
	(void)READ_ONCE(task->comm[0]);
	if (slot->state != THREAD_ASLEEP || !is_entry_of(slot, task)) {
		slow_path_wakeup(slot, task, now_ns);
		return;
	}
	slot->state = THREAD_WAITING;
	slot->kind = WAIT_WOKEN;
	slot->since_ns = now_ns;
}

/* Here and below, each test is a word that is 0 in the usual case, so one jump serves for all. */
static __always_inline void hot_path_switch_out(struct thread *slot, struct task_struct *task,
						__u64 preempted, __u64 now_ns)
{
	__u64 state = task->__state, run = slot->run;
	__u64 unusual = (slot->arrivals ^ switch_count(task)) | (state & TASK_DEAD) |
			(~run & RUN_CLOCK_RUNNING) | (__u32)task->prio >> 31;
	__u64 sleeps = (-state & (preempted - 1)) >> 63;

	HIDE_VALUE(unusual);
	HIDE_VALUE(sleeps);
	if (unusual || !is_entry_of(slot, task)) {
		slow_path_switch_out(slot, task, preempted, now_ns);
		return;
	}
	WRITE_ONCE(slot->run, run_clock_stopped(run, now_ns));
	slot->state = THREAD_WAITING - sleeps * (THREAD_WAITING - THREAD_ASLEEP);
	slot->kind = WAIT_PREEMPTED;
	slot->since_ns = now_ns;
}

/* `misfit` is not 0 if the thread's key has changed. */
static __always_inline void hot_path_switch_in(struct thread *slot, struct task_struct *task,
					       __u64 now_ns, __u64 misfit)
{
	__u32 count = switch_count(task), recent = slot->recent_count;
	__u64 wait_ns = now_ns - slot->since_ns;
	__u64 unusual = (slot->state ^ THREAD_WAITING) | (slot->arrivals ^ count) |
			((__u64)slot->row - 1) >> 63 | recent / RECENT_WAITS | wait_ns >> 32 |
			misfit;

	HIDE_VALUE(unusual);
	if (unusual || !is_entry_of(slot, task)) {
		slow_path_switch_in(slot, task, now_ns);
		return;
	}
	slot->recent_ns[recent % RECENT_WAITS] = wait_ns;
	store_release(slot->recent_count, recent + 1);
	WRITE_ONCE(slot->run, run_clock_started(slot->run, now_ns));
	slot->arrivals = count + 1;
	slot->state = THREAD_RUNNING;
	slot->since_ns = now_ns;
}
