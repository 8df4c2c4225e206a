/*
 * Names code that a JIT compiler made, from /tmp/perf-PID.map as that process sees it: in its own
 * root, and under the id that it has in its own pid namespace. Anybody can write to /tmp, so the
 * file must be no link, belong to the process's user or to root, and be no older than the process.
 */
#pragma once

#include "symbols/perf_map.h"

enum {
	JIT_FILE_MIB = 128,   /* of one file */
	JIT_MEMORY_MIB = 256, /* for all of them together */
};

struct jit_maps;

struct jit_maps *jit_maps_new(void);
void jit_maps_free(struct jit_maps *maps); /* accepts NULL */

/*
 * Reads what the file has gained if `time_ns`, on CLOCK_MONOTONIC, is later than the last reading.
 * The name lasts until the next jit_maps_sweep().
 */
bool jit_maps_find(struct jit_maps *maps, uint32_t pid, uint64_t time_ns, uint64_t address,
		   struct perf_map_symbol *out);

/* Drops the map of each process that had ended by the previous sweep. */
void jit_maps_sweep(struct jit_maps *maps);

/* Why the first file that was not used was not, as a sentence of raw bytes; or NULL. */
const char *jit_maps_refusal(const struct jit_maps *maps);
