/*
 * How long a row was there. A report has a row only if it waited, so a silence may be sleep or
 * absence. It counts as sleep unless it is far longer than the row's spacing so far.
 */
#pragma once

#include "base/span.h"

/* All zeros is empty. */
struct presence {
	uint64_t ns;
	uint64_t reports;
	uint64_t last_end_ns;
	uint64_t last_recorded_ns;
};

/* `recorded_ns` is the length of all the run's reports so far, with this one. */
void presence_add(struct presence *presence, struct time_span report, uint64_t recorded_ns);
