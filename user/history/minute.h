/* The lines `usual` of a history: each service's requests, summed for a minute. */
#pragma once

#include <stdio.h>

#include "explain/reports.h"
#include "history/ration.h"

struct minute_sums {
	struct hash_map services;
	struct time_span span; /* empty until a period is added */
	uint64_t unseen_ns;
	int left_out; /* workloads that found no room, counted in each period */
};

struct minute_sums minute_empty(void);
void minute_release(struct minute_sums *minute);

/* `reports` are of one period, by workload. Returns 0 or -ENOMEM. */
int minute_add(struct minute_sums *minute, const struct reports *reports);

/* Leaves it empty. Returns how many lines had no room or no ration, or -ENOMEM. */
int minute_write(struct minute_sums *minute, FILE *out, struct rations *rations,
		 const struct namer *names);
