/* The CPUs' rings of single waits, and how finely the kernel samples short ones for them. */
#pragma once

#include <stdbool.h>

#include "causes_abi.h"
#include "probe/mapped.h"

struct ring_plan;
struct sched_bpf;

/* All zeros may be closed. */
struct event_rings {
	struct mapped_array cursors;
	struct mapped_array events;
	struct backlog *backlogs;
	uint32_t cpu_count;
	uint32_t mask;
	struct sampler *sampler;
	unsigned int level;  /* of thinning */
	unsigned int drains; /* in this round */
	uint64_t work;
	bool is_sparse; /* a smaller sample will do; set it before events_open() */
};

/* What blaming may cost between two regular drains, in entries of the logs. */
enum {
	WORK_BUDGET = 16384
};

/* Before the object is loaded. With no CPUs the rings are left out. */
void events_configure(struct sched_bpf *skeleton, bool with_stacks, const struct ring_plan *plan);

int events_open(struct event_rings *rings, struct sched_bpf *skeleton, struct error *err);
void events_close(struct event_rings *rings);

/* In the order of their ends, until `take` fails. Later ones wait, so the caller gets a turn. */
int events_drain(struct event_rings *rings, int (*take)(void *, const struct wait_record *),
		 void *context);

/*
 * Thins the sample while the `work` of blaming it is too much, and thickens it when that is little.
 * Returns by how many steps it is thinned.
 */
unsigned int events_end_drain(struct event_rings *rings, uint64_t work);

/* Long waits that a ring had no room for, since the start. */
uint64_t events_lost(const struct event_rings *rings);
