/* Reads ld.so's cache, /etc/ld.so.cache. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ld_so_cache_entry {
	const char *name;  /* libc.so.6 */
	const char *path;  /* /lib/x86_64-linux-gnu/libc.so.6 */
	const char *level; /* "x86-64-v3" if the library needs such a CPU, or NULL */
};

/*
 * The entry at `index`, in the order in which ld.so tries them, pointing into `cache`.
 * False at the end, and from the first entry that is damaged.
 */
bool ld_so_cache_entry(const char *cache, size_t size, size_t index, struct ld_so_cache_entry *out);
