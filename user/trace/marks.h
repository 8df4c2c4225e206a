/* What wakelat adds to a trace beside the kernel's events: long waits, slow requests, losses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "types.h"

enum {
	MARK_MAX_CAUSES = 8, /* or parts, of which the largest are kept */
	MARK_MAX_CULPRITS = 5,
	MARK_WORKLOAD_SIZE = 192,
};

/* A wait, or a request. Names of threads and workloads may be any bytes. Those of causes are
 * constants. */
struct wait_mark {
	uint32_t pid;
	uint32_t tid;
	char comm[COMM_SIZE];
	uint64_t start_ns;
	uint64_t end_ns;
	bool is_open;			 /* it had not ended at end_ns */
	bool is_listed;			 /* it also gets a mark on the track "Long waits" */
	bool is_request;		 /* the thread is the one that answered it */
	char detail[MARK_WORKLOAD_SIZE]; /* the peer, lock or call of its leading part */
	const char *cause;
	size_t cause_count;
	struct mark_cause {
		const char *name;
		uint64_t ns;
	} causes[MARK_MAX_CAUSES];
	size_t culprit_count;
	struct mark_culprit {
		char comm[COMM_SIZE];
		char workload[MARK_WORKLOAD_SIZE];
		uint32_t pid;
		uint64_t ns;
	} culprits[MARK_MAX_CULPRITS];
};

/*
 * A slice "wait: CAUSE" on the thread, or "request: PART" under "Slow requests". The part before
 * `trace_start_ns` is left out.
 */
void mark_wait(FILE *out, const struct wait_mark *wait, uint64_t trace_start_ns);

struct wait_words {
	char text[256];
};

/* "redis (1617) waited 200ms: contention, behind gzip (2040)", with the names escaped. */
struct wait_words mark_words(const struct wait_mark *wait);

/* A mark on the track "Lost events". `what` is a plural; a `count` of 0 is not known. */
void mark_loss(FILE *out, uint32_t cpu, uint64_t time_ns, const char *what, uint64_t count);
