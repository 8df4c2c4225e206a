/*
 * Long blocks that another thread ended, and what that thread was doing meanwhile.
 *
 * A server that waits for a request sleeps in the same system calls as one that waits for a lock or
 * a backend. block_holds_work_up() tells them apart by how the block ended.
 */
#pragma once

#include "accounts_abi.h"

enum {
	MAX_LINKS = 4,
	CHECKPOINTS = 8,
};

enum wake_reason {
	WOKEN_UNSEEN,
	WOKEN_BY_TIMER,
	WOKEN_BY_INTERRUPT, /* any other, such as a packet from another machine */
	/* By a thread, from here on. */
	WOKEN_BY_REQUEST, /* which wrote to a socket that it had connected, or connected one */
	WOKEN_BY_REPLY,	  /* which wrote to a socket that it had accepted */
	WOKEN_BY_SIBLING, /* of the same parent and name, with a signal */
	WOKEN_BY_SIGNAL,  /* any other */
	WOKEN_BY_EXIT,
	WOKEN_BY_HANDOFF, /* through a futex, a lock, a pipe or the like */
};

/* What the blocked thread was waiting on. */
enum wait_object {
	OBJECT_OTHER,
	OBJECT_MUTEX,	  /* or any lock that somebody holds: nobody waits there for want of work */
	OBJECT_CONDITION, /* a condition variable or a semaphore of glibc */
	OBJECT_LISTENER,  /* accept() or epoll, where a server waits for work */
};

/* One thread of a chain, and what it mostly did while it held the one before it up. */
struct link {
	__u32 kernel_tid;
	__u32 thread;
	__u64 ns;	    /* in that activity */
	__u64 wait_from_ns; /* its last long wait for a CPU */
	__u32 wait_us;
	__u16 wait_cpu;
	__u8 activity; /* enum activity, or PART_THROTTLED */
	__u8 was_idle; /* it was waiting for a request */
};

struct chain {
	__u32 length;
	__u32 unused;
	struct link links[MAX_LINKS];
};

struct long_block {
	__u64 start_ns;
	__u64 end_ns;
	__u8 activity;
	__u8 object;
	__u8 reason;
	__u8 was_mid_request;
	__u8 waker_was_asked;	/* the blocked thread ended its last long block */
	__u8 waker_timed_out;	/* its last long block was a poll that found nothing */
	__u8 waker_slept_later; /* its last long block began after this one did */
	__u8 timed_out;
	__u8 broke_stride; /* see breaks_stride() */
	__u8 unused[7];
	struct chain chain;
};

struct block_record {
	__u32 type;
	__u32 thread;
	struct identity who;
	struct long_block block;
};

/* Not something that a thread chooses to do. */
ALWAYS_INLINE bool activity_is_imposed(__u32 activity)
{
	return activity == ACTIVITY_WAITING || activity == PART_THROTTLED ||
	       activity == ACTIVITY_DISK || activity == ACTIVITY_MEMORY ||
	       activity == ACTIVITY_STOPPED;
}

/* False if the thread may just as well have been waiting for work. */
ALWAYS_INLINE bool block_holds_work_up(const struct long_block *block)
{
	__u32 last = (block->chain.length - 1) % MAX_LINKS;
	__u32 waker = block->chain.links[0].activity, root = block->chain.links[last].activity;

	if (block->activity == ACTIVITY_STOPPED)
		return true;
	/* Some servers' idle workers queue on a lock for their turn to accept a connection. */
	if (block->object == OBJECT_MUTEX)
		return !block->chain.links[last].was_idle;
	switch (block->reason) {
	case WOKEN_BY_REPLY:
		/* A backend that was itself waiting for input has pushed news to a subscriber. */
		return activity_is_imposed(root) || root == ACTIVITY_RUNNING ||
		       block->chain.length > 1 ||
		       (waker == ACTIVITY_TIMER && block->waker_slept_later);
	case WOKEN_BY_SIBLING:
		return block->was_mid_request;
	case WOKEN_BY_HANDOFF:
		/* An event loop that had asked for nothing, and owed nothing, has only got news. */
		if (block->object == OBJECT_LISTENER && !block->waker_was_asked &&
		    !block->was_mid_request)
			return false;
		if (activity_is_imposed(root) || block->broke_stride)
			return true;
		if (block->object == OBJECT_CONDITION && block->was_mid_request)
			return root == ACTIVITY_RUNNING ||
			       (root == ACTIVITY_TIMER && !block->waker_timed_out);
		/* An event loop goes on serving while a worker runs for it. */
		return waker == ACTIVITY_RUNNING && block->waker_was_asked &&
		       block->object != OBJECT_LISTENER;
	default:
		return false;
	}
}

/* A thread's counters at one moment, in units of 1024 ns. They wrap. */
struct checkpoint {
	__u64 time_ns;
	__u32 spent[PART_THROTTLED + 1];
};

/* A thread's recent past, at its index in the thread table. Only BPF reads it. */
struct timeline {
	struct checkpoint checkpoints[CHECKPOINTS];
	__u32 checkpoint_count;
	__u32 wait_us; /* as in a link */
	__u64 wait_from_ns;
	__u64 lock_word; /* tells the lock of its last long block from others */
	__u32 waker_tid; /* of that block */
	__u16 wait_cpu;
	__u8 last_activity; /* the main one between the last two checkpoints */
	__u8 unused;
	struct long_block last_block;
};
