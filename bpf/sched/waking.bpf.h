/* What sched_waking learns in the waker's context: who it is, and why a block ends. */
#pragma once

#include "entries.bpf.h"

static __always_inline void note_waker(void *ctx, struct thread *thread, struct task_struct *task)
{
	struct task_struct *current;
	struct thread *waker;
	bool by_interrupt;

	if ((!config.name_waker && !config.to_roles) || !is_selected(thread))
		return;
	current = bpf_get_current_task_btf();
	by_interrupt = in_interrupt(current, &config.preempt_count);
	stack_slot_fill(ctx, thread, STACK_OF_WAKER, !by_interrupt);
	if (by_interrupt) {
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
	selected = task_is_selected(task);
	send_block(thread->index, waker->index, selected);
	if (selected)
		send_block_stacks(ctx, thread, block);
}

static __always_inline void note_reply(const struct wake_context *context,
				       const struct task_struct *current)
{
	struct thread *waker;
	struct time_account *account;

	if (context->call != CLASS_SEND && !(context->call == CLASS_WRITE && context->by_packet))
		return;
	waker = thread_find(current);
	account = waker ? account_of(waker) : NULL;
	if (account)
		account->has_replied = true;
}

/*
 * The account is written without the run queue's lock here, but only while it shows the thread as
 * blocked. Its next writer is then this same wakeup, in sched_wakeup.
 */
static __always_inline void note_block_end(void *ctx, struct thread *thread,
					   struct task_struct *task)
{
	struct time_account *account = accounts_config.with_blocks ? account_of(thread) : NULL;
	struct task_struct *current = bpf_get_current_task_btf();
	struct wake_context context;
	bool is_long = false;

	if (!account)
		return;
	if (unlikely(account->activity == ACTIVITY_UNKNOWN) && task_is_asleep(task)) {
		account->activity = block_kind(task);
		account->is_serving = false;
	}
	if (account->activity < FIRST_BLOCKED || account->activity >= ACTIVITIES)
		return;
	context = wake_context_of(current);
	note_reply(&context, current);
	/* A tick is at most 10 ms. Counting them spares most wakeups a read of the clock. */
	if (unlikely((__u16)bpf_jiffies64() != account->blocked_tick)) {
		__u64 now_ns = bpf_ktime_get_ns();

		is_long = now_ns >= account->since_ns + LONG_BLOCK_NS;
		if (is_long)
			end_long_block(ctx, thread, task, &context, now_ns);
	}
	if (context.by_timer || account->activity == ACTIVITY_POLL) {
		account->paced_at = account->since_ns >> CHECKPOINT_SHIFT;
		account->paced_count++;
	} else if (is_long) {
		account->paced_count = 0;
	}
	if (context.by_packet || context.call == CLASS_SEND || context.call == CLASS_WRITE)
		account->is_serving |= account->activity == ACTIVITY_POLL;
	else if (is_long && context.by_thread)
		account->is_serving = false;
	/* A poll or a wait for a lock that only timed out was a sleep. */
	if (context.by_timer && account->activity <= ACTIVITY_LOCK)
		account->activity = ACTIVITY_TIMER;
}
