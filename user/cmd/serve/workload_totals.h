/* Each workload's time by cause and by culprit, summed over intervals. */
#pragma once

#include "cmd/serve/request_counts.h"
#include "explain/interval.h"
#include "explain/names.h"

struct workload_counts {
	uint64_t run_ns;
	uint64_t wait_ns[CAUSES]; /* they add up to its threads' exact waiting time */
	uint64_t stalls[CAUSES];
	struct culprits culprits; /* of wait_ns[CAUSE_CONTENTION] */
	struct request_counts requests;
};

struct workload_totals;

/* With `hides_processes`, those outside a unit or a container are `other`. NULL without memory. */
struct workload_totals *workload_totals_new(size_t limit, bool hides_processes);
void workload_totals_free(struct workload_totals *totals); /* accepts NULL */

/* Returns 0, or -ENOMEM after it has added a part of it. */
int workload_totals_add(struct workload_totals *totals, const struct interval *interval,
			const struct namer *namer);

/* Of struct workload_counts. End its interval after each workload_totals_add(). */
struct label_sets *workload_totals_sets(struct workload_totals *totals);

/* Reads a set's or a culprit's labels. It has no unit, and borrows the strings. */
struct workload workload_of_labels(const char *labels);

/* The number of the latest scan for open requests. */
uint64_t workload_totals_scans(const struct workload_totals *totals);

/* Of the time lately, for which their hooks were detached. */
struct unseen_shares {
	double requests;
	double softirqs;
};

struct unseen_shares workload_totals_unseen(const struct workload_totals *totals);
