#include "fastpath/gain.h"

#include <math.h>

#include "base/array.h"

/* A longer wait is for the next request, and not part of the response to one. */
#define SHORT_WAIT_NS 224000

/* Fewer than these are a log or a heartbeat, which say nothing about the work. */
#define LEAST_WRITES_PER_S 50
#define LEAST_SENDS_PER_S 2

/*
 * Added to each side of the interval. Both arms carry the shim and the counter, which costs more in
 * the arm that makes more system calls. No number of pairs can tell a gain this small from that.
 */
#define SYSTEMATIC_ERROR 0.03

#define WORTH_A_LOOK 1.1
#define EQUAL_PROGRESS 0.02 /* as a log ratio */
#define SMALLER_WRITES 0.01 /* likewise */
#define LEAST_SAVING_NS 1000

void stint_add(struct stint *stint, const struct period *period)
{
	stint->ns += period->length_ns;
	stint->progress += period->progress;
	stint->writes += period->writes;
	stint->sends += period->sends;
	stint->bytes += period->bytes;
	stint->waits += period_waits(period);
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
		[MEASURE_WRITES] = stint->writes + stint->sends,
		[MEASURE_BYTES] = stint->bytes,
		[MEASURE_HANDOFFS] = stint->waits,
	};

	return (double)counts[measure];
}

/* Half a unit is added to each rate, so that an empty stint has a finite ratio. */
static double log_ratio(const struct pair *pair, enum measure measure)
{
	const struct stint *spin = &pair->arms[ARM_SPIN];
	const struct stint *park = &pair->arms[ARM_PARK];
	double half_unit = 1 / (double)(spin->ns + park->ns);

	return log((units(spin, measure) / (double)spin->ns + half_unit) /
		   (units(park, measure) / (double)park->ns + half_unit));
}

static double log_size_ratio(const struct pair *pair, enum measure measure)
{
	return log_ratio(pair, MEASURE_BYTES) - log_ratio(pair, measure);
}

static double saved_ns(const struct pair *pair, enum measure measure)
{
	const struct stint *spin = &pair->arms[ARM_SPIN];
	const struct stint *park = &pair->arms[ARM_PARK];

	return (double)park->short_waits_ns / MAX(units(park, measure), 1) -
	       (double)spin->short_waits_ns / MAX(units(spin, measure), 1);
}

static struct estimate over_pairs(const struct pair *pairs, unsigned int count,
				  double (*value)(const struct pair *, enum measure),
				  enum measure measure)
{
	double values[ESTIMATE_MAX_VALUES];
	struct estimate estimate;

	for (unsigned int i = 0; i < count; i++)
		values[i] = value(&pairs[i], measure);
	estimate = estimate_of(values, count);
	if (count < PAIRS_FOR_STUDENT)
		estimate.margin *= 1 + (PAIRS_FOR_STUDENT - count) / 2.0;
	return estimate;
}

static struct stint sum_of(const struct pair *pairs, unsigned int count, enum arm arm)
{
	struct stint sum = { 0 };

	for (const struct pair *pair = pairs; pair < pairs + count; pair++) {
		sum.ns += pair->arms[arm].ns;
		sum.progress += pair->arms[arm].progress;
		sum.writes += pair->arms[arm].writes;
		sum.sends += pair->arms[arm].sends;
		sum.waits += pair->arms[arm].waits;
		sum.spun_ns += pair->arms[arm].spun_ns;
	}
	return sum;
}

/* It treats both arms alike, so the choice favours neither. */
static enum measure choose_measure(const struct stint *spin, const struct stint *park)
{
	double seconds = (double)(spin->ns + park->ns) / 1e9;

	if ((double)(spin->sends + park->sends) > 1 + LEAST_SENDS_PER_S * seconds ||
	    units(spin, MEASURE_WRITES) + units(park, MEASURE_WRITES) >
		    3 + LEAST_WRITES_PER_S * seconds)
		return MEASURE_WRITES;
	return MEASURE_HANDOFFS;
}

/* A program that flushes once a wakeup writes more often when it spins, without doing more. */
static bool writes_shrink(const struct pair *pairs, unsigned int count)
{
	struct estimate size = over_pairs(pairs, count, log_size_ratio, MEASURE_WRITES);

	return size.mean + 2 * size.error < -SMALLER_WRITES;
}

struct gain gain_of(const struct pair *pairs, unsigned int count)
{
	struct stint spin = sum_of(pairs, count, ARM_SPIN);
	struct stint park = sum_of(pairs, count, ARM_PARK);
	enum measure measure =
		pairs[count - 1].reports ? MEASURE_REPORTED : choose_measure(&spin, &park);
	struct gain gain = {
		.pairs = count,
		.measure = measure,
		.events_per_s = 1e9 * MIN(units(&spin, measure) / (double)spin.ns,
					  units(&park, measure) / (double)park.ns),
		.spin_cpus = (double)spin.spun_ns / (double)spin.ns,
	};

	if (measure == MEASURE_WRITES && writes_shrink(pairs, count))
		gain.measure = MEASURE_BYTES;
	gain.log_ratio = over_pairs(pairs, count, log_ratio, gain.measure);
	gain.latest = log_ratio(&pairs[count - 1], gain.measure);
	gain.saved_ns = over_pairs(pairs, count, saved_ns, gain.measure);
	return gain;
}

double gain_ratio(const struct gain *gain)
{
	return exp(gain->log_ratio.mean);
}

double gain_low(const struct gain *gain)
{
	return exp(gain->log_ratio.mean - gain->log_ratio.margin - SYSTEMATIC_ERROR);
}

double gain_high(const struct gain *gain)
{
	return exp(gain->log_ratio.mean + gain->log_ratio.margin + SYSTEMATIC_ERROR);
}

bool gain_is_proven(const struct gain *gain)
{
	return gain_has_interval(gain) && gain_low(gain) > 1;
}

bool gain_shortens_response(const struct gain *gain)
{
	return gain_has_interval(gain) &&
	       gain->log_ratio.mean - gain->log_ratio.margin > -EQUAL_PROGRESS &&
	       gain->saved_ns.mean - gain->saved_ns.margin > LEAST_SAVING_NS;
}

/*
 * Whether more pairs may well show the true log ratio to be above `least`. All the pairs that an
 * estimate holds narrow its margin to half a deviation, and no further.
 */
static bool may_prove_above(const struct gain *gain, double least)
{
	const struct estimate *ratio = &gain->log_ratio;

	return ratio->mean - MAX(0.7 * ratio->error, ratio->deviation / 2) > least;
}

bool gain_may_shorten_response(const struct gain *gain)
{
	return may_prove_above(gain, -EQUAL_PROGRESS) &&
	       gain->saved_ns.mean - 2 * gain->saved_ns.error > LEAST_SAVING_NS;
}

bool gain_is_promising(const struct gain *gain)
{
	const struct estimate *ratio = &gain->log_ratio;

	/* One pair has no spread to judge by, so only a heavy loss speaks against a second. */
	if (gain->pairs < 2)
		return gain_ratio(gain) > 0.85;
	/* A gain that comes and goes has a wide spread, and is worth more pairs all the same. */
	if (ratio->mean > log(WORTH_A_LOOK) &&
	    (!gain_has_interval(gain) || ratio->mean > ratio->error))
		return true;
	return may_prove_above(gain, SYSTEMATIC_ERROR) || gain_may_shorten_response(gain);
}

const char *gain_name(const struct gain *gain)
{
	return gain->measure == MEASURE_HANDOFFS ? "handoffs" : "progress";
}

const char *measure_name(enum measure measure)
{
	static const char *const names[] = {
		[MEASURE_REPORTED] = "wakelat_progress",
		[MEASURE_WRITES] = "writes",
		[MEASURE_BYTES] = "bytes",
		[MEASURE_HANDOFFS] = "handoffs",
	};

	return names[measure];
}
