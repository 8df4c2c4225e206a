/* What the user asks for: [LIB:]FUNC. Pure. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

struct function_name {
	char library[PATH_MAX]; /* "" if none was named */
	const char *function;	/* points into the text */
};

/* The colons of a C++ name, as in shop::Cart::add, separate nothing. */
int function_name_parse(const char *text, struct function_name *out, struct error *err);

bool function_name_is_kernel(const struct function_name *name);
bool function_name_is_vdso(const struct function_name *name);
