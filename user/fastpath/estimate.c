#include "fastpath/estimate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/*
 * The interval comes from betting (Waudby-Smith and Ramdas, 2024). A coin orders each pair, so
 * whatever the noise, a value is as likely to lie some way above the true centre as that far below.
 * A bet on its side is then fair, and by Ville's inequality fair bets ever multiply their stake by
 * WEALTH_TO_REJECT in at most one game of that many. A centre against which they have is rejected.
 */
#define WEALTH_TO_REJECT 200
#define SEARCH_STEPS 16

/* Each bets a share of its own wealth; less on a value that is nearer to the centre than usual. */
static const struct bettor {
	double first_wealth;
	double share;
	double full_at; /* times the mean distance so far */
} bettors[] = {
	{ 0.5, 0.98, 0.25 }, /* proves a clear effect soonest */
	{ 0.25, 0.7, 0.8 },
	{ 0.25, 0.45, 1.4 }, /* survives much noise */
};

/*
 * One value in so many is trimmed from each end. With fewer, all that are left would too often be
 * on one side by chance: seven of eight are, once in thirty times.
 */
#define TRIM_ONE_IN 12

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static double trimmed_mean(const double *sorted, unsigned int count, unsigned int trimmed)
{
	double sum = 0;

	for (unsigned int i = trimmed; i < count - trimmed; i++)
		sum += sorted[i];
	return sum / (count - 2 * trimmed);
}

/* The sum of squared deviations, with the trimmed values pulled in to the nearest that is kept. */
static double winsorized_squares(const double *sorted, unsigned int count, unsigned int trimmed)
{
	double sum = 0;
	double squares = 0;

	for (unsigned int i = 0; i < count; i++) {
		double value =
			sorted[MIN(MAX(i, trimmed), count - 1 - trimmed)] - sorted[count / 2];

		sum += value;
		squares += value * value;
	}
	return MAX(squares - sum * sum / count, 0);
}

/* A bet may depend on a value's distance from the centre, as that does not give its side away. */
static bool is_rejected(const double *values, unsigned int count, double centre, double side)
{
	double wealth[ARRAY_SIZE(bettors)], distances = 0, total = 0;

	for (size_t b = 0; b < ARRAY_SIZE(bettors); b++)
		wealth[b] = bettors[b].first_wealth;
	for (unsigned int i = 0; i < count; i++) {
		double distance = side * (values[i] - centre), relative;

		distances += fabs(distance);
		relative = distances > 0 ? distance * (i + 1) / distances : 0;
		for (size_t b = 0; b < ARRAY_SIZE(bettors); b++)
			wealth[b] *= 1 + bettors[b].share *
						 MIN(MAX(relative / bettors[b].full_at, -1), 1);
	}
	for (size_t b = 0; b < ARRAY_SIZE(bettors); b++)
		total += wealth[b];
	return total >= WEALTH_TO_REJECT;
}

/* The nearest centre on one side of `kept` that is rejected. `side` is 1 for the lower end. */
static double bound(const double *values, unsigned int count, double kept, double range,
		    double side)
{
	/* So far off, every bet is in full and is won. */
	double rejected = kept - side * (2 * range + 1e-9);

	for (int step = 0; step < SEARCH_STEPS; step++) {
		double middle = (kept + rejected) / 2;

		*(is_rejected(values, count, middle, side) ? &rejected : &kept) = middle;
	}
	return rejected;
}

/* The mean is trimmed, with Tukey and McLaughlin's error, so that one stall does not decide. */
struct estimate estimate_of(const double *values, unsigned int count)
{
	unsigned int trimmed = count / TRIM_ONE_IN;
	unsigned int kept = count - 2 * trimmed;
	struct estimate estimate = { .count = count, .low = -INFINITY, .high = INFINITY };
	double sorted[ESTIMATE_MAX_VALUES];

	if (!count)
		return estimate;
	estimate.latest = values[count - 1];
	memcpy(sorted, values, count * sizeof(*values));
	qsort(sorted, count, sizeof(*sorted), ascending);
	estimate.mean = estimate.centre = trimmed_mean(sorted, count, trimmed);
	if (kept < 2)
		return estimate;
	estimate.error = sqrt(winsorized_squares(sorted, count, trimmed) / (kept * (kept - 1)));
	estimate.deviation = estimate.error * sqrt(count);
	if (count < ESTIMATE_MIN_VALUES)
		return estimate;
	estimate.low = bound(values, count, estimate.mean, sorted[count - 1] - sorted[0], 1);
	estimate.high = bound(values, count, estimate.mean, sorted[count - 1] - sorted[0], -1);
	estimate.centre =
		MIN(MAX(trimmed_mean(sorted, count, MAX(trimmed, 1)), estimate.low), estimate.high);
	return estimate;
}

bool estimate_has_interval(const struct estimate *estimate)
{
	return estimate->count >= ESTIMATE_MIN_VALUES;
}

struct estimate estimate_negated(const struct estimate *estimate)
{
	struct estimate negated = *estimate;

	negated.latest = -estimate->latest;
	negated.mean = -estimate->mean;
	negated.centre = -estimate->centre;
	negated.low = -estimate->high;
	negated.high = -estimate->low;
	return negated;
}
