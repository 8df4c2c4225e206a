/*
 * Builds the chain of a long block as it ends: the waker and what it mostly did meanwhile, and, if
 * that was a long block too, the chain that was built when that one ended. So a chain of any depth
 * costs the same, and no thread's past has to be kept for longer than a few checkpoints.
 */
#pragma once

#include "accounts.bpf.h"

enum {
	STRIDE_CYCLES = 3
};

/* A counter's growth from `from_ns`, or from the oldest checkpoint, to the newest. */
__noinline __u32 timeline_spent(__u32 index, __u64 counter, __u32 steps, __u64 from_ns)
{
	struct timeline *timeline = array_lookup(&timelines, index);
	const struct checkpoint *older, *newer;
	__u64 length, inside;

	if (!accounts_config.with_blocks || !timeline || counter > PART_THROTTLED)
		return 0;
	older = checkpoint_back(timeline, steps);
	newer = checkpoint_back(timeline, steps - 1);
	length = (elapsed(older->time_ns, newer->time_ns) >> CHECKPOINT_SHIFT) + 1;
	inside = (elapsed(from_ns, newer->time_ns) >> CHECKPOINT_SHIFT) + 1;
	return checkpoint_back(timeline, 0)->spent[counter] - newer->spent[counter] +
	       (__u32)(newer->spent[counter] - older->spent[counter]) *
		       (inside < length ? inside : length) / length;
}

struct profile {
	struct link *link;
	__u64 from_ns;
	__u64 best;
	__u32 index;
	__u32 steps;
	__u32 throttled;
};

/* From the last counter down. What was imposed counts double: without it the rest is done sooner.
 */
static long weigh_counter(__u32 turn, struct profile *profile)
{
	__u32 counter = PART_THROTTLED - turn;
	__u64 spent = timeline_spent(profile->index, counter, profile->steps, profile->from_ns);
	__u64 weight;

	if (counter == PART_THROTTLED)
		profile->throttled = spent;
	else if (counter == ACTIVITY_WAITING)
		spent = elapsed(profile->throttled, spent);
	weight = spent << activity_is_imposed(counter);
	if (weight > profile->best) {
		profile->best = weight;
		profile->link->activity = counter;
		profile->link->ns = spent << CHECKPOINT_SHIFT;
	}
	return LOOP_ON;
}

/* Fills in what the running thread has mostly done since `from_ns`. Global, to be verified once. */
__noinline int timeline_profile(__u32 index, __u64 from_ns, __u64 now_ns, struct link *link)
{
	struct timeline *timeline = array_lookup(&timelines, index);
	struct time_account *account = array_lookup(&accounts, index);
	struct profile profile = { link, from_ns, .index = index, .steps = 1 };

	barrier_var(timeline);
	if (!accounts_config.with_blocks || !timeline)
		return 0;
	barrier_var(account);
	if (!account)
		return 0;
	barrier_var(link);
	if (!link)
		return 0;
	/* A thread that wakes many others at once must not push its own past out. */
	if (now_ns - account->checkpoint_ns >= LONG_WAIT_NS || timeline->checkpoint_count < 2) {
		account_add_to_timeline(index, ACTIVITY_RUNNING, now_ns, 0);
		if (account->checkpoint_ns != now_ns)
			checkpoint(timeline, account);
	}
	for (__u32 steps = 1; steps < CHECKPOINTS && steps < timeline->checkpoint_count; steps++) {
		profile.steps = steps;
		if (checkpoint_back(timeline, steps)->time_ns <= from_ns)
			break;
	}
	*link = (struct link){ .thread = index,
			       .wait_from_ns = timeline->wait_from_ns,
			       .wait_us = timeline->wait_us,
			       .wait_cpu = timeline->wait_cpu };
	profile.link = link;
	bpf_loop(PART_THROTTLED + 1, weigh_counter, &profile, 0);
	return 0;
}

/* Appends the chain of the waker's own last block, up to where it would lead back to us. */
static __always_inline void chain_extend(struct chain *chain, const struct chain *before,
					 __u32 skipped, __u32 own_tid)
{
	for (__u32 i = 0; i < MAX_LINKS - 1 && i + skipped < before->length; i++) {
		const struct link *link = &before->links[(i + skipped) % MAX_LINKS];

		if (link->kernel_tid == own_tid)
			break;
		chain->links[i + 1] = *link;
		chain->length = i + 2;
	}
}

/*
 * Python's and Java's locks sleep as their idle workers do. But a worker's cycles follow a handoff.
 * This thread kept a pace of its own until the very cycle in which the waker fell asleep, and then
 * stood still for many cycles: the waker took something that it needs to sleep with it.
 */
static __always_inline bool breaks_stride(const struct long_block *block,
					  const struct long_block *sleep,
					  const struct time_account *account)
{
	__u32 cycle = (block->start_ns >> CHECKPOINT_SHIFT) - account->paced_at;
	__u64 cycle_ns = (__u64)cycle << CHECKPOINT_SHIFT;

	return account->paced_count >= STRIDE_CYCLES && sleep->activity == ACTIVITY_TIMER &&
	       !sleep->timed_out && sleep->start_ns + 2 * cycle_ns >= block->start_ns &&
	       sleep->start_ns <= block->start_ns + LONG_WAIT_NS &&
	       block->end_ns - block->start_ns >= STRIDE_CYCLES * 2 * cycle_ns;
}

/* Whether the waker's own last block is what held it up during ours. */
static __always_inline bool continues_chain(const struct long_block *before,
					    const struct long_block *block)
{
	const struct link *waker = &block->chain.links[0];

	if (before->end_ns <= block->start_ns || before->activity != waker->activity ||
	    before->activity == ACTIVITY_STOPPED || block->activity == ACTIVITY_STOPPED ||
	    waker->was_idle)
		return false;
	/* It kept a lock while it waited for its client. */
	if (before->reason == WOKEN_BY_REQUEST)
		return block->object == OBJECT_MUTEX || block->reason == WOKEN_BY_SIBLING;
	return before->reason >= WOKEN_BY_REPLY &&
	       (before->object == OBJECT_MUTEX || before->reason == WOKEN_BY_REPLY ||
		before->reason == WOKEN_BY_EXIT || before->waker_was_asked ||
		block_holds_work_up(before));
}

/* Completes the last_block of `blocked`, which `waker` ends. Global, to be verified once. */
__noinline int chain_build(__u32 blocked, __u32 waker, __u32 blocked_tid, __u32 waker_tid)
{
	struct timeline *ours = array_lookup(&timelines, blocked);
	struct timeline *theirs = array_lookup(&timelines, waker);
	const struct time_account *account;
	const struct long_block *before;
	struct long_block *block;
	struct link *first;
	bool shared_lock;

	barrier_var(ours);
	if (!accounts_config.with_blocks || !ours)
		return 0;
	barrier_var(theirs);
	if (!theirs)
		return 0;
	block = &ours->last_block;
	before = &theirs->last_block;
	first = &block->chain.links[0];
	timeline_profile(waker, block->start_ns, block->end_ns, first);
	first->kernel_tid = ours->waker_tid = waker_tid;
	first->was_idle = block->object == OBJECT_MUTEX && first->activity == ACTIVITY_POLL &&
			  before->end_ns > block->start_ns && before->reason != WOKEN_BY_REPLY &&
			  before->object == OBJECT_LISTENER;
	block->chain.length = 1;
	block->waker_was_asked =
		theirs->waker_tid == blocked_tid && before->end_ns + LONG_WAIT_NS > block->start_ns;
	block->waker_timed_out = before->timed_out;
	block->waker_slept_later = before->start_ns + LONG_WAIT_NS / 10 > block->start_ns;
	account = array_lookup(&accounts, blocked);
	if (account && block->object == OBJECT_CONDITION)
		block->broke_stride = breaks_stride(block, before, account) ||
				      (before->broke_stride && before->end_ns > block->start_ns &&
				       ours->lock_word == theirs->lock_word);
	if (!continues_chain(before, block))
		return 0;
	/* Waiters that pass one lock down their queue are all behind the thread that first held it.
	 */
	shared_lock = ours->lock_word == theirs->lock_word && before->chain.length > 1 &&
		      before->chain.links[0].activity == before->activity &&
		      block->activity == before->activity;
	chain_extend(&block->chain, &before->chain, shared_lock, blocked_tid);
	return 0;
}

static __noinline void send_block(void *ctx, const struct thread *thread,
				  const struct long_block *block)
{
	struct identity *who = array_lookup(&identities, thread->index);
	struct stack_slot *slot = stack_slot_of(thread, STACK_OF_BLOCKED);
	struct block_record *record;
	struct stack_record *stack;

	if (!who)
		return;
	record = record_reserve(sizeof(*record));
	if (!record)
		return;
	record->type = RECORD_BLOCK;
	record->thread = thread->index;
	record->who = *who;
	record->block = *block;
	record_submit(record);
	if (!slot)
		return;
	send_current_stack(ctx, STACK_OF_WAKER, block->end_ns);
	stack = slot->owner == thread->kernel_tid ? record_reserve(sizeof(*stack)) : NULL;
	if (!stack)
		return;
	stack->type = RECORD_STACK;
	stack->role = STACK_OF_BLOCKED;
	stack->who = *who;
	stack->time_ns = block->start_ns;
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
	/* A wait for a lock may be broken by a timer, as when PostgreSQL looks for a deadlock. */
	if (reason != WOKEN_BY_SIBLING || !block->timed_out || !block->was_mid_request ||
	    block->end_ns + LONG_BLOCK_NS < account->since_ns)
		block->start_ns = account->since_ns;
	block->end_ns = now_ns;
	block->timed_out = context->by_timer && account->activity == ACTIVITY_POLL;
	block->activity = context->by_timer ? ACTIVITY_TIMER : account->activity;
	block->object = block_object(task, lock_word == timeline->lock_word);
	block->reason = reason;
	block->was_mid_request = account->is_serving;
	block->broke_stride = false;
	block->chain.length = 0;
	timeline->lock_word = lock_word;
	timeline->waker_tid = 0;
	return reason >= WOKEN_BY_REQUEST ? block : NULL;
}
