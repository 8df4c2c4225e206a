#include "fastpath/gain.h"

#include <math.h>

#include "base/array.h"

/* A longer wait is for the next request, and not part of the response to one. */
#define SHORT_WAIT_NS 224000

/* Fewer than these are a log or a heartbeat, which say nothing about the work. */
#define LEAST_WRITES_PER_S 50
#define LEAST_SENDS_PER_S 2
/* Fewer than these may be health checks. */
#define LEAST_REQUESTS_PER_S 50
/* A stint with fewer has no percentiles worth the name. */
#define LEAST_REQUESTS 25

/*
 * Added to each side of the interval. Both arms carry the shim and the counter, which costs more in
 * the arm that makes more system calls. No number of pairs can tell a gain this small from that.
 */
#define SYSTEMATIC_ERROR 0.03

#define WORTH_A_LOOK 1.1
#define EQUAL_PROGRESS 0.02 /* as a log ratio */
#define SMALLER_WRITES 0.01 /* likewise */
#define LONGER_TAIL 0.05    /* likewise */
#define LEAST_SAVING_NS 1000

void stint_add(struct stint *stint, const struct period *period)
{
	stint->ns += period->length_ns;
	stint->progress += period->progress;
	stint->writes += period->writes;
	stint->sends += period->sends;
	stint->bytes += period->bytes;
	stint->waits += period_waits(period);
	for (int i = 0; i < REQUEST_BUCKETS; i++) {
		stint->latencies[i] += period->requests[i];
		stint->requests += period->requests[i];
	}
	for (const struct period_role *role = period->roles; role < period->roles + ROLES; role++) {
		stint->spun_ns += role->spun_ns;
		for (unsigned int i = 0; gap_upper_ns(i) <= SHORT_WAIT_NS; i++)
			stint->short_waits_ns +=
				(role->won[i] + role->parked[i]) * gap_middle_ns(i);
	}
}

static double units(const struct stint *stint, enum measure measure)
{
	const uint64_t counts[] = {
		[MEASURE_REPORTED] = stint->progress,
		[MEASURE_REQUESTS] = stint->requests,
		[MEASURE_WRITES] = stint->writes + stint->sends,
		[MEASURE_BYTES] = stint->bytes,
		[MEASURE_HANDOFFS] = stint->waits,
	};

	return (double)counts[measure];
}

/* Half a unit is added to each rate, so that an empty stint has a finite ratio. */
static double log_ratio(const struct pair *pair, enum measure measure)
{
	const struct stint *fast = &pair->arms[ARM_FAST];
	const struct stint *plain = &pair->arms[ARM_PLAIN];
	double half_unit = 1 / (double)(fast->ns + plain->ns);

	return log((units(fast, measure) / (double)fast->ns + half_unit) /
		   (units(plain, measure) / (double)plain->ns + half_unit));
}

static double log_size_ratio(const struct pair *pair, enum measure measure)
{
	return log_ratio(pair, MEASURE_BYTES) - log_ratio(pair, measure);
}

static double saved_ns(const struct pair *pair, enum measure measure)
{
	const struct stint *fast = &pair->arms[ARM_FAST];
	const struct stint *plain = &pair->arms[ARM_PLAIN];

	return (double)plain->short_waits_ns / MAX(units(plain, measure), 1) -
	       (double)fast->short_waits_ns / MAX(units(fast, measure), 1);
}

static struct estimate over_pairs(const struct pair *pairs, unsigned int count,
				  double (*value)(const struct pair *, enum measure),
				  enum measure measure)
{
	double values[ESTIMATE_MAX_VALUES];

	for (unsigned int i = 0; i < count; i++)
		values[i] = value(&pairs[i], measure);
	return estimate_of(values, count);
}

/* In the first bucket's lower ends. Requests are taken to be spread evenly over their bucket. */
static double percentile(const struct stint *stint, double share)
{
	double rank = share * (double)stint->requests;
	int bucket = 0;

	while (bucket < REQUEST_BUCKETS - 1 && rank > (double)stint->latencies[bucket])
		rank -= (double)stint->latencies[bucket++];
	return ldexp(1 + (bucket % 8 + rank / (double)MAX(stint->latencies[bucket], 1)) / 8,
		     bucket / 8);
}

static struct estimate latency_over_pairs(const struct pair *pairs, unsigned int count,
					  double share)
{
	double values[ESTIMATE_MAX_VALUES];
	unsigned int usable = 0;

	for (const struct pair *pair = pairs; pair < pairs + count; pair++) {
		const struct stint *fast = &pair->arms[ARM_FAST], *plain = &pair->arms[ARM_PLAIN];

		if (MIN(fast->requests, plain->requests) >= LEAST_REQUESTS)
			values[usable++] = log(percentile(fast, share) / percentile(plain, share));
	}
	return estimate_of(values, usable);
}

static struct stint sum_of(const struct pair *pairs, unsigned int count, enum arm arm)
{
	struct stint sum = { 0 };

	for (const struct pair *pair = pairs; pair < pairs + count; pair++) {
		sum.ns += pair->arms[arm].ns;
		sum.progress += pair->arms[arm].progress;
		sum.writes += pair->arms[arm].writes;
		sum.sends += pair->arms[arm].sends;
		sum.requests += pair->arms[arm].requests;
		sum.waits += pair->arms[arm].waits;
		sum.spun_ns += pair->arms[arm].spun_ns;
	}
	return sum;
}

static bool has_requests(const struct stint *fast, const struct stint *plain)
{
	return (double)(fast->requests + plain->requests) >
	       3 + LEAST_REQUESTS_PER_S * (double)(fast->ns + plain->ns) / 1e9;
}

static double slower_rate(const struct stint *fast, const struct stint *plain, enum measure measure)
{
	return 1e9 * MIN(units(fast, measure) / (double)fast->ns,
			 units(plain, measure) / (double)plain->ns);
}

/* It treats both arms alike, so the choice favours neither. */
static enum measure choose_measure(const struct stint *fast, const struct stint *plain)
{
	double seconds = (double)(fast->ns + plain->ns) / 1e9;

	if (has_requests(fast, plain))
		return MEASURE_REQUESTS;
	if ((double)(fast->sends + plain->sends) > 1 + LEAST_SENDS_PER_S * seconds ||
	    units(fast, MEASURE_WRITES) + units(plain, MEASURE_WRITES) >
		    3 + LEAST_WRITES_PER_S * seconds)
		return MEASURE_WRITES;
	return MEASURE_HANDOFFS;
}

/*
 * A program that flushes once a wakeup writes more often when it wakes sooner, without doing more.
 * Pipelined requests split up in the same way, but their bytes are known only if sends are counted.
 */
static bool units_shrink(const struct pair *pairs, unsigned int count, enum measure measure,
			 const struct stint *sum)
{
	struct estimate size;

	if (measure != MEASURE_WRITES &&
	    (measure != MEASURE_REQUESTS || 2 * sum->sends < sum->requests))
		return false;
	size = over_pairs(pairs, count, log_size_ratio, measure);
	return size.mean + 2 * size.error < -SMALLER_WRITES;
}

struct gain gain_of(const struct pair *pairs, unsigned int count)
{
	struct stint fast = sum_of(pairs, count, ARM_FAST);
	struct stint plain = sum_of(pairs, count, ARM_PLAIN);
	enum measure measure =
		pairs[count - 1].reports ? MEASURE_REPORTED : choose_measure(&fast, &plain);
	struct gain gain = {
		.pairs = count,
		.measure = units_shrink(pairs, count, measure, &plain) ? MEASURE_BYTES : measure,
		.events_per_s = slower_rate(&fast, &plain, measure),
		.spin_cpus = (double)fast.spun_ns / (double)fast.ns,
	};

	gain.progress = over_pairs(pairs, count, log_ratio, gain.measure);
	if (!has_requests(&fast, &plain)) {
		gain.saved_ns = over_pairs(pairs, count, saved_ns, gain.measure);
		return gain;
	}
	gain.requests_per_s = slower_rate(&fast, &plain, MEASURE_REQUESTS);
	gain.requests = MIN(fast.requests, plain.requests);
	gain.p50 = latency_over_pairs(pairs, count, 0.5);
	gain.p99 = latency_over_pairs(pairs, count, 0.99);
	return gain;
}

struct ratio ratio_of(const struct estimate *estimate)
{
	return (struct ratio){ exp(estimate->centre), exp(estimate->low - SYSTEMATIC_ERROR),
			       exp(estimate->high + SYSTEMATIC_ERROR) };
}

bool gain_raises_progress(const struct gain *gain)
{
	return gain_has_interval(gain) && ratio_of(&gain->progress).low > 1;
}

/*
 * A service that answers fewer clients has shorter queues, and that is no benefit. A few pairs can
 * agree by chance, so their error is taken as no less than that of counting random arrivals.
 */
static bool median_counts(const struct gain *gain)
{
	double error = MAX(gain->progress.error, sqrt(2 / MAX(gain->requests, 1.0)));

	return gain->p50.count && gain->progress.mean + 2.5 * error > -EQUAL_PROGRESS;
}

bool gain_lowers_median(const struct gain *gain)
{
	return median_counts(gain) && estimate_has_interval(&gain->p50) &&
	       ratio_of(&gain->p50).high < 1;
}

bool gain_raises_tail(const struct gain *gain)
{
	return estimate_has_interval(&gain->p99) && ratio_of(&gain->p99).low > 1;
}

bool gain_may_raise_tail(const struct gain *gain)
{
	return gain_raises_tail(gain) ||
	       (gain->p99.count > 1 && gain->p99.mean - gain->p99.error > LONGER_TAIL);
}

bool gain_shortens_response(const struct gain *gain)
{
	return estimate_has_interval(&gain->saved_ns) && gain->progress.low > -EQUAL_PROGRESS &&
	       gain->saved_ns.low > LEAST_SAVING_NS;
}

struct estimate gain_benefit(const struct gain *gain)
{
	struct estimate median = estimate_negated(&gain->p50);

	return median_counts(gain) && median.mean - median.error >
					      gain->progress.mean - gain->progress.error
		       ? median
		       : gain->progress;
}

/*
 * Whether more pairs may well show the true log ratio to be above `least`. All the pairs that an
 * estimate holds narrow its margin to half a deviation, and no further.
 */
static bool may_prove_above(const struct estimate *ratio, double least)
{
	return ratio->mean - MAX(0.7 * ratio->error, ratio->deviation / 2) > least;
}

bool gain_may_shorten_response(const struct gain *gain)
{
	return may_prove_above(&gain->progress, -EQUAL_PROGRESS) &&
	       gain->saved_ns.mean - 2 * gain->saved_ns.error > LEAST_SAVING_NS;
}

bool gain_is_promising(const struct gain *gain)
{
	struct estimate benefit = gain_benefit(gain);

	/* One pair has no spread to judge by, so only a heavy loss speaks against a second. */
	if (gain->pairs < 2)
		return benefit.mean > log(0.85);
	/* A gain that comes and goes has a wide spread, and is worth more pairs all the same. */
	if (benefit.mean > log(WORTH_A_LOOK) &&
	    (gain->pairs < FEW_PAIRS || benefit.mean > benefit.error))
		return true;
	return may_prove_above(&benefit, SYSTEMATIC_ERROR) || gain_may_shorten_response(gain);
}

const char *gain_name(const struct gain *gain)
{
	return gain->measure == MEASURE_HANDOFFS ? "handoffs" : "progress";
}

const char *measure_name(enum measure measure)
{
	static const char *const names[] = {
		[MEASURE_REPORTED] = "wakelat_progress",
		[MEASURE_REQUESTS] = "requests",
		[MEASURE_WRITES] = "writes",
		[MEASURE_BYTES] = "bytes",
		[MEASURE_HANDOFFS] = "handoffs",
	};

	return names[measure];
}
