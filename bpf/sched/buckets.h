/* Which bucket a wait falls in. Shared by the BPF programs and user space. */
#pragma once

#include "types.h"

enum {
	LINEAR_BUCKETS = 80, /* the last one is open */
	DEFAULT_BUCKET_NS = 1024,
	/* Waits up to 2^40 ns (18 minutes) have fine buckets; one open bucket takes the rest. */
	FINE_MAX_LOG2 = 40,
	FINE_BUCKETS = (FINE_MAX_LOG2 - 2) * 8 + 1,
	/* A governor keeps requests in the fine buckets from 1 us to 1 s. Both ends are open. */
	FIRST_REQUEST_BUCKET = 64,
	REQUEST_BUCKETS = 160,
};

/*
 * log2 bucket N holds 2^(N-1)+1 to 2^N, and eight fine buckets split it evenly. Up to 16 ns each
 * value has its own fine bucket, but for 0, which joins 1.
 */
ALWAYS_INLINE __u32 fine_bucket(__u64 ns)
{
	__u64 rest = ns ? ns - 1 : 0;
	__u64 shift = 0, step;

	/* Shift until 8 <= rest <= 15. BPF cannot count leading zeros. */
	if (__builtin_expect(rest >> 20 != 0, 0)) {
		if (rest >> FINE_MAX_LOG2)
			return FINE_BUCKETS - 1;
		shift = rest >> 36 ? 32 : 16;
		rest >>= shift;
	}
	/*
	 * Among short waits a branch would predict badly: use the sign of a subtraction. If clang
	 * knew the range, it would branch after all.
	 */
	HIDE_VALUE(rest);
	step = (0xfff - rest) >> 63;
	HIDE_VALUE(step);
	rest >>= step * 8;
	shift += step * 8;
	HIDE_VALUE(rest);
	step = (0xff - rest) >> 63;
	HIDE_VALUE(step);
	rest >>= step * 4;
	shift += step * 4;
	/* A table in a word: the bits in each value of the upper four. */
	step = 0x4444444433332210ULL >> (rest >> 4) * 4 & 7;
	return (shift + step) * 8 + (rest >> step);
}

ALWAYS_INLINE __u32 linear_bucket(__u64 ns, __u64 width_ns)
{
	/* The default width spares a division. */
	__u64 bucket = width_ns == DEFAULT_BUCKET_NS ? ns / DEFAULT_BUCKET_NS : ns / width_ns;

	return bucket < LINEAR_BUCKETS ? bucket : LINEAR_BUCKETS - 1;
}

ALWAYS_INLINE __u32 request_bucket(__u64 ns)
{
	__u32 fine = fine_bucket(ns);
	__u32 bucket = fine > FIRST_REQUEST_BUCKET ? fine - FIRST_REQUEST_BUCKET : 0;

	return bucket < REQUEST_BUCKETS ? bucket : REQUEST_BUCKETS - 1;
}
