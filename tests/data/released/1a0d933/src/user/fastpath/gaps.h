/* The scale on which clients count how long they waited. Header only: libwakelat shares it. */
#pragma once

#include <stdint.h>

#define GAP_BUCKETS 20
#define GAP_OPEN_BUCKET (GAP_BUCKETS - 1)

/* No budget is longer: a spin of a millisecond saves nothing that a user could notice. */
#define SPIN_LIMIT_NS 1000000U

/* The longest gap of a bucket. The open bucket has none, and answers with a stand-in. */
static inline uint32_t gap_upper_ns(unsigned int bucket)
{
	static const uint16_t upper_us[GAP_BUCKETS] = {
		1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320, 448, 640, 1000, 4000,
	};

	return upper_us[bucket] * 1000U;
}

static inline uint32_t gap_lower_ns(unsigned int bucket)
{
	return bucket ? gap_upper_ns(bucket - 1) : 0;
}

static inline uint32_t gap_middle_ns(unsigned int bucket)
{
	return (gap_lower_ns(bucket) + gap_upper_ns(bucket)) / 2;
}

static inline unsigned int gap_bucket(uint64_t ns)
{
	unsigned int bucket = 0;

	while (bucket < GAP_OPEN_BUCKET && ns > gap_upper_ns(bucket))
		bucket++;
	return bucket;
}

/* How many of these gaps were at most `ns` long, taking a bucket's gaps as evenly spread. */
static inline uint64_t gaps_within(const uint64_t gaps[GAP_BUCKETS], uint64_t ns)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < GAP_OPEN_BUCKET && ns > gap_lower_ns(i); i++) {
		uint64_t width_us = (gap_upper_ns(i) - gap_lower_ns(i)) / 1000;

		if (ns >= gap_upper_ns(i))
			count += gaps[i];
		else
			count += gaps[i] * ((ns - gap_lower_ns(i)) / 1000) / width_us;
	}
	return count;
}

static inline uint64_t gaps_total(const uint64_t gaps[GAP_BUCKETS])
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < GAP_BUCKETS; i++)
		count += gaps[i];
	return count;
}
