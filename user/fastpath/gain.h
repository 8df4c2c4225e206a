/* What spinning gains over parking, from pairs of stints that followed each other. */
#pragma once

#include "fastpath/estimate.h"
#include "fastpath/period.h"

/*
 * Under a load that cycles, ratios gather at two values, one on each side of the truth. A few can
 * then agree far more often than Student's interval allows, so it is widened below this many.
 */
#define PAIRS_FOR_STUDENT 7

enum arm {
	ARM_SPIN, /* the fast loop decides */
	ARM_PARK,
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
};

struct pair {
	struct stint arms[ARMS];
	bool reports; /* the group has called wakelat_progress(), in this pair or before */
};

void stint_add(struct stint *stint, const struct period *period);

/* What is compared. The first that the group has is taken. */
enum measure {
	MEASURE_REPORTED, /* by wakelat_progress() */
	MEASURE_WRITES,
	MEASURE_BYTES, /* of those, where spinning only cuts them into smaller pieces */
	MEASURE_HANDOFFS,
};

/* All zeros until there is a pair. */
struct gain {
	unsigned int pairs;
	enum measure measure;
	struct estimate log_ratio; /* of the spinning rate to the parked one */
	double latest;		   /* the last pair's log ratio */
	struct estimate saved_ns;  /* of short waits, for each unit of the measure */
	double events_per_s;	   /* that the measure rests on, in the slower arm */
	double spin_cpus;	   /* spent on spinning, in the spinning arm */
};

/* Takes 1 to ESTIMATE_MAX_VALUES pairs, oldest first. */
struct gain gain_of(const struct pair *pairs, unsigned int count);

static inline bool gain_has_interval(const struct gain *gain)
{
	return gain->pairs >= ESTIMATE_MIN_VALUES;
}

/* The ratio and its interval, once it has one. */
double gain_ratio(const struct gain *gain);
double gain_low(const struct gain *gain);
double gain_high(const struct gain *gain);

bool gain_is_proven(const struct gain *gain);

/* Whether spinning is shown to shorten the group's response, and to cost it next to no progress. */
bool gain_shortens_response(const struct gain *gain);

/* Whether more pairs may well show that; and whether they may well show either. */
bool gain_may_shorten_response(const struct gain *gain);
bool gain_is_promising(const struct gain *gain);

/* "progress" or "handoffs". */
const char *gain_name(const struct gain *gain);
const char *measure_name(enum measure measure);
