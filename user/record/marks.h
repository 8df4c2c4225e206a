/* What wakelat adds to a trace beside the kernel's events: long waits, and losses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
	MARK_MAX_CAUSES = 12,
	MARK_MAX_CULPRITS = 8,
};

/* Names of threads and workloads may be any bytes. */
struct wait_mark {
	uint32_t pid;
	uint32_t tid;
	const char *comm;
	uint64_t from_ns; /* where the slice starts: the wait's start, or else the trace's */
	uint64_t end_ns;
	uint64_t wait_ns;
	bool is_open; /* it had not ended at end_ns */
	const char *cause;
	size_t cause_count;
	struct mark_cause {
		const char *name;
		uint64_t ns;
	} causes[MARK_MAX_CAUSES];
	size_t culprit_count;
	struct mark_culprit {
		const char *comm;
		const char *workload;
		uint32_t pid;
		uint64_t ns;
	} culprits[MARK_MAX_CULPRITS];
};

/* A slice "wait: CAUSE" on the thread, and a mark on the track "Long waits" that leads to it. */
void mark_wait(FILE *out, const struct wait_mark *wait);

/* A mark on the track "Lost events". `what` is a plural; a `count` of 0 is not known. */
void mark_loss(FILE *out, uint32_t cpu, uint64_t time_ns, const char *what, uint64_t count);
