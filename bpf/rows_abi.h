/*
 * Rows in the kernel. Each belongs to one thread, so it has one writer and needs no atomics. Its
 * counters only grow; the loader subtracts its last reading. Row numbers start at 1.
 */
#pragma once

#include "buckets.h"
#include "wait_key.h"

enum {
	RUNNING_BIT = 1
};

struct row_head {
	struct wait_key key; /* always with pid and tid */

	/* The loader looks at this cache line of every row, and at no other of a quiet one. */
	__u64 sequence; /* twice the count of waits, plus one while a wait is being added */
	__u64 read_at;	/* the loader's: the sequence that it last read; max_ns restarts there */
	__u64 sum_ns;
	__u64 max_ns;
	/* Twice the run time. While RUNNING_BIT is set, twice the clock must be added to it. */
	__u64 run;
	__u64 serial;  /* shared by one thread's rows */
	__u32 older;   /* the thread's row before this one */
	__u32 retired; /* on a thread's newest row: none of its rows will be written again */
	__u64 unused;
};

struct row_buckets {
	__u32 fine[FINE_BUCKETS];
	__u32 linear[LINEAR_BUCKETS];
} __attribute__((aligned(CACHE_LINE)));

/* The key of the map that finds a thread's older rows. */
struct row_name {
	__u64 serial;
	struct wait_key key;
};

struct row_pool {
	__u64 taken;
	__u64 retired;
	__u64 returned;	  /* by the loader, which also pushes their numbers on `free_rows` */
	__u64 high_water; /* no row above it has been used; it may overshoot the pool's size */
	__u64 serials;
	__u64 opened_ns; /* by the loader: no run time from before this is counted */
	__u32 bell_armed;
	__u32 unused;
};

_Static_assert(sizeof(struct row_head) == 2 * CACHE_LINE, "a head is two cache lines");
