/* perf's sideband events: who maps code, forks and execs. Read as `perf record` reads them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbols/maps.h"

struct sideband;

struct sideband_event {
	enum {
		SIDEBAND_MAP,
		SIDEBAND_FORK,
		SIDEBAND_EXEC,
		SIDEBAND_LOST
	} kind;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint32_t pid;
	uint32_t parent;	   /* SIDEBAND_FORK */
	struct code_region region; /* SIDEBAND_MAP */
};

/* Returns 0 or the negative errno of perf_event_open(). Needs CAP_PERFMON. */
int sideband_open(struct sideband **out);
void sideband_close(struct sideband *sideband); /* accepts NULL */

/* Readable when the buffers are a quarter full. */
int sideband_fd(const struct sideband *sideband);

/* Follows CPUs that came online since the last call. True if events may have been missed. */
bool sideband_follow_cpus(struct sideband *sideband);

/* Hands over every event up to `until_ns`, oldest first. Returns 0 or what `apply` failed with. */
int sideband_drain(struct sideband *sideband, uint64_t until_ns,
		   int (*apply)(const struct sideband_event *event, void *context), void *context);
