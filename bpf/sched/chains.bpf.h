/*
 * Reports a long block as it ends, with what its waker did meanwhile. That comes from a few
 * checkpoints, so it costs the same however long the block was.
 */
#pragma once

#include "absences.bpf.h"

/* A counter's growth from `from_ns`, or from the oldest checkpoint, to the newest. */
__noinline __u32 timeline_spent(__u32 index, __u64 counter, __u32 steps, __u64 from_ns)
{
	struct timeline *timeline = array_lookup(&timelines, index);
	const struct checkpoint *older, *newer;
	__u64 length, inside;

	if (!accounts_config.for_findings || !timeline || counter > PART_THROTTLED)
		return 0;
	older = checkpoint_back(timeline, steps);
	newer = checkpoint_back(timeline, steps - 1);
	length = (elapsed(older->time_ns, newer->time_ns) >> CHECKPOINT_SHIFT) + 1;
	inside = (elapsed(from_ns, newer->time_ns) >> CHECKPOINT_SHIFT) + 1;
	return checkpoint_back(timeline, 0)->spent[counter] - newer->spent[counter] +
	       (__u32)(newer->spent[counter] - older->spent[counter]) *
		       (inside < length ? inside : length) / length;
}

/*
 * Brings the running thread's timeline up to now. Returns how many checkpoints back `from_ns` lies.
 * Global, to be verified once.
 */
__noinline __u32 timeline_reach(__u32 index, __u64 from_ns, __u64 now_ns)
{
	struct timeline *timeline = array_lookup(&timelines, index);
	struct time_account *account = array_lookup(&accounts, index);
	__u32 reach = 1;

	barrier_var(timeline);
	if (!accounts_config.for_findings || !timeline)
		return reach;
	barrier_var(account);
	if (!account)
		return reach;
	/* A thread that wakes many others at once must not push its own past out. */
	if (now_ns - account->checkpoint_ns >= LONG_WAIT_NS || timeline->checkpoint_count < 2) {
		account_add_to_timeline(index, ACTIVITY_RUNNING, now_ns, 0);
		if (account->checkpoint_ns != now_ns)
			checkpoint(timeline, account);
	}
	for (__u32 steps = 1; steps < CHECKPOINTS && steps < timeline->checkpoint_count; steps++) {
		reach = steps;
		if (checkpoint_back(timeline, steps)->time_ns <= from_ns)
			break;
	}
	return reach;
}

/* Sends the last_block of `blocked`, which `waker` ends. Global, to be verified once. */
__noinline int send_block(__u32 blocked, __u32 waker, __u32 is_selected)
{
	const struct timeline *ours = array_lookup(&timelines, blocked), *theirs;
	const struct identity *who, *waker_identity;
	struct block_record *record;
	__u32 steps;

	if (!accounts_config.for_findings || !ours)
		return 0;
	theirs = array_lookup(&timelines, waker);
	if (!theirs)
		return 0;
	who = array_lookup(&identities, blocked);
	if (!who)
		return 0;
	waker_identity = array_lookup(&identities, waker);
	if (!waker_identity)
		return 0;
	steps = timeline_reach(waker, ours->last_block.start_ns, ours->last_block.end_ns);
	record = record_reserve(sizeof(*record), ROOM_FOR_BLOCKS);
	if (!record)
		return 0;
	record->type = RECORD_BLOCK;
	record->who = *who;
	record->who.is_selected = is_selected;
	record->block = ours->last_block;
	record->waker = *waker_identity;
	record->wakers_block = theirs->last_block;
	for (int counter = 0; counter <= PART_THROTTLED; counter++)
		record->wakers_time[counter] =
			timeline_spent(waker, counter, steps, ours->last_block.start_ns);
	record->wait_from_ns = theirs->wait_from_ns;
	record->wait_us = theirs->wait_us;
	record->wait_cpu = theirs->wait_cpu;
	record_submit(record);
	return 0;
}

/* Where the thread was blocked, and where it is being woken from. */
static __noinline void send_block_stacks(void *ctx, const struct thread *thread,
					 const struct long_block *block)
{
	struct stack_slot *slot = stack_slot_of(thread, STACK_OF_BLOCKED);
	struct identity *who;
	struct stack_record *stack;

	if (!slot)
		return;
	send_current_stack(ctx, STACK_OF_WAKER, block->end_ns, thread->kernel_tid);
	who = array_lookup(&identities, thread->index);
	if (!who || slot->owner != thread->kernel_tid)
		return;
	stack = record_reserve(sizeof(*stack), ROOM_FOR_STACKS);
	if (!stack)
		return;
	stack->type = RECORD_STACK;
	stack->role = STACK_OF_BLOCKED;
	stack->who = *who;
	stack->time_ns = block->start_ns;
	stack->blocked_tid = thread->kernel_tid;
	bpf_probe_read_kernel(&stack->stack, sizeof(stack->stack), &slot->stack);
	record_submit(stack);
}

/* Starts the thread's last_block. Returns it, or NULL if no thread ended it. */
static __noinline struct long_block *note_long_block(const struct thread *thread,
						     struct task_struct *task,
						     const struct wake_context *context,
						     __u64 now_ns)
{
	struct timeline *timeline = array_lookup(&timelines, thread->index);
	struct time_account *account = account_of(thread);
	__u64 lock_word = lock_word_of(task);
	struct long_block *block;
	__u32 reason;

	barrier_var(timeline);
	if (!timeline)
		return NULL;
	barrier_var(account);
	if (!account)
		return NULL;
	block = &timeline->last_block;
	reason = wake_reason_of(context, bpf_get_current_task_btf(), task);
	/* A kernel thread can hold a lock like any other. */
	if (account->awaits_kernel_lock && context->by_thread)
		reason = WOKEN_BY_HANDOFF;
	/* A wait for a lock may be broken by a timer, as when PostgreSQL looks for a deadlock. */
	if (reason != WOKEN_BY_SIBLING || !block->timed_out || !block->was_mid_request ||
	    block->end_ns + LONG_BLOCK_NS < account->since_ns)
		block->start_ns = account->since_ns;
	block->end_ns = now_ns;
	block->timed_out = context->by_timer && account->activity == ACTIVITY_POLL;
	block->activity = context->by_timer ? ACTIVITY_TIMER : account->activity;
	block->object = block_object(task, account);
	/* A counter passes each value once, so a futex that repeats a lock's value is a lock. */
	if (block->object == OBJECT_LIKE_MUTEX)
		block->object = lock_word == block->lock_word ? OBJECT_MUTEX : OBJECT_CONDITION;
	block->lock_name = timeline->lock_name;
	block->reason = reason;
	block->was_mid_request = account->is_serving;
	block->lock_word = lock_word;
	block->waker_tid = block->is_news = 0;
	return reason >= WOKEN_BY_REQUEST ? block : NULL;
}
