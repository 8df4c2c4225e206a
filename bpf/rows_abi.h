/*
 * Rows in the kernel. Each belongs to one thread, so it has one writer and needs no atomics. Its
 * counters only grow; the loader subtracts its last reading.
 */
#pragma once

#include "buckets.h"
#include "thread_abi.h"

/* Of the waits in a row's buckets. */
struct row_totals {
	__u64 count;
	__u64 sum_ns;
	__u64 max_ns;
	__u64 read_count; /* the loader's: the waits that it has read. max_ns restarts there */
};

/* The key of the map that finds a thread's older rows. A row that it finds may have another key. */
struct row_name {
	__u32 oldest_row; /* stands for the thread */
	__u32 key_hash;
};

struct row_head {
	struct wait_key key; /* always with pid and tid */

	/* Odd while the buckets change. It also moves on when the thread leaves the row. */
	__u64 sequence;
	struct row_totals totals;
	__u64 run;	      /* a run clock; the thread has it while this is its present row */
	__u32 thread;	      /* an index in the thread table */
	__u32 older;	      /* the thread's row before this one */
	struct row_name name; /* all zeros while it is not in the map */
} __attribute__((aligned(CACHE_LINE)));

/* The map holds only as much of this as is used. */
struct row_buckets {
	__u32 fine[FINE_BUCKETS];
	__u32 linear[LINEAR_BUCKETS];
};

/* `bucket_ns` is the width of the linear buckets, or 0 to keep none. */
ALWAYS_INLINE void row_add_wait(struct row_totals *totals, struct row_buckets *buckets,
				__u64 wait_ns, __u64 bucket_ns)
{
	__u64 fine = fine_bucket(wait_ns);

	/* Never true, but the verifier wants to see the bound. */
	HIDE_VALUE(fine);
	if (fine >= FINE_BUCKETS)
		return;
	buckets->fine[fine]++;
	if (bucket_ns)
		buckets->linear[linear_bucket(wait_ns, bucket_ns)]++;
	if (wait_ns > totals->max_ns || totals->count == totals->read_count)
		totals->max_ns = wait_ns;
	totals->count++;
	totals->sum_ns += wait_ns;
}

_Static_assert(sizeof(struct row_head) == 3 * CACHE_LINE, "a head is three cache lines");
