/* The scheduler object's read-only settings and its counts of what was lost. */
#pragma once

#include "preempt_abi.h"
#include "wait_key.h"

struct sched_config {
	__u32 keys;	 /* of KEY_BIT() */
	__u32 kinds;	 /* of KIND_BIT() */
	__u64 bucket_ns; /* the linear buckets' width; 0 keeps none */
	struct preempt_count_layout preempt_count;
	__u32 word_mask;     /* the words in the row allocator's bitmap, less one */
	__u32 thread_mask;   /* the thread table's size, less one */
	bool is_narrow;	     /* as in select_config, but on this cache line */
	bool takes_hot_path; /* see hot_path.bpf.h */
	bool from_waking;    /* rows and events start the clock at sched_waking */
	bool stamp_waking;   /* somebody needs the time of sched_waking */
	bool name_waker;
	bool to_roles;
	bool to_causes;
	bool by_cpu; /* as in select_config */
};

_Static_assert(sizeof(struct sched_config) == __builtin_offsetof(struct sched_config, by_cpu) + 1,
	       "settings are compared as bytes, so they have no padding");

/* One for each CPU. */
struct losses {
	__u64 dropped;
	__u64 discarded;
} __attribute__((aligned(CACHE_LINE)));
