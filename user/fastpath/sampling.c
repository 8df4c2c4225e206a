#include "fastpath/sampling.h"

#define STRETCH_NS 9000000U /* one long period, even if it ends a little early */
#define SAMPLE_NS 25000000U
#define REST_NS 1000000000U

/* Below this the probes cost the group under half a percent of a CPU. */
#define COSTLY_PARKS_PER_S 5000

bool sampling_step(struct sampling *sampling, const struct period *period)
{
	uint64_t rate;
	bool costly;
	bool changed;
	bool rest;

	if (sampling->resting == !!period->untraced)
		sampling->phase_ns += period->length_ns;
	sampling->length_ns += period->length_ns;
	for (enum side side = 0; side < SIDES; side++) {
		sampling->parked += gaps_total(period->sides[side].parked);
		sampling->won += gaps_total(period->sides[side].won);
	}
	if (sampling->length_ns < STRETCH_NS)
		return sampling->resting;

	rate = sampling->parked * 1000000 / (sampling->length_ns / 1000);
	/* Spinning that goes on must answer for its neighbours, whom only the probes can see. */
	costly = rate >= COSTLY_PARKS_PER_S && sampling->won < sampling->parked;
	changed = 5 * rate < 3 * sampling->parks_per_s || rate > 2 * sampling->parks_per_s;
	if (sampling->resting) {
		rest = costly && !changed && sampling->phase_ns < REST_NS;
	} else {
		rest = costly && sampling->phase_ns >= SAMPLE_NS;
		sampling->parks_per_s = rate;
	}
	if (rest != sampling->resting)
		sampling->phase_ns = 0;
	sampling->resting = rest;
	sampling->length_ns = sampling->parked = sampling->won = 0;
	return rest;
}
