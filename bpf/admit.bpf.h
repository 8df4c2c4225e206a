/* From a task to its entry: threads are admitted when first seen, and forgotten when they go. */
#pragma once

#include "causes.bpf.h"
#include "roles.bpf.h"
#include "rows.bpf.h"

/* Drops the entry of a thread that has died or left the selection. */
__noinline int forget_thread(__u32 kernel_tid)
{
	struct thread *thread = array_lookup(&threads, thread_search(kernel_tid));

	/* A dead thread's entry can be found from two CPUs, once its tid is in use again. */
	if (!thread || !__sync_lock_test_and_set(&thread->task, 0))
		return 0;
	if (config.to_roles)
		roles_on_forget(thread);
	if (run_clock_is_running(thread->run))
		rows_on_departure(thread, bpf_ktime_get_ns());
	rows_retire(thread);
	causes_drop_stack(thread);
	thread_vacate(thread, kernel_tid);
	return 0;
}

enum {
	TABLE_FULL = -1,
	NOT_SELECTED = -2,
};

static __always_inline bool is_entry_of(const struct thread *thread, const struct task_struct *task)
{
	return thread && thread->task == (__u64)task;
}

static __noinline int admit_thread(struct task_struct *task)
{
	int index = thread_search(task->pid);
	struct thread *thread = array_lookup(&threads, index);

	if (is_entry_of(thread, task))
		return index;
	/* Left by a thread whose death was not seen, or that traded tids in an exec. */
	if (thread)
		forget_thread(task->pid);
	if (!select_by_identity(task))
		return NOT_SELECTED;
	index = thread_claim(task->pid);
	thread = array_lookup(&threads, index);
	if (thread) {
		thread->task = (__u64)task;
		thread->pid = task_pid(task);
		thread->tid = task_tid(task);
		if (config.to_roles)
			roles_on_admit(thread);
	}
	return index;
}

/*
 * The first choice of entry for a thread that may be selected, or NULL. It is not read yet, so a
 * miss of the cache can wait until the clock has been read, and overlap with the kernel's work.
 */
static __always_inline struct thread *home_of(struct task_struct *task)
{
	__u32 kernel_tid = task->pid;
	struct thread *home;

	if (!kernel_tid || (config.is_narrow && select_rejects_at_once(task)))
		return NULL;
	home = array_lookup(&threads, thread_index(kernel_tid, 0));
	if (!home || !config.is_narrow || select_by_state(task))
		return home;
	if (unlikely(home->kernel_tid == kernel_tid || home->displaced))
		forget_thread(kernel_tid);
	return NULL;
}

/* The entry of a selected thread, or NULL. A wait that `ends` with no room for one is dropped. */
static __always_inline struct thread *thread_from(struct thread *home, struct task_struct *task,
						  bool ends)
{
	int index;

	if (!home || likely(is_entry_of(home, task)))
		return home;
	index = admit_thread(task);
	if (ends && index == TABLE_FULL)
		count_lost(1, 0);
	return array_lookup(&threads, index);
}

static __always_inline struct thread *thread_of(struct task_struct *task, bool ends)
{
	return thread_from(home_of(task), task, ends);
}

/*
 * The thread may be in a switch on another CPU just now, so its entry is made or dropped here only
 * if it is fast asleep.
 */
static __always_inline struct thread *thread_being_woken(struct task_struct *task)
{
	struct thread *thread;

	if (select_rejects_at_once(task))
		return NULL;
	thread = array_lookup(&threads, thread_index(task->pid, 0));
	if (likely(is_entry_of(thread, task)))
		return thread;
	if (task_is_asleep(task))
		return thread_of(task, false);
	thread = array_lookup(&threads, thread_search(task->pid));
	return is_entry_of(thread, task) ? thread : NULL;
}
