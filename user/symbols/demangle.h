/* C++ names as their source spells them. Pure. */
#pragma once

#include <stdbool.h>

#define DEMANGLED_SIZE 2048

enum demangle_form {
	DEMANGLE_NAME,	    /* shop::Cart::add */
	DEMANGLE_SIGNATURE, /* shop::Cart::add(int) const */
};

/* Returns `buffer`; or `name` itself if that is not mangled, or would not fit. */
const char *demangle(const char *name, enum demangle_form form, char buffer[DEMANGLED_SIZE]);

/*
 * Whether `symbol` is an entry of the function that a person calls `wanted`. A C++ name without
 * parameters stands for all overloads and instances. A compiler's specialised copy
 * (f.constprop.0) is an entry; a fragment that is jumped to (f.cold, f.part.0) is not.
 */
bool demangle_matches(const char *symbol, const char *wanted);
