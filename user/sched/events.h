/* The CPUs' rings of single waits, and how finely the kernel samples short ones for them. */
#pragma once

#include <stdbool.h>

#include "causes_abi.h"
#include "probe/mapped.h"

struct sched_bpf;

/* All zeros may be closed. */
struct event_rings {
	struct mapped_array samplers;
	struct mapped_array events;
	struct backlog *backlogs;
	uint32_t cpu_count;
	uint32_t mask;
	uint64_t quantum_ns;
	bool is_sparse; /* a smaller sample will do; set it before events_open() */
};

/* What blaming may cost in one period of the sampler, in entries of the logs. */
enum {
	WORK_BUDGET = 16384
};

/* Before the object is loaded. With no CPUs the rings are left out. */
void events_configure(struct sched_bpf *skeleton, bool with_stacks, int cpus);

int events_open(struct event_rings *rings, struct sched_bpf *skeleton, struct error *err);
void events_close(struct event_rings *rings);

/* In the order of their ends, until `take` fails. Later ones wait, so that the caller gets a turn.
 */
int events_drain(struct event_rings *rings, int (*take)(void *, const struct wait_record *),
		 void *context);

/* Samples more coarsely while the `work` of a period is too much, and more finely when it is
 * little. */
void events_start_period(struct event_rings *rings, uint64_t work);

/* Long waits that a ring had no room for, since the start. */
uint64_t events_lost(const struct event_rings *rings);
