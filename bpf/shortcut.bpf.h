/*
 * The usual wakeup and switch when rows are the only sink, in a straight line. Between two switches
 * the kernel pushes our code out of the CPU's nearest caches, so each jump and each look at a
 * setting costs more than the work. Whatever is unusual goes the whole way, through states.bpf.h.
 */
#pragma once

#include "states.bpf.h"

static __noinline void wake_the_whole_way(struct thread *home, struct task_struct *task,
					  __u64 now_ns)
{
	struct thread *thread = thread_from(home, task, false);

	if (thread)
		wake(thread, task, now_ns);
}

static __noinline void depart_the_whole_way(struct thread *home, struct task_struct *task,
					    bool preempted, __u64 now_ns)
{
	struct thread *thread = thread_from(home, task, false);

	if (thread)
		depart(thread, task, preempted, now_ns);
}

static __noinline void arrive_the_whole_way(struct thread *home, struct task_struct *task,
					    struct task_struct *prev, __u64 now_ns)
{
	struct thread *thread = thread_from(home, task, true);

	if (thread)
		arrive(thread, task, prev, now_ns);
}

static __always_inline void shortcut_wake(struct thread *home, struct task_struct *task,
					  __u64 now_ns)
{
	/* The arrival needs the name. After a long sleep, its miss overlaps with the entry's. */
	(void)READ_ONCE(task->comm[0]);
	if (home->state != THREAD_ASLEEP || !is_entry_of(home, task)) {
		wake_the_whole_way(home, task, now_ns);
		return;
	}
	home->state = THREAD_WAITING;
	home->kind = WAIT_WOKEN;
	home->since_ns = now_ns;
}

/* Here and below, each test is a word that is 0 in the usual case, so one jump serves for all. */
static __always_inline void shortcut_depart(struct thread *home, struct task_struct *task,
					    __u64 preempted, __u64 now_ns)
{
	__u64 state = task->__state, run = home->run;
	__u64 unusual = (home->arrivals ^ departures(task)) | (state & TASK_DEAD) |
			(~run & RUN_CLOCK_RUNNING);
	__u64 sleeps = (-state & (preempted - 1)) >> 63;

	HIDE_VALUE(unusual);
	HIDE_VALUE(sleeps);
	if (unusual || !is_entry_of(home, task)) {
		depart_the_whole_way(home, task, preempted, now_ns);
		return;
	}
	WRITE_ONCE(home->run, run_clock_stopped(run, now_ns));
	home->state = THREAD_WAITING - sleeps * (THREAD_WAITING - THREAD_ASLEEP);
	home->kind = WAIT_PREEMPTED;
	home->since_ns = now_ns;
}

/* `misfit` is not 0 if the thread's key has changed. */
static __always_inline void shortcut_arrive(struct thread *home, struct task_struct *task,
					    struct task_struct *prev, __u64 now_ns, __u64 misfit)
{
	__u32 count = departures(task), recent = home->recent_count;
	__u64 wait_ns = now_ns - home->since_ns;
	__u64 unusual = (home->state ^ THREAD_WAITING) | (home->arrivals ^ count) |
			((__u64)home->row - 1) >> 63 | recent / RECENT_WAITS | wait_ns >> 32 |
			misfit;

	HIDE_VALUE(unusual);
	if (unusual || !is_entry_of(home, task)) {
		arrive_the_whole_way(home, task, prev, now_ns);
		return;
	}
	home->recent_ns[recent % RECENT_WAITS] = wait_ns;
	store_release(home->recent_count, recent + 1);
	WRITE_ONCE(home->run, run_clock_started(home->run, now_ns));
	home->arrivals = count + 1;
	home->state = THREAD_RUNNING;
	home->since_ns = now_ns;
}
