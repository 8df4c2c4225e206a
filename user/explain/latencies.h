/*
 * The latencies of many requests, with their parts. The parts are summed for each bucket of the
 * histogram, so those of any range of percentiles can be had, also after a merge.
 */
#pragma once

#include "explain/parts.h"
#include "stats/histogram.h"

enum {
	HOLDUPS_KEPT = 96, /* further ones lose their culprit */
	/* Without one there is each part, each reason for a hold, and each part behind a queue. */
	MOST_HOLDUPS = HOLDUPS_KEPT + PARTS + HOLD_REASONS + PARTS,
	RECENT_INCIDENTS = 8,
};

/* A part and its culprit, over all requests. */
struct holdup {
	struct slice slice; /* the times are sums, and the rest is of the longest stretch */
	uint64_t requests;  /* that spent SLOW_WAIT_NS or more in it */
	uint64_t worst_ns;  /* of one request */
	/* The longest stretches of those requests. Stretches that overlap are one incident. */
	uint64_t incidents;
	uint64_t incident_ns;
	struct time_span recent[RECENT_INCIDENTS];
};

/* One bucket of the histogram. */
struct band {
	uint32_t index;
	uint64_t count;
	uint64_t sum_ns;
	/* For parts, a request that began before we looked is in the bucket of the time that was
	 * seen. */
	uint64_t seen_count;
	uint64_t seen_ns;
	uint64_t split_count; /* of those, how many the next member stands for */
	VECTOR(uint64_t) ns;  /* by holdup */
};

/* All zeros is empty. */
struct latencies {
	uint64_t count;
	uint64_t max_ns;
	VECTOR(struct band) bands; /* by rising index */
	VECTOR(struct holdup) holdups;
};

void latencies_release(struct latencies *latencies);

/* Every slow request is worth splitting, and a sample of the others. */
bool latencies_want_split(const struct latencies *latencies, uint64_t ns, uint64_t weight);

/*
 * A request that stands for `weight`. `slices` may be NULL, and then the next that has some stands
 * for this one too. 0 or -ENOMEM.
 */
int latencies_add(struct latencies *latencies, uint64_t ns, uint64_t weight,
		  const struct slices *slices);
int latencies_merge(struct latencies *into, const struct latencies *from);

/* As histogram_percentile(), but nearer, as the bucket's mean is known. */
uint64_t latencies_percentile(const struct latencies *latencies, unsigned int permille);

enum request_group {
	TYPICAL, /* those around the median */
	SLOWEST,
	GROUPS
};

/* A group's mean time in each holdup. */
struct profile {
	uint64_t count; /* of its requests */
	uint64_t total_ns;
	uint64_t unsplit_ns; /* of the total, in requests whose bucket had none that was split */
	uint64_t ns[MOST_HOLDUPS];
};

void latencies_profile(const struct latencies *latencies, enum request_group group,
		       struct profile *profile);

/* The time of all requests. What was not split or not seen is IN_UNKNOWN. */
void latencies_parts(const struct latencies *latencies, uint64_t ns[PARTS]);
