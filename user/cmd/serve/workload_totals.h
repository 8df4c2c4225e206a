/* Each workload's time by cause and by culprit, summed over intervals. */
#pragma once

#include "cmd/serve/culprits.h"
#include "explain/interval.h"
#include "explain/names.h"

struct workload_counts {
	uint64_t run_ns;
	uint64_t wait_ns[CAUSES]; /* they add up to its threads' exact waiting time */
	uint64_t stalls[CAUSES];
	struct culprits culprits; /* of wait_ns[CAUSE_CONTENTION] */
};

struct workload_totals;

/* With `hides_processes`, those outside a unit or a container are `other`. NULL without memory. */
struct workload_totals *workload_totals_new(size_t limit, bool hides_processes);
void workload_totals_free(struct workload_totals *totals); /* accepts NULL */

/* `threads` are an interval's. Returns 0, or -ENOMEM after it has added a part of them. */
int workload_totals_add(struct workload_totals *totals, const struct hash_map *threads,
			const struct namer *namer);

/* Of struct workload_counts. End its interval after each workload_totals_add(). */
struct label_sets *workload_totals_sets(struct workload_totals *totals);

/* Reads a set's or a culprit's labels. It has no unit, and borrows the strings. */
struct workload workload_of_labels(const char *labels);
