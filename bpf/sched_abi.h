/* The scheduler object's read-only settings and its counts of what was lost. */
#pragma once

#include "wait_key.h"

struct sched_config {
	__u32 keys;	 /* of KEY_BIT() */
	__u32 kinds;	 /* of KIND_BIT() */
	__u64 bucket_ns; /* the linear buckets' width; 0 keeps none */
	__s64 preempt_count_offset;
	__u32 row_count;
	__u32 thread_mask; /* the thread table's size, less one */
	bool from_waking;  /* rows and events start the clock at sched_waking */
	bool stamp_waking; /* somebody needs the time of sched_waking */
	bool name_waker;
	bool to_roles;
	bool to_causes;
};

/* One for each CPU. */
struct losses {
	__u64 dropped;
	__u64 discarded;
} __attribute__((aligned(CACHE_LINE)));
