/* Who a thread is. Shared by the BPF programs and user space. */
#pragma once

#include "types.h"

/* The kernel's numbers, but for 4, which it does not use. */
enum sched_policy {
	POLICY_NORMAL = 0,
	POLICY_FIFO = 1,
	POLICY_RR = 2,
	POLICY_BATCH = 3,
	POLICY_IDLE = 5,
	POLICY_DEADLINE = 6,
	POLICY_EXT = 7,
};

/*
 * Kept at a thread's index in the thread table, and rewritten when it changes. It outlives the
 * thread until another takes that index, so check kernel_tid before trusting it.
 */
struct identity {
	char comm[COMM_SIZE];
	char process[COMM_SIZE]; /* the main thread's name */
	__u64 cgroup;		 /* from task_cgroup_id() */
	__u64 cpu_cgroup;	 /* the same kind of id, of the cgroup that sets its CPU quota */
	__u32 kernel_tid;
	__u32 pid; /* in our pid namespace, like tid; 0 outside it */
	__u32 tid;
	__u8 policy;
	__u8 is_selected;
	__u8 is_kernel_thread;
	__u8 unused;
} __attribute__((aligned(8)));

_Static_assert(sizeof(struct identity) == CACHE_LINE, "an identity is one cache line");
