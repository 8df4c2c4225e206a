/* A list of process or thread ids. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct pids {
	uint32_t *items;
	size_t count;
	size_t capacity;
};

static inline int pids_compare(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}
