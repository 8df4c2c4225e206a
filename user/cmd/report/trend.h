/* An amount over a run's time, in a few slots that widen as the run grows. */
#pragma once

#include "cmd/report/columns.h"

enum {
	TREND_SLOTS = 64
};

/* All zeros is empty. Slot i covers 2^shift ns from (first + i) << shift. */
struct trend {
	float amounts[TREND_SLOTS];
	uint64_t first;
	unsigned int shift;
};

/* Brings the slots to the scale of `run`, which only grows. Returns how many are in use. */
size_t trend_fit(struct trend *trend, struct time_span run);

/* Spreads `amount` evenly over `span`, which lies within `run`. */
void trend_add(struct trend *trend, struct time_span run, struct time_span span, double amount);
