#include "explain/turns.h"

#include "explain/thresholds.h"

enum {
	MOST_TIMED_WAITS = 256
};

bool has_in_hand(const struct mark *mark)
{
	return mark &&
	       (mark->type == MARK_READ || mark->type == MARK_CALL || mark->type == MARK_ANSWER);
}

/* The block before or after this one, if the thread hardly ran between them; else NULL. */
static const struct absence *next_block(const struct track *thread, const struct absence *block,
					int step)
{
	const struct absence *first = thread->absences.items, *end = first + thread->absences.count;

	while (step < 0 ? block > first : block + 1 < end) {
		const struct absence *earlier = step < 0 ? block - 1 : block;

		if (earlier[1].left_ns > earlier->back_ns + SAME_MOMENT_NS)
			return NULL;
		block += step;
		if (block->activity != ACTIVITY_WAITING)
			return block;
	}
	return NULL;
}

/* A timer may break PostgreSQL's wait for a lock, which a signal ends. */
static bool are_on_one_poll(const struct absence *a, const struct absence *b)
{
	return b && a->activity == ACTIVITY_POLL && b->activity == ACTIVITY_POLL &&
	       wait_signature(a) == wait_signature(b);
}

const struct absence *last_of_lock_waits(const struct track *thread, const struct absence *block)
{
	const struct absence *last = block;

	for (int i = 0; i < MOST_TIMED_WAITS && last->source == WAKE_BY_TIMER; i++) {
		const struct absence *next = next_block(thread, last, 1);

		if (!are_on_one_futex(last, next) && !are_on_one_poll(last, next))
			return block;
		last = next;
	}
	return last->waker_tid &&
			       (last->activity != ACTIVITY_POLL || last->source == WAKE_BY_SIGNAL)
		       ? last
		       : block;
}

/* A thread that polls a lock, as for Python's interpreter, does so in short waits. */
static bool is_polled_lock(const struct track *thread, const struct absence *block)
{
	const struct absence *timed = block;

	if (block->source != WAKE_BY_TIMER) {
		timed = next_block(thread, block, -1);
		if (!are_on_one_futex(block, timed) || timed->source != WAKE_BY_TIMER)
			return false;
	} else if (last_of_lock_waits(thread, block) == block &&
		   !is_on_futex(block, thread->process->polled_futex)) {
		return false;
	}
	return span_length(block_span(timed)) < LONG_BLOCK_NS;
}

static bool is_idle_futex(const struct track *thread, const struct absence *block,
			  const struct mark *mark)
{
	const struct process *process = thread->process;

	if (block->object == OBJECT_MUTEX || block->object == OBJECT_KERNEL_LOCK ||
	    is_polled_lock(thread, block))
		return false;
	/* A runtime with a scheduler of its own parks its spare threads. */
	if (process->shares_requests || (block->object == OBJECT_OTHER && process->poll_wait &&
					 block->source != WAKE_BY_BROADCAST))
		return true;
	return !has_in_hand(mark) && !thread->waits_in_epoll;
}

const struct exchange *awaited_call(const struct track *thread, const struct absence *block)
{
	size_t next = marks_before(&thread->marks, block->back_ns);
	const struct mark *marks = thread->marks.items;
	const struct exchange *call = next ? marks[next - 1].exchange : NULL;

	if (call && call->is_call && (!call->end_ns || call->end_ns > block->left_ns))
		return call;
	if (next < thread->marks.count && marks[next].type == MARK_ANSWER &&
	    marks[next].time_ns < block->back_ns + NEAR_NS)
		return marks[next].exchange;
	return NULL;
}

/* PostgreSQL waits for a lock in an epoll set too, but in one that leaves its client out. */
static bool is_idle_poll(const struct track *thread, const struct absence *block,
			 const struct mark *mark)
{
	uint64_t signature = wait_signature(block);

	if (block->object == OBJECT_OUTPUT)
		return false;
	if (block->object != OBJECT_LISTENER && thread->serves && awaited_call(thread, block))
		return false;
	if (signature == thread->input_wait || signature == thread->process->poll_wait)
		return true;
	/* It may have read a request before we looked, and now be in another epoll set. */
	if (!mark && thread->waits_in_epoll && are_of_one_syscall(signature, thread->input_wait))
		return false;
	if (!has_in_hand(mark))
		return mark || last_of_lock_waits(thread, block)->source != WAKE_BY_SIGNAL;
	return block->object == OBJECT_LISTENER && !thread->input_wait &&
	       block->source != WAKE_BY_SIGNAL;
}

bool is_idle_block(const struct track *thread, const struct absence *block, const struct mark *mark)
{
	if (block->source == WAKE_BY_SPAWN)
		return true;
	if (block->activity == ACTIVITY_POLL)
		return is_idle_poll(thread, block, mark);
	return block->activity == ACTIVITY_LOCK && is_idle_futex(thread, block, mark);
}

bool was_idle_in(const struct track *thread, const struct absence *block)
{
	return is_idle_block(thread, block, mark_before(thread, block->left_ns));
}

bool was_held_up(const struct track *thread, uint64_t time_ns)
{
	size_t index = absences_before(thread, time_ns);
	const struct absence *block =
		index < thread->absences.count ? &thread->absences.items[index] : NULL;

	return thread->serves && block && block->left_ns <= time_ns &&
	       !is_idle_block(thread, block, mark_before(thread, time_ns));
}

static enum part part_of_poll(const struct track *thread, const struct absence *block)
{
	if (block->object == OBJECT_OUTPUT)
		return block->source == WAKE_BY_PACKET ? IN_NETWORK : IN_PIPE;
	if (block->source != WAKE_BY_SIGNAL && awaited_call(thread, block))
		return IN_BACKEND;
	if (block->source == WAKE_BY_TIMER)
		return IN_TIMER;
	return block->waker_tid && block->source != WAKE_BY_PACKET ? IN_LOCK : IN_INTERNAL;
}

enum part part_of_block(const struct tracks *tracks, const struct track *thread,
			const struct absence *block)
{
	const struct track *waker = tracks_find(tracks, block->waker_tid);

	switch (block->activity) {
	case ACTIVITY_POLL:
		return part_of_poll(thread, block);
	case ACTIVITY_LOCK:
		if (block->object == OBJECT_KERNEL_LOCK)
			return IN_KERNEL_LOCK;
		if (can_pause(waker, thread) && block->object != OBJECT_MUTEX)
			return IN_PAUSE;
		return block->source == WAKE_BY_TIMER && !is_polled_lock(thread, block) ? IN_TIMER
											: IN_LOCK;
	case ACTIVITY_TIMER:
		return IN_TIMER;
	case ACTIVITY_DISK:
		return IN_DISK;
	case ACTIVITY_MEMORY:
		return IN_MEMORY;
	case ACTIVITY_STOPPED:
		return IN_STOPPED;
	case ACTIVITY_OTHER:
		return waker ? IN_LOCK : block->source == WAKE_BY_TIMER ? IN_TIMER : IN_UNKNOWN;
	default:
		return IN_UNKNOWN;
	}
}
