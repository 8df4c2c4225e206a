/*
 * Where each thread's time goes.
 *
 * An account has one writer at a time, as the run queue's lock orders a thread's wakeups and
 * switches. The writer makes `sequence` odd with a release store, changes the figures, and makes it
 * even with another. A reader loads it with acquire, copies, and loads it again after an acquire
 * fence: the copy is whole if both loads gave the same even number.
 */
#pragma once

#include "identity.h"

/* The kinds of block follow ACTIVITY_POLL. Without for_findings they are all ACTIVITY_OTHER. */
enum activity {
	ACTIVITY_RUNNING,
	ACTIVITY_WAITING,
	ACTIVITY_POLL,
	ACTIVITY_LOCK,
	ACTIVITY_TIMER,
	ACTIVITY_DISK,
	ACTIVITY_MEMORY,
	ACTIVITY_STOPPED,
	ACTIVITY_OTHER,
	ACTIVITIES,
	FIRST_BLOCKED = ACTIVITY_POLL,
	/* Parts of the above, counted a second time. */
	PART_THROTTLED = ACTIVITIES, /* of waiting, in the waits that have ended */
	PART_SLOW_DISK,		     /* in blocks of LONG_BLOCK_NS or more */
	/* The waits that found no room in a ring, and so have no cause. */
	PART_UNSENT,   /* the waiting time that they stood for */
	UNSENT_STALLS, /* how many were stalls; the one counter that is no time */
	COUNTERS,
	ACTIVITY_UNKNOWN = COUNTERS, /* until a thread's first event */
};

enum {
	LONG_BLOCK_NS = 10000000,
	OPEN_WAIT_NS = 20000000, /* a wait this old is blamed before it ends */
	MAX_MIGRATIONS = 3,
	SYSCALL_CLASSES = 512,
	RECORD_BYTES = 4 << 20, /* of the ring buffer */
};

/* What a system call does, as far as a block in it or a wakeup from it is concerned. */
enum syscall_class {
	CLASS_OTHER,
	CLASS_POLL,
	CLASS_LISTEN, /* accept() and epoll */
	CLASS_READ,   /* of a socket or pipe if it can be interrupted, and else of a file */
	CLASS_WRITE,
	CLASS_SEND,
	CLASS_CONNECT, /* or disconnect */
	CLASS_FILE,
	CLASS_FUTEX,
	CLASS_FILE_LOCK,
	CLASS_SEMAPHORE,
	CLASS_SLEEP,
	CLASS_SIGNAL,
	CLASS_AWAIT, /* the completion of asynchronous I/O */
	CLASS_CHILD, /* fork() and its kin */
	CLASS_NONE,  /* a page fault, or a kernel thread */
};

struct accounts_config {
	bool lacks_psi;
	bool for_findings;
	__u8 classes[SYSCALL_CLASSES]; /* by the system call's number */
};

/* What kept a thread off its CPU as its wait began. */
enum wait_flag {
	WAIT_BEGAN_THROTTLED = 1,
	WAIT_BEGAN_OVER_BUDGET = 2,
	WAIT_ENDED_THROTTLED = 4,
	WAIT_IS_PARTIAL = 8,	       /* its start was not seen */
	WAIT_THROTTLE_IS_SHORT = 16,   /* its clock slows down with the CPU, as before Linux 6.6 */
	WAIT_LEFT_THROTTLE_CLOCK = 32, /* it moved to a CPU whose count could not be read */
};

/* At the thread's index in the thread table. A switch touches the first cache line. */
struct time_account {
	__u32 sequence;
	__u8 activity;
	__u8 wait_flags;
	__u8 migration_count; /* in the present wait; it stops one above MAX_MIGRATIONS */
	__u8 is_elsewhere;    /* on a CPU that is not selected */
	__u64 since_ns;	      /* in the future while a deadline thread has yielded */
	__u64 throttled_ns;   /* the count less the wait's part; that part, if it left the clock */
	__u16 signature;      /* of the identity */
	__u8 awaits_kernel_lock;
	__u8 has_late_reply; /* on a Unix socket, and has not blocked since */
	__u8 is_serving;  /* it was woken by input, and has not answered and gone to sleep since */
	__u8 has_replied; /* since it got the CPU */
	__u16 blocked_tick; /* the low bits of jiffies when its block began */
	__u64 checkpoint_ns;
	__u64 ns[COUNTERS]; /* up to since_ns */

	__u64 migrated_ns[MAX_MIGRATIONS]; /* the latest first */
	__u16 migrated_from[MAX_MIGRATIONS];
	__u16 limit; /* which of its cgroups' quotas last held it; see quota.bpf.h */
	/* In jiffies: when it last sent, and the last long stretch in which it did not. */
	__u16 sent_tick;
	__u16 silence_end_tick;
	__u16 silence_ticks;
} __attribute__((aligned(CACHE_LINE)));

_Static_assert(sizeof(struct time_account) == 3 * CACHE_LINE, "an account is three cache lines");

/* The records of the ring buffer, which carries what is rare. Each starts with its type. */
enum record_type {
	RECORD_JOINED, /* the selection */
	RECORD_LEFT,   /* the selection, or died */
	RECORD_BLOCK,
	RECORD_STACK,
};

struct member_record {
	__u32 type;
	__u32 thread;
	struct identity who;
	__u64 time_ns;
	__u64 ns[COUNTERS]; /* up to time_ns */
};
