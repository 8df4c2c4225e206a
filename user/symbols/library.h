/* Finds a library as the loader would, and a function in it. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "symbols/image.h"

struct library_function {
	uint64_t offset; /* in the file: what a uprobe wants */
	bool is_ifunc;	 /* `offset` is that of a resolver, which runs once, not of the function */
};

/*
 * `name` is a path (it has a slash), a library ("libc.so.6", "libc" or "c") or a program on PATH.
 * Libraries are looked for in LD_LIBRARY_PATH, the loader's cache and its own directories.
 * An unknown name is bad input, and its message has the nearest names.
 */
int library_resolve(const char *name, char path[PATH_MAX], struct error *err);

/* The definition of `function` that a program linked today would get. Errors as above. */
int library_find_function(const char *path, const char *function, struct library_function *out,
			  struct error *err);

/* Opens the ELF file at `path`, or says why it is none. */
int library_open(const char *path, struct image **out, struct error *err);

/* Whether the file "libc.so.6" or "libc-2.31.so" is what a person means by "libc" or "c". */
bool library_is_named(const char *file_name, const char *name);

/*
 * Where the loader would find `needed` for the file `user` at `user_path`, by its RPATH and
 * RUNPATH too.
 */
bool library_find_needed(const char *needed, struct image *user, const char *user_path,
			 char path[PATH_MAX]);
