/*
 * What is remembered of a selected thread. A thread that has slept for long finds nothing of ours
 * in any cache, so all that a wakeup or a switch reads is here, in the first cache line.
 */
#pragma once

#include "wait_key.h"

enum {
	NO_ROW = 0, /* rows are numbered from 1 */
	RECENT_WAITS = 32,
	FEWEST_THREAD_ENTRIES = 32768,
};

enum thread_state {
	THREAD_UNSEEN,
	THREAD_ASLEEP,
	THREAD_WAITING,
	THREAD_RUNNING,
};

struct thread {
	__u64 task;	  /* its address, which tells it from an earlier thread of the same tid */
	__u32 kernel_tid; /* 0 if the entry is free */
	__u32 displaced;  /* threads whose first choice is this entry, and that live in another */

	/* From here on, zero in a new entry. */
	__u64 since_ns; /* when it entered its state */
	__u32 arrivals; /* the switch-ins accounted for, to compare with the kernel's count */
	__u8 state;
	__u8 kind; /* of the present wait */
	__u8 counted_awake;
	__u8 is_outside; /* the selection; such threads have entries only for the causes */

	/* The present row, and the part of it that the thread carries. */
	__u32 row;
	__u32 recent_count;
	__u64 run; /* a run clock */
	char comm[COMM_SIZE];
	__u32 recent_ns[RECENT_WAITS]; /* waits that are not in the row's buckets yet */

	__u64 waking_ns;
	struct waker waker;
	__u32 pid; /* in our pid namespace, like tid */
	__u32 tid;
	__u32 index;
	__u32 previous_row;
	__u32 oldest_row;
	__u32 newest_row;
	__u32 row_total;
} __attribute__((aligned(CACHE_LINE)));

_Static_assert(__builtin_offsetof(struct thread, recent_ns) == CACHE_LINE &&
		       sizeof(struct thread) == 4 * CACHE_LINE,
	       "a switch reads one cache line of a thread, and writes to one more");
