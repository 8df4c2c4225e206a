/* Seeded noise for simulations. */
#pragma once

#include <math.h>

#include "unit/unit.h"

static inline double next_uniform(uint64_t *seed)
{
	return ((double)(next_random(seed) >> 11) + 0.5) / 0x1p53;
}

static inline double next_normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(next_uniform(seed)));

	return radius * cos(2 * M_PI * next_uniform(seed));
}
