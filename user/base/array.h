/* Small helpers for arrays and numbers. */
#pragma once

#include <stdint.h>
#include <sys/param.h> /* MIN, MAX, roundup and howmany */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The least power of two that is not below `least`. */
static inline uint64_t power_of_two_from(uint64_t least)
{
	return least > 1 ? UINT64_C(1) << (64 - __builtin_clzll(least - 1)) : 1;
}

/* By bisection, the first `index` below `end` for which `is_before` does not hold; or `end`. */
#define PARTITION_POINT(index, first, end, is_before)                                              \
	__extension__({                                                                            \
		uint64_t low_ = (first), high_ = (end);                                            \
                                                                                                   \
		while (low_ < high_) {                                                             \
			uint64_t index = low_ + (high_ - low_) / 2;                                \
                                                                                                   \
			if (is_before)                                                             \
				low_ = (index) + 1;                                                \
			else                                                                       \
				high_ = (index);                                                   \
		}                                                                                  \
		low_;                                                                              \
	})
