/* Works out, from the CPUs' logs, what a wait was spent on. */
#pragma once

#include "explain/blame.h"
#include "explain/logs.h"
#include "explain/names.h"

struct blame_source {
	const struct logs *logs;
	/* A wait that spans more entries than this is sampled at a quarter as many moments. */
	uint32_t walk_limit;
	bool has_sched_ext; /* ordinary threads then wait in no CPU's queue that we can see */
	const struct namer *names;
	uint64_t isolated_cpus[AFFINITY_WORDS]; /* the scheduler moves no thread there */
};

/*
 * Fills an empty `blame` with the part of the wait from `from_ns` on, which is also the part that
 * its throttled time and flags must be of. Returns how many entries that took, or -ENOMEM.
 */
long blame_wait(struct blame *blame, const struct wait_event *wait, uint64_t from_ns,
		const struct blame_source *source);
