/* The mean of a few noisy values, and how far it can be trusted. */
#pragma once

#define ESTIMATE_MAX_VALUES 48

/* With fewer there is no interval. */
#define ESTIMATE_MIN_VALUES 4

struct estimate {
	double mean;
	double deviation; /* of one value; 0 for a single one */
	double error;	  /* of the mean */
	double margin;	  /* half of the 99.8% interval; INFINITY with too few values */
};

/* Takes 1 to ESTIMATE_MAX_VALUES values, and sorts them. */
struct estimate estimate_of(double *values, unsigned int count);
