#include "fastpath/wake_places.h"

#include <math.h>

#define MEMORY_NS 1e8
/* A background thread's few wakeups do not make a CPU poll. The gap keeps it from flapping. */
#define USUAL_FROM_PER_S 50
#define USUAL_UNTIL_PER_S 20

void wake_place_step(struct wake_place *place, uint64_t wakeups, uint64_t ns)
{
	double kept = exp(-(double)ns / MEMORY_NS);

	if (!ns)
		return;
	place->per_s = kept * place->per_s +
		       (1 - kept) * 1e9 * (double)(wakeups - place->wakeups) / (double)ns;
	place->wakeups = wakeups;
	place->is_usual = place->per_s >= (place->is_usual ? USUAL_UNTIL_PER_S : USUAL_FROM_PER_S);
}
