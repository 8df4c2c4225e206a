/* What a fast path gains over doing without, from pairs of stints that followed each other. */
#pragma once

#include "fastpath/estimate.h"
#include "fastpath/period.h"

/* With fewer, the spread of the ratios is little more than a guess. */
#define FEW_PAIRS 4

enum arm {
	ARM_FAST, /* the fast loop decides */
	ARM_PLAIN,
	ARMS
};

struct stint {
	uint64_t ns;
	uint64_t progress;
	uint64_t writes;
	uint64_t sends;
	uint64_t bytes;
	uint64_t waits;
	uint64_t short_waits_ns; /* the time in waits that were short enough to be for an answer */
	uint64_t spun_ns;
	uint64_t requests;
	uint64_t latencies[REQUEST_BUCKETS];
};

struct pair {
	struct stint arms[ARMS];
	bool reports; /* the group has called wakelat_progress(), in this pair or before */
};

void stint_add(struct stint *stint, const struct period *period);

/* What is compared. The first that the group has is taken. */
enum measure {
	MEASURE_REPORTED, /* by wakelat_progress() */
	MEASURE_REQUESTS,
	MEASURE_WRITES,
	MEASURE_BYTES, /* of either, where the fast path only cuts them into smaller pieces */
	MEASURE_HANDOFFS,
};

/* All zeros until there is a pair. Each ratio is a logarithm, of the fast arm to the plain one. */
struct gain {
	unsigned int pairs;
	enum measure measure;
	struct estimate progress;
	struct estimate p50;	  /* of the requests in a stint, from the pairs that had enough */
	struct estimate p99;	  /* likewise */
	struct estimate saved_ns; /* of short waits, for each unit of the measure */
	double events_per_s;	  /* that the measure rests on, in the slower arm */
	double requests_per_s;	  /* likewise; 0 if there are too few to judge by */
	uint64_t requests;	  /* likewise, in all */
	double spin_cpus;	  /* spent on spinning, in the fast arm */
};

/* Takes 1 to ESTIMATE_MAX_VALUES pairs, oldest first. */
struct gain gain_of(const struct pair *pairs, unsigned int count);

static inline bool gain_has_interval(const struct gain *gain)
{
	return estimate_has_interval(&gain->progress);
}

struct ratio {
	double value;
	double low;
	double high;
};

/* Of one of a gain's logarithms. */
struct ratio ratio_of(const struct estimate *estimate);

/* What is proven. The last is for a group without requests, and asks for equal progress. */
bool gain_raises_progress(const struct gain *gain);
bool gain_lowers_median(const struct gain *gain);
bool gain_raises_tail(const struct gain *gain);
bool gain_shortens_response(const struct gain *gain);

static inline bool gain_has_benefit(const struct gain *gain)
{
	return gain_raises_progress(gain) || gain_lowers_median(gain);
}

/* Whether more pairs may well prove it. The last is for any benefit. */
bool gain_may_raise_tail(const struct gain *gain);
bool gain_may_shorten_response(const struct gain *gain);
bool gain_is_promising(const struct gain *gain);

/* The likelier of the two benefits, more progress or a lower median. Above 0 is better. */
struct estimate gain_benefit(const struct gain *gain);

/* "progress" or "handoffs". */
const char *gain_name(const struct gain *gain);
const char *measure_name(enum measure measure);
