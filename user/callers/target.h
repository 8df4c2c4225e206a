/* What the user asks for: [LIB:]FUNC. Pure. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

struct target {
	char library[PATH_MAX]; /* "" if none was named */
	const char *function;	/* points into the text */
};

/* The colons of a C++ name, as in shop::Cart::add, separate nothing. */
int target_parse(const char *text, struct target *out, struct error *err);

bool target_is_kernel(const struct target *target);
bool target_is_vdso(const struct target *target);
