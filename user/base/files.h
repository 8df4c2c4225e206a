/* Small helpers for files and descriptors. */
#pragma once

#include <limits.h>
#include <stddef.h>

/* Accepts a negative `fd`. */
void close_if_open(int fd);

/* Reads up to size - 1 bytes as a string, without the last newline. Returns 0 or -errno. */
int read_small_file(const char *path, char *text, size_t size);

/* Finds a program as a shell does. Returns 0 or -errno. */
int find_program(const char *name, char path[PATH_MAX]);
