/*
 * The names that a JIT compiler gives its code in perf-PID.map, a line "START SIZE NAME" for each
 * piece, with the numbers in hex. The text is untrusted. Pure.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	PERF_MAP_LINE_MAX = 4096, /* the rest of a longer line is cut off */
};

struct perf_map;

struct perf_map_symbol {
	const char *name; /* raw bytes; they last until the next perf_map_feed() */
	uint64_t offset;
};

struct perf_map *perf_map_new(void);
void perf_map_free(struct perf_map *map); /* accepts NULL */

/*
 * Takes the next bytes of the file. A line counts once it has ended, and one that makes no sense is
 * skipped. Returns 0 or -ENOMEM.
 */
int perf_map_feed(struct perf_map *map, const char *bytes, size_t size);

/* A compiler reuses memory, so of the lines that cover `address` the last one holds. */
bool perf_map_find(struct perf_map *map, uint64_t address, struct perf_map_symbol *out);

/* The bytes that it holds. */
size_t perf_map_memory(const struct perf_map *map);
