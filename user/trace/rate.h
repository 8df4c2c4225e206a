/* A token bucket, kept as the time at which it will be full again. Zero is full. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Takes a token, unless `burst` are out. One comes back each `period_ns`. */
static inline bool rate_take(uint64_t *full_at_ns, uint64_t now_ns, uint64_t period_ns,
			     unsigned int burst)
{
	uint64_t from_ns = *full_at_ns > now_ns ? *full_at_ns : now_ns;

	if (from_ns - now_ns > (burst - 1) * period_ns)
		return false;
	*full_at_ns = from_ns + period_ns;
	return true;
}
