/* What sched_waking learns in the waker's context: who it is, and why a block ends. */
#pragma once

#include "late_replies.bpf.h"

static __always_inline void note_waker(void *ctx, struct thread *thread, struct task_struct *task,
				       bool by_interrupt)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct thread *waker;

	if ((!config.name_waker && !config.to_roles) || !is_selected(thread))
		return;
	stack_slot_fill(ctx, thread, STACK_OF_WAKER, !by_interrupt);
	if (by_interrupt) {
		if (config.name_waker)
			thread->waker = (struct waker){ .type = WAKER_INTERRUPT };
		return;
	}
	if (config.name_waker && likely(!(dead_fields & FIELD_CONTEXT))) {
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

static __always_inline void end_long_block(void *ctx, struct thread *thread,
					   struct task_struct *task,
					   const struct wake_context *context, __u64 now_ns)
{
	struct long_block *block = note_long_block(thread, task, context, now_ns);
	struct task_struct *current = bpf_get_current_task_btf();
	struct time_account *account;
	struct thread *waker;
	bool selected;

	/* A kernel thread sleeps until it is given work, and is no link of a chain. */
	if (!block || task->flags & PF_KTHREAD)
		return;
	/* It has no entry yet if it has been running since the attach. */
	waker = array_lookup(&threads, insert_thread(current));
	account = waker ? account_of(waker) : NULL;
	if (!account)
		return;
	if (account->activity != ACTIVITY_RUNNING)
		account_catch_up(account, waker, ACTIVITY_RUNNING, task_running_ns(current),
				 now_ns);
	identity_refresh(waker, current);
	block->waker_tid = waker->kernel_tid;
	if (requests_config.is_on && block->reason == WOKEN_BY_REPLY)
		note_reply_to(block, thread, account);
	selected = task_is_selected(task);
	send_block(thread->index, waker->index, selected);
	if (selected)
		send_block_stacks(ctx, thread, block);
}

static __always_inline void note_reply(const struct wake_context *context,
				       const struct thread *waker)
{
	struct time_account *account;

	if (!waker || (context->call != CLASS_SEND && context->call != CLASS_WRITE))
		return;
	account = account_of(waker);
	if (!account)
		return;
	account->has_replied |= context->call == CLASS_SEND || context->by_packet;
	if (requests_config.is_on && !context->by_packet)
		note_send(account);
}

/* Asynchronous I/O is awaited in the same calls as sockets are. It shows by how the wait ends. */
static __noinline bool ends_wait_for_disk(const struct thread *thread,
					  const struct time_account *account,
					  struct task_struct *task)
{
	const struct timeline *timeline = array_lookup(&timelines, thread->index);

	return timeline && task_call(task) == CLASS_AWAIT &&
	       timeline->io_ns + LONGEST_STRETCH_NS > account->since_ns;
}

static __always_inline void recast_as_disk(const struct thread *thread,
					   struct time_account *account)
{
	struct absence *absence = absence_of(thread);

	account->activity = ACTIVITY_DISK;
	if (absence)
		absence->activity = ACTIVITY_DISK;
}

static __noinline bool recast_as_kernel_lock(const struct thread *thread,
					     struct time_account *account, struct task_struct *task)
{
	struct absence *absence = absence_of(thread);

	if (account->awaits_kernel_lock ||
	    bpf_get_current_task_btf()->flags & (PF_KTHREAD | PF_EXITING) ||
	    !may_be_kernel_lock(task))
		return false;
	account->activity = ACTIVITY_LOCK;
	account->awaits_kernel_lock = true;
	if (absence) {
		absence->activity = ACTIVITY_LOCK;
		absence_describe_late(absence, thread, account, task);
	}
	return true;
}

/* The thread's first event is this wakeup, so its block began before the attach. */
static __noinline void note_unseen_block(const struct thread *thread, struct time_account *account,
					 struct task_struct *task)
{
	struct absence *absence;

	if (!task_is_asleep(task))
		return;
	account->activity = block_kind(task);
	account->is_serving = false;
	absence = absence_begin(thread, account, account->since_ns);
	if (absence)
		absence_describe_late(absence, thread, account, task);
}

/*
 * The account is written without the run queue's lock here, but only while it shows the thread as
 * blocked. Its next writer is then this same wakeup, in sched_wakeup.
 */
static __always_inline void note_block_end(void *ctx, struct thread *thread,
					   struct task_struct *task, const struct cpu_log *log,
					   bool by_interrupt)
{
	struct time_account *account = accounts_config.for_findings ? account_of(thread) : NULL;
	struct task_struct *current = bpf_get_current_task_btf();
	bool is_long = false, was_recast = false, names_waker;
	const struct thread *waker = NULL;
	struct wake_context context;
	enum wake_source source;
	struct absence *absence;

	if (!account)
		return;
	if (unlikely(account->activity == ACTIVITY_UNKNOWN))
		note_unseen_block(thread, account, task);
	context = wake_context_of(log, current, by_interrupt);
	source = wake_source_of(&context, current);
	/* A kernel thread works for others, unless it hands a lock over. */
	names_waker = context.by_thread &&
		      (account->awaits_kernel_lock || !(current->flags & PF_KTHREAD));
	if (names_waker)
		waker = thread_find(current);
	absence = absence_of(thread);
	if (absence)
		absence_note_waker(absence, source, names_waker ? current : NULL, index_of(waker));
	if (account->activity < FIRST_BLOCKED || account->activity >= ACTIVITIES)
		return;
	if (source == WAKE_BY_DISK && account->activity == ACTIVITY_POLL &&
	    ends_wait_for_disk(thread, account, task))
		recast_as_disk(thread, account);
	if (unlikely(account->activity == ACTIVITY_OTHER) && context.by_thread &&
	    !context.by_packet)
		was_recast = recast_as_kernel_lock(thread, account, task);
	note_reply(&context, waker);
	/* A tick is at most 10 ms. Counting them spares most wakeups a read of the clock. */
	if (unlikely((__u16)bpf_jiffies64() != account->blocked_tick ||
		     account->awaits_kernel_lock)) {
		__u64 now_ns = bpf_ktime_get_ns();

		is_long = now_ns >=
			  account->since_ns +
				  (account->awaits_kernel_lock ? LONG_WAIT_NS : LONG_BLOCK_NS);
		if (is_long)
			end_long_block(ctx, thread, task, &context, now_ns);
	}
	if (was_recast)
		account->awaits_kernel_lock = false;
	if (context.by_packet || context.call == CLASS_SEND || context.call == CLASS_WRITE)
		account->is_serving |= account->activity == ACTIVITY_POLL;
	else if (is_long && context.by_thread)
		account->is_serving = false;
	/* A poll or a wait for a lock that only timed out was a sleep. */
	if (context.by_timer && account->activity <= ACTIVITY_LOCK)
		account->activity = ACTIVITY_TIMER;
}

static __always_inline void note_birth(const struct thread *thread)
{
	struct task_struct *parent = bpf_get_current_task_btf();
	struct absence *absence = absence_of(thread);

	if (!absence)
		return;
	*absence = (struct absence){ .left_ns = bpf_ktime_get_ns(),
				     .kernel_tid = thread->kernel_tid,
				     .activity = ACTIVITY_OTHER };
	absence_note_waker(absence, WAKE_BY_SPAWN, parent, index_of(thread_find(parent)));
}
