/* The waits of at least the stall limit that ended in an interval. */
#pragma once

#include "base/span.h"
#include "explain/blame.h"

enum {
	INCIDENTS_KEPT = 8
};

struct stalls {
	uint64_t counts[CAUSES]; /* by each one's leading cause */

	/* Of those that no quota or budget caused. */
	struct blame blame;
	uint64_t start_ns; /* of the first, which may lie before the interval */
	struct time_span longest;
	struct time_span incidents[INCIDENTS_KEPT]; /* the first that do not overlap */
	uint32_t incident_count;
};

/* Both return 0 or -ENOMEM. `*into` is allocated when it is first needed. */
int stalls_add_wait(struct stalls **into, struct time_span wait, const struct blame *blame);

/* `from` is one thread's, and may be NULL. Its time before `from_ns` is left out. */
int stalls_add(struct stalls **into, const struct stalls *from, uint64_t from_ns);

void stalls_free(struct stalls *stalls); /* accepts NULL */
