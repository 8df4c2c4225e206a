/* Single waits, and each CPU's history, from which the loader works out who caused them. */
#pragma once

#include "stack_abi.h"
#include "wait_key.h"

struct causes_config {
	__u64 min_ns;	    /* every wait this long is sent */
	__u32 history_mask; /* the slices kept for each CPU, less one */
	__u32 event_mask;   /* and the events */
	bool with_stacks;
};

/* Each is written once between two drains. */
struct causes_control {
	__u32 doorbell_armed;
	__u32 events_wait; /* some CPU has an event that the loader has not seen */
} __attribute__((aligned(CACHE_LINE)));

enum slice_flag {
	SLICE_IDLE = 1U << 24,
	SLICE_SELECTED = 1U << 25,
	SLICE_UNKNOWN = 1U << 26, /* its end was not seen, so others had part of it */
	SLICE_TID_MASK = SLICE_IDLE - 1,
};

/* One thread's turn on a CPU. It lasts until the next slice starts. */
struct slice {
	__u64 start_ns;
	__u64 cgroup;
	char comm[COMM_SIZE];
	__u32 pid;
	__u32 tid_and_flags; /* the kernel's own tid */
};

/*
 * One for each CPU. Shorter waits are sampled by time: the first `allowance` after each drain are
 * all sent, and then one for each `quantum_ns` of waiting, which it stands for.
 */
struct cpu_history {
	__u64 slices; /* written so far, like events */
	__u64 events;
	__u64 events_read; /* by the loader */
	__u64 unsampled_ns;
	__u64 quantum_ns; /* set by the loader, like allowance */
	__s64 allowance;
	__u64 lost_waits; /* of at least min_ns, for which this CPU had no room */
	__u64 lost_weight_ns;
} __attribute__((aligned(CACHE_LINE)));

enum {
	MAX_MOVES = 3
};

/* The waiting thread left `cpu` at `time_ns`. */
struct move {
	__u64 time_ns;
	__u32 cpu;
	__u32 unused;
};

struct wait_event {
	__u64 start_ns;
	__u64 queued_ns; /* sched_wakeup; later than start_ns if the clock starts at sched_waking */
	__u64 end_ns;
	__u64 weight_ns; /* the waiting time that it stands for in a summary; may be 0 */
	__u64 throttled_ns;
	__u64 cgroup; /* as in a slice */
	char comm[COMM_SIZE];
	char previous_comm[COMM_SIZE];
	struct waker waker;
	__u32 pid;
	__u32 tid;
	__u32 previous_tid;
	__u32 cpu;
	__u32 kind;
	__u8 began_throttled;
	__u8 ended_throttled;
	__u16 move_count;	      /* may be above MAX_MOVES */
	struct move moves[MAX_MOVES]; /* the latest first */
};

enum {
	WAKER_STACK_BYTES = 8192,
	WAKER_STACK_SLOTS = 1024,
};

struct waker_stack {
	struct stack_head head;
	__u8 copy[WAKER_STACK_BYTES];
};

/* Without with_stacks, the map holds only `wait`. */
struct wait_record {
	struct wait_event wait;
	__u64 has_stack;
	struct waker_stack stack;
};
