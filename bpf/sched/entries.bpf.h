/* From a task to its entry: threads are inserted when first seen, and removed when they go. */
#pragma once

#include "causes.bpf.h"
#include "roles.bpf.h"
#include "rows.bpf.h"

static __always_inline void leave_selection(struct thread *thread)
{
	if (config.to_roles)
		roles_on_forget(thread);
	if (run_clock_is_running(thread->run))
		rows_on_departure(thread, bpf_ktime_get_ns());
	rows_retire(thread);
	if (config.to_causes)
		causes_on_leave(thread);
}

/* Drops the entry of a thread that has died or left the selection. */
__noinline int remove_thread(__u32 kernel_tid)
{
	struct thread *thread = array_lookup(&threads, thread_search(kernel_tid));

	/* A dead thread's entry can be found from two CPUs, once its tid is in use again. */
	if (!thread || !__sync_lock_test_and_set(&thread->task, 0))
		return 0;
	if (is_selected(thread))
		leave_selection(thread);
	thread_free_slot(thread, kernel_tid);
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

static __noinline bool task_is_selected(struct task_struct *task)
{
	return !config.is_narrow ||
	       (!select_rejects_at_once(task) && select_by_state(task) && select_by_identity(task));
}

static __noinline int insert_thread(struct task_struct *task)
{
	int index = thread_search(task->pid);
	struct thread *thread = array_lookup(&threads, index);

	if (is_entry_of(thread, task))
		return index;
	/* Left by a thread whose death was not seen, or that traded tids in an exec. */
	if (thread)
		remove_thread(task->pid);
	if (!tracks_outsiders() && !select_by_identity(task))
		return NOT_SELECTED;
	index = thread_claim(task->pid);
	thread = array_lookup(&threads, index);
	if (!thread)
		return !tracks_outsiders() || task_is_selected(task) ? TABLE_FULL : NOT_SELECTED;
	thread->task = (__u64)task;
	thread->pid = task_pid(task);
	thread->tid = task_tid(task);
	thread->is_outside = tracks_outsiders();
	if (config.to_roles)
		roles_on_admit(thread);
	if (config.to_causes)
		account_open(thread, task);
	if (config.to_causes && !tracks_outsiders())
		account_announce(index, RECORD_JOINED, 0);
	return index;
}

/* Global, so that the verifier checks it once. */
__noinline int change_sides(struct thread *thread)
{
	struct identity *who;

	if (!tracks_outsiders() || !thread)
		return 0;
	if (!thread->is_outside)
		leave_selection(thread);
	thread->is_outside = !thread->is_outside;
	who = array_lookup(&identities, thread->index);
	if (who)
		who->is_selected = !thread->is_outside;
	if (!thread->is_outside)
		account_announce(thread->index, RECORD_JOINED, 0);
	return 0;
}

/* Only where outsiders have entries. What select_by_identity() has accepted stays accepted. */
static __always_inline void update_side(struct thread *thread, struct task_struct *task)
{
	if (likely(thread->is_outside ? select_rejects_at_once(task) || !task_is_selected(task)
				      : select_by_state(task)))
		return;
	if (thread->is_outside)
		identity_refresh(thread, task);
	change_sides(thread);
}

/*
 * The primary slot of a thread that may need an entry, or NULL. It is not read yet, so a miss of
 * the cache can wait until the clock has been read, and overlap with the kernel's work.
 */
static __always_inline struct thread *primary_slot(struct task_struct *task)
{
	bool filters = config.is_narrow && !config.to_causes;
	__u32 kernel_tid = task->pid;
	struct thread *slot;

	if (!kernel_tid || (filters && select_rejects_at_once(task)))
		return NULL;
	slot = array_lookup(&threads, thread_index(kernel_tid, 0));
	if (!slot || !filters || select_by_state(task))
		return slot;
	if (unlikely(slot->kernel_tid == kernel_tid || slot->displaced))
		remove_thread(kernel_tid);
	return NULL;
}

/* The thread's entry, or NULL. A wait that `ends` with no room for one is dropped. */
static __always_inline struct thread *thread_from(struct thread *slot, struct task_struct *task,
						  bool ends)
{
	if (slot && unlikely(!is_entry_of(slot, task))) {
		int index = insert_thread(task);

		if (ends && index == TABLE_FULL)
			count_lost(1, 0);
		slot = array_lookup(&threads, index);
	}
	if (tracks_outsiders() && slot)
		update_side(slot, task);
	return slot;
}

static __always_inline struct thread *thread_of(struct task_struct *task, bool ends)
{
	return thread_from(primary_slot(task), task, ends);
}

/* The thread's entry if it has one. It changes nothing, so it needs no lock. */
static __always_inline struct thread *thread_find(const struct task_struct *task)
{
	struct thread *thread = array_lookup(&threads, thread_index(task->pid, 0));

	if (likely(is_entry_of(thread, task)))
		return thread;
	thread = array_lookup(&threads, thread_search(task->pid));
	return is_entry_of(thread, task) ? thread : NULL;
}

/* The thread may be in a switch on another CPU, so it gets an entry only if fast asleep. */
static __always_inline struct thread *thread_being_woken(struct task_struct *task)
{
	struct thread *thread;

	if (!config.to_causes && select_rejects_at_once(task))
		return NULL;
	thread = thread_find(task);
	return likely(thread) || !task_is_asleep(task) ? thread : thread_of(task, false);
}
