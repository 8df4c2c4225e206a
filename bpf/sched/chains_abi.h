/*
 * Long blocks that another thread ended, and what that thread was doing meanwhile. These are facts:
 * user/explain/blocks.c decides whether a block held work up, and joins blocks into chains.
 */
#pragma once

#include "accounts_abi.h"

enum {
	CHECKPOINTS = 8,
	CHECKPOINT_SHIFT = 10,
	LONG_WAIT_NS = 1000000,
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
	/* Rust's Mutex or glibc's rwlock. A condition variable's counter passes that value once. */
	OBJECT_LIKE_MUTEX,
	OBJECT_KERNEL_LOCK,
	OBJECT_OUTPUT, /* room in a pipe or a socket */
	OBJECT_VFORK,
};

/* The name of a kernel lock. Higher numbers stand for the stack of a thread that waited for it. */
enum {
	LOCK_IS_UNNAMED,
	LOCK_IS_MMAP_LOCK,
	FIRST_LOCK_STACK,
	LOCK_STACKS = 1024,
	LOCK_STACK_DEPTH = 24,
};

/* A block of LONG_BLOCK_NS or more; on a kernel lock, of LONG_WAIT_NS. All zeros is none. */
struct long_block {
	__u64 start_ns;
	__u64 end_ns;
	__u64 lock_word; /* equal for two blocks on the same lock in the same state */
	__u32 waker_tid; /* the kernel's; 0 if no thread ended it */
	__u8 activity;
	__u8 object;
	__u8 reason;
	__u8 was_mid_request;
	__u8 timed_out; /* it was a poll that found nothing */
	__u8 is_news;	/* it had asked nothing, and its waker went on answering others meanwhile */
	__u8 unused[2];
	__u32 lock_name;
};

/* Sent for each long block of a user thread that another thread ends, selected or not. */
struct block_record {
	__u32 type;
	__u32 unused;
	struct identity who;
	struct long_block block;
	struct identity waker;
	struct long_block wakers_block;	       /* its last one */
	__u32 wakers_time[PART_THROTTLED + 1]; /* during the block, in a checkpoint's units */
	__u64 wait_from_ns;		       /* the waker's last wait of LONG_WAIT_NS or more */
	__u32 wait_us;
	__u32 wait_cpu;
};

/* A thread's counters at one moment, in units of 2^CHECKPOINT_SHIFT ns. They wrap. */
struct checkpoint {
	__u64 time_ns;
	__u32 spent[PART_THROTTLED + 1];
};

/*
 * A thread's recent past, at its index in the thread table. Only BPF uses it.
 *
 * It has one writer at a time. The thread's wakeups and switches write the checkpoints under the
 * run queue's lock. So does the thread itself as it wakes another: it is running then, with
 * interrupts off, so none of those can happen. Its waker writes `last_block` under its pi_lock,
 * which orders wakers, and the thread reads that only once it runs again. So it is with
 * `late_socket` and `asked_ns`, except that the thread sets the second as it leaves its CPU.
 */
struct timeline {
	struct checkpoint checkpoints[CHECKPOINTS];
	__u32 checkpoint_count;
	__u32 wait_us; /* as in a block_record */
	__u64 wait_from_ns;
	__u16 wait_cpu;
	__u8 last_activity; /* the main one between the last two checkpoints */
	__u8 lock_flags;    /* these three are valid while its account awaits_kernel_lock */
	__u32 lock_name;
	__u64 kernel_lock;
	__u64 io_bytes;	   /* that it had read and written when it last awaited asynchronous I/O */
	__u64 io_ns;	   /* when that last grew */
	__u64 late_socket; /* the server's end, from which it last got a late reply */
	__u64 asked_ns;	   /* when its next request was seen to lie there */
	struct long_block last_block;
};
