/* The kernel's own record of who maps code, forks and execs, read as `perf record` reads it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbols/maps.h"

struct changes;

struct change {
	enum {
		CHANGE_MAP,
		CHANGE_FORK,
		CHANGE_EXEC,
		CHANGE_LOST
	} kind;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint32_t pid;
	uint32_t parent;	   /* CHANGE_FORK */
	struct code_region region; /* CHANGE_MAP */
};

/* Returns 0 or the negative errno of perf_event_open(). Needs CAP_PERFMON. */
int changes_open(struct changes **out);
void changes_close(struct changes *changes); /* accepts NULL */

/* Readable when the buffers are a quarter full. */
int changes_fd(const struct changes *changes);

/* Follows the CPUs that have come online since the last call. True if changes may have been missed.
 */
bool changes_follow_cpus(struct changes *changes);

/* Hands over every change up to `until_ns`, oldest first. Returns 0 or what `apply` failed with. */
int changes_drain(struct changes *changes, uint64_t until_ns,
		  int (*apply)(const struct change *change, void *context), void *context);
