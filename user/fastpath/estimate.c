#include "fastpath/estimate.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

/*
 * The normal quantile of 99.9%. The interval is this wide because the slow loop looks at it after
 * every pair, and each look is another chance to be wrong.
 */
#define Z 3.09

/*
 * One value in so many is trimmed from each end. With fewer, all that are left would too often be
 * on one side by chance: seven of eight are, once in thirty times.
 */
#define TRIM_ONE_IN 12

/* Student's quantile, in a closed form that is within 2% from three degrees of freedom on. */
static double t_quantile(double freedom)
{
	return sqrt(freedom * (exp(Z * Z * (freedom - 1.5) / ((freedom - 1) * (freedom - 1))) - 1));
}

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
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

/* A trimmed mean with Tukey and McLaughlin's interval, so that one stall does not decide. */
struct estimate estimate_of(double *values, unsigned int count)
{
	unsigned int trimmed = count / TRIM_ONE_IN;
	unsigned int kept = count - 2 * trimmed;
	struct estimate estimate = { .margin = INFINITY };

	qsort(values, count, sizeof(*values), ascending);
	for (unsigned int i = 0; i < kept; i++)
		estimate.mean += values[trimmed + i] / kept;
	if (kept < 2)
		return estimate;
	estimate.error = sqrt(winsorized_squares(values, count, trimmed) / (kept * (kept - 1)));
	estimate.deviation = estimate.error * sqrt(count);
	if (count >= ESTIMATE_MIN_VALUES)
		estimate.margin = t_quantile(kept - 1) * estimate.error;
	return estimate;
}
