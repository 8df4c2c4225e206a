/* The rules by which the heaviest few are listed: label sets, and each victim's culprits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct rank {
	uint64_t score; /* recent time, in nanoseconds */
	bool is_listed;
};

/* How much heavier a newcomer must be, so that two of about the same weight do not trade places. */
struct rank_margin {
	uint64_t times;
	uint64_t plus_ns;
};

/* Once for each interval. A score halves in about eleven. */
static inline void score_decay(uint64_t *score)
{
	*score -= *score / 16;
}

static inline bool rank_outweighs(struct rank newcomer, struct rank holder,
				  struct rank_margin margin)
{
	return newcomer.score > margin.times * holder.score + margin.plus_ns;
}

/* For sorting. */
static inline int rank_heaviest_first(struct rank a, struct rank b)
{
	return COMPARE(b.score, a.score);
}
