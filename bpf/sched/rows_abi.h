/*
 * Rows in the kernel. Each belongs to one thread, whose wakeups and switches the run queue's lock
 * puts in order, so it has one writer at a time and needs no atomics. Its counters only grow, and
 * user space subtracts its last reading.
 *
 * A row is read under a seqlock. The writer makes `sequence` odd, changes the buckets and totals,
 * and makes it even again with a release store. The reader loads it with acquire, copies, fences,
 * and starts again if it was odd or has moved. The newest waits are not in the row yet, but in the
 * thread's `recent_ns`, where a switch appends one without touching the sequence: it stores the
 * wait and then `recent_count` with release, and the reader loads that count with acquire before it
 * copies the waits. Those slots are reused only after a flush, which moves the sequence. So does
 * leaving the row, after `thread->row` has changed, so a reader never takes another row's recent
 * waits or run clock for this one's.
 *
 * One word goes the other way. The reader stores in `read_count` how many waits it has seen, and
 * the writer restarts the minimum and the maximum when it adds the next one. The reader then checks
 * the sequence once more, and reads again if a flush may have come too soon to see that store.
 */
#pragma once

#include "buckets.h"
#include "thread_abi.h"

/* Of the waits in a row's buckets. */
struct row_totals {
	__u64 count;
	__u64 sum_ns;
	__u64 min_ns;
	__u64 max_ns;
	__u64 read_count; /* user space's: the waits that it has read */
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

/*
 * A bucket wraps, which a subtraction survives. So that it never laps, a thread takes a new row
 * before this many waits are unread. Buckets are most of our memory, and 32 bits would double it.
 */
enum {
	MOST_UNREAD_WAITS = 0xffff - 4 * RECENT_WAITS
};

/* The map holds only as much of this as is used. */
struct row_buckets {
	__u16 fine[FINE_BUCKETS];
	__u16 linear[LINEAR_BUCKETS];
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
	if (totals->count == totals->read_count)
		totals->min_ns = totals->max_ns = wait_ns;
	if (wait_ns < totals->min_ns)
		totals->min_ns = wait_ns;
	if (wait_ns > totals->max_ns)
		totals->max_ns = wait_ns;
	totals->count++;
	totals->sum_ns += wait_ns;
}

_Static_assert(sizeof(struct row_head) == 3 * CACHE_LINE, "a head is three cache lines");
