/* Finds a library as ld.so would. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"
#include "symbols/image.h"

/*
 * `name` is a path (it has a slash), a library ("libc.so.6", "libc" or "c") or a program on PATH.
 * Libraries are looked for in LD_LIBRARY_PATH, ld.so's cache and its own directories.
 * An unknown name is bad input, and its message has the nearest names.
 */
int library_resolve(const char *name, char path[PATH_MAX], struct error *err);

/* Opens the ELF file at `path`, which may start with /proc/PID/root, or says why it is none. */
int library_open(const char *path, struct image **out, struct error *err);

/* Whether the file "libc.so.6" or "libc-2.31.so" is what a person means by "libc" or "c". */
bool library_is_named(const char *file_name, const char *name);

/*
 * Where ld.so would find `needed` for the file `user` at `user_path`, by its RPATH and
 * RUNPATH too.
 */
bool library_find_needed(const char *needed, struct image *user, const char *user_path,
			 char path[PATH_MAX]);
