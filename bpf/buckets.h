/* Which bucket a wait falls in. Shared by the BPF programs and the loader. */
#pragma once

#include "types.h"

enum {
	LINEAR_BUCKETS = 80, /* the last one is open */
	DEFAULT_BUCKET_NS = 1024,
	/* Waits up to 2^40 ns (18 minutes) have fine buckets; one open bucket takes the rest. */
	FINE_MAX_LOG2 = 40,
	FINE_BUCKETS = (FINE_MAX_LOG2 - 2) * 8 + 1,
};

/*
 * log2 bucket N holds 2^(N-1)+1 to 2^N, and eight fine buckets split it evenly. Up to 16 ns each
 * value has its own fine bucket, but for 0, which joins 1.
 */
static inline __attribute__((always_inline)) __u32 fine_bucket(__u64 ns)
{
	__u64 rest = ns ? ns - 1 : 0;
	__u64 shift, step;

	if (rest >> FINE_MAX_LOG2)
		return FINE_BUCKETS - 1;
		/*
		 * Shift until 8 <= rest <= 15. BPF cannot count leading zeros, and branches on a
		 * wait's length predict badly, so each step takes its answer from the sign of a
		 * subtraction.
		 */
#define FINE_STEP(log2_bits)                                                                       \
	step = (((8ULL << (1 << (log2_bits))) - 1 - rest) >> 63) << (log2_bits);                   \
	KEEP_BRANCHLESS(step);                                                                     \
	rest >>= step;                                                                             \
	shift += step
	shift = 0;
	if (rest >> 35) {
		rest >>= 32;
		shift = 32;
	}
	FINE_STEP(4);
	FINE_STEP(3);
	FINE_STEP(2);
	FINE_STEP(1);
	FINE_STEP(0);
#undef FINE_STEP
	return shift * 8 + rest;
}

static inline __attribute__((always_inline)) __u32 linear_bucket(__u64 ns, __u64 width_ns)
{
	/* The default width spares a division. */
	__u64 bucket = width_ns == DEFAULT_BUCKET_NS ? ns / DEFAULT_BUCKET_NS : ns / width_ns;

	return bucket < LINEAR_BUCKETS ? bucket : LINEAR_BUCKETS - 1;
}
