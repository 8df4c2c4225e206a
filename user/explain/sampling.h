/* The exchanges that end soon after a pause stand for those of the pause too. */
#pragma once

#include "base/span.h"

/* All zeros weighs nothing up. */
struct sampling {
	struct time_span sample;
	uint64_t made_up_until_ns;
	double weight;
	double weight_left; /* by rounding */
};

/* Sockets will be watched for `window_ns` from the end of `pause`. */
void sampling_begin(struct sampling *sampling, struct time_span pause, uint64_t window_ns,
		    uint64_t tick_ns);

/* No events are known from then on. */
void sampling_cut(struct sampling *sampling, uint64_t end_ns);

/* For how many an exchange that ends now stands. */
uint32_t sampling_weigh(struct sampling *sampling, uint64_t now_ns);

/* How much of the pause the sample has made up for, from the last call until now. */
uint64_t sampling_take_made_up(struct sampling *sampling, uint64_t now_ns);
