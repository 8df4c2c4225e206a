/* What a trace may still need: the last long waits and slow requests, and the open waits. */
#pragma once

#include "trace/marks.h"
#include "sched/causes.h"
#include "sys/workloads.h"

enum {
	RECENT_ENDED_WAITS = 128,
	RECENT_OPEN_WAITS = 128,
};

/* Zeroed but for the first three members, it is empty. It owns nothing. */
struct recent_waits {
	struct workloads *workloads;
	uint64_t min_ns;
	uint64_t listed_from_ns; /* a wait this long is listed on the track "Long waits" */
	uint64_t ended_count;	 /* ever */
	struct wait_mark ended[RECENT_ENDED_WAITS];
	size_t open_count;
	struct wait_mark open[RECENT_OPEN_WAITS];
};

/* Returns the wait as a mark, which holds until the next call. */
const struct wait_mark *recent_waits_add(struct recent_waits *waits, const struct long_wait *wait,
					 bool is_open);

/* The same for a request. NULL without memory. */
const struct wait_mark *recent_waits_add_request(struct recent_waits *waits,
						 const struct ended_request *request,
						 const struct namer *names);

/* Replaces the open waits by those of an interval that has just ended. */
void recent_waits_refresh(struct recent_waits *waits, struct interval *interval);

/* Write the slices, as far as they lie after `from_ns`. */
void recent_waits_mark_ended(const struct recent_waits *waits, FILE *out, uint64_t from_ns);
void recent_waits_mark_open(const struct recent_waits *waits, FILE *out, uint64_t from_ns);
