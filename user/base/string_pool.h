/* Copies of strings that are freed together. All zeros is empty. */
#pragma once

#include "base/vector.h"

struct string_pool {
	VECTOR(char *) strings;
	bool has_failed; /* for want of memory; check it once, at the end */
};

/* A copy of up to `max` bytes, or "" without memory. */
const char *string_pool_add(struct string_pool *pool, const char *text, size_t max);
int string_pool_release(struct string_pool *pool); /* -ENOMEM if it had failed */
