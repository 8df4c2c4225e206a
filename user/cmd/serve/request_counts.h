/* One workload's requests and calls, summed over intervals. What was sampled is scaled up. */
#pragma once

#include "cmd/serve/culprits.h"
#include "explain/service.h"

enum {
	REQUESTS_FIRST_LOG2 = 14,
	REQUESTS_LAST_LOG2 = 34,
	REQUESTS_BUCKETS = REQUESTS_LAST_LOG2 - REQUESTS_FIRST_LOG2 + 2, /* the last one is open */
};

/* All zeros is empty. */
struct request_counts {
	bool is_served;
	bool has_called;
	uint64_t buckets[REQUESTS_BUCKETS];
	uint64_t part_ns[PARTS]; /* they add up to the requests' time */
	struct open_count {
		uint64_t scan; /* the number of the scan that found them */
		uint64_t count;
		uint64_t oldest_ns;
	} open;
	struct culprits peers;
	uint64_t calls; /* these two are what `peers` has not been given yet */
	uint64_t call_ns;
};

/* The caller notes the service's peers. */
void request_counts_add(struct request_counts *counts, const struct service *service,
			uint64_t scan);

/* As for a struct counts_type. */
void request_counts_move(struct request_counts *into, struct request_counts *from, uint64_t now_ns);
