/* The centre of the ratios that pairs of stints gave, and how far it can be trusted. */
#pragma once

#include <stdbool.h>

#define ESTIMATE_MAX_VALUES 64

/* With fewer there is no interval: a coin alone would too often put them all on one side. */
#define ESTIMATE_MIN_VALUES 9

/* All zeros is that of no values. */
struct estimate {
	unsigned int count;
	double latest;
	/* These three say what to try next. They prove nothing. */
	double mean;
	double deviation; /* of one value; 0 for a single one */
	double error;	  /* of the mean */
	/*
	 * A confidence sequence: however often we look, each end is ever on the wrong side of the
	 * true value in at most one experiment of 200.
	 */
	double low;
	double high;
	double centre; /* to report with them: no single value, such as a stall's, moves it far */
};

/* Takes up to ESTIMATE_MAX_VALUES values, oldest first. */
struct estimate estimate_of(const double *values, unsigned int count);

bool estimate_has_interval(const struct estimate *estimate);

/* That of the negated values. */
struct estimate estimate_negated(const struct estimate *estimate);
