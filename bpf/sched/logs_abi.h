/*
 * Each CPU's logs, such as those of switches and interrupts, in mapped memory.
 *
 * A log is a ring that only its CPU writes, and that never waits for a reader. The CPU fills an
 * entry, and then raises the log's count with a release store. A reader loads the count with
 * acquire, and may then use the entries below it. It stays clear of the oldest eighth of the ring,
 * which may be overwritten at any moment, and loads the count again after a long read to learn
 * whether it was overtaken.
 */
#pragma once

#include "identity.h"

enum log_kind {
	LOG_SWITCHES,
	LOG_INTERRUPTS,
	LOG_WAKEUPS,
	LOG_ABSENCES, /* these two are in requests_abi.h */
	LOG_SOCKETS,
	LOG_KINDS,
	TRACED_LOGS = LOG_ABSENCES, /* so many go into a trace */
};

struct logs_config {
	__u32 masks[LOG_KINDS]; /* the entries of each CPU's ring, less one */
	bool with_wakeups;
};

#define NO_THREAD 0xffffffffU /* as an index: the thread table had no room */

enum switch_flag {
	SWITCH_AFTER_GAP = 1,	   /* switches before this one were not seen */
	SWITCH_PREV_THROTTLED = 2, /* the thread that left was over its CPU quota */
	SWITCH_BY_SERVER = 4,	   /* the deadline server put it before real-time threads */
};

/* As the tracepoint sched_switch reports the thread that left. */
enum reported_state {
	REPORTED_RUNNABLE = 0,
	REPORTED_SLEEPING = 0x1,
	REPORTED_UNINTERRUPTIBLE = 0x2,
	REPORTED_STOPPED = 0x4,
	REPORTED_TRACED = 0x8,
	REPORTED_DEAD = 0x10,
	REPORTED_IDLE = 0x80,
	REPORTED_PREEMPTED = 0x100,
};

enum {
	STEAL_SHIFT = 10,
	RANK_OF_FAIR = 101, /* and above */
};

/* A thread gets the CPU, and runs until the next entry. */
struct switch_entry {
	__u64 time_ns;
	__u32 kernel_tid; /* 0 is the idle task */
	__u32 thread;	  /* the index of its identity */
	__u32 steal;	  /* the CPU's steal time so far, >> STEAL_SHIFT; it wraps */
	__u8 flags;
	__u8 rank;	  /* the kernel's priority plus one: deadline threads have 0 */
	__u16 prev_state; /* enum reported_state */
};

/* Numbers below IRQ_FIRST_SPECIAL are devices' interrupts, as in /proc/interrupts. */
enum interrupt_source {
	IRQ_FIRST_SPECIAL = 0xff00,
	IRQ_TIMER = IRQ_FIRST_SPECIAL,
	IRQ_FUNCTION_CALL,
	IRQ_FIRST_SOFT = 0xff80, /* plus the softirq's number */
	IRQ_SOFT_TIMER = IRQ_FIRST_SOFT + 1,
	IRQ_NET_RX = IRQ_FIRST_SOFT + 3,
	IRQ_HRTIMER = IRQ_FIRST_SOFT + 8,
};

enum interrupt_flag {
	INTERRUPT_IS_OWN_WORK = 1, /* a softirq that the running thread's system call raised */
	INTERRUPT_IN_RECLAIM = 2,  /* a timer's, which found the thread stalled on memory */
};

/* Written when a handler ends, so a hard interrupt comes before the softirq that it fell into. */
struct interrupt_entry {
	__u64 end_ns;
	__u32 ns;
	__u32 nested_ns;  /* the part of `ns` that hard interrupts took */
	__u32 kernel_tid; /* of the thread that was interrupted */
	__u16 source;
	__u16 flags;
};

/* As the common_flags of a trace event. */
enum wakeup_context {
	WAKEUP_IN_HARD_IRQ = 0x08,
	WAKEUP_IN_SOFTIRQ = 0x10,
};

/* From sched_waking or sched_wakeup_new, in the log of the waker's CPU. */
struct wakeup_entry {
	__u64 time_ns;
	__u32 kernel_tid; /* of the woken thread */
	__u32 thread;
	__u32 waker_tid; /* the kernel's, of the thread that was running */
	__u16 cpu;	 /* where the woken thread last ran */
	__u8 rank;
	__u8 context : 7; /* enum wakeup_context */
	__u8 is_new : 1;
};

/* One for each CPU. */
struct cpu_log {
	__u64 counts[LOG_KINDS]; /* the entries written so far */
	__u32 running_tid;	 /* by the last switch that was seen */
	__u32 steal;		 /* as in a switch, at the last timer interrupt */

	/* The handlers that are running now; a time of 0 stands for none. */
	__u64 hard_since_ns;
	__u64 soft_since_ns;
	__u64 last_foreign_end_ns; /* of an interrupt that was not the running thread's own work */
	__u32 nested_ns;
	__u16 hard_source;
	__u16 soft_source;

	__u16 soft_flags;
	__u16 soft_is_writing;	  /* its entry, which a hard interrupt must then leave alone */
	__u8 timer_lacks_hook;	  /* and so may other interrupts, as on Hyper-V */
	__u8 softirqs_are_paused; /* by user space, which has detached their hooks */
	__u16 unused;
	/* Who runs until the first switch is logged. The thread scan fills it in. */
	struct switch_entry first;
	__u64 stack_ns; /* when the running thread's stack was last taken */
} __attribute__((aligned(CACHE_LINE)));
