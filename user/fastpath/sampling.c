#include "fastpath/sampling.h"

#define STRETCH_NS 9000000U /* one long period, even if it ends a little early */
#define SAMPLE_NS 35000000U
#define REST_NS 1000000000U

/* Below this the probes cost the group under half a percent of a CPU. */
#define COSTLY_WAKEUPS_PER_S 5000

static void add(struct sampling *sampling, const struct period *period)
{
	if (sampling->resting == !!period->untraced)
		sampling->phase_ns += period->length_ns;
	sampling->length_ns += period->length_ns;
	for (const struct period_side *side = period->sides; side < period->sides + SIDES; side++) {
		uint64_t won = gaps_total(side->won);
		uint64_t handoffs = 0;

		for (int i = 0; i < WINDOW_BUCKETS; i++)
			handoffs += side->latencies[i];
		sampling->wakeups += handoffs > won ? handoffs - won : 0;
		sampling->waits += won + gaps_total(side->parked);
	}
}

static uint64_t per_second(const struct sampling *sampling, uint64_t count)
{
	return count * 1000000 / (sampling->length_ns / 1000);
}

static bool is_costly(const struct sampling *sampling)
{
	return 4 * sampling->waits >= sampling->wakeups &&
	       per_second(sampling, sampling->wakeups) >= COSTLY_WAKEUPS_PER_S;
}

/* A change of pace may be a change of load, which only the probes can explain. */
static bool keeps_pace(const struct sampling *sampling)
{
	uint64_t waits_per_s = per_second(sampling, sampling->waits);

	return 2 * waits_per_s > sampling->waits_per_s && waits_per_s < 2 * sampling->waits_per_s;
}

bool sampling_step(struct sampling *sampling, const struct period *period)
{
	bool rest;

	add(sampling, period);
	if (sampling->length_ns < STRETCH_NS)
		return sampling->resting;
	if (sampling->resting) {
		rest = sampling->phase_ns < REST_NS && keeps_pace(sampling);
	} else {
		if (!is_costly(sampling))
			sampling->phase_ns = 0;
		sampling->waits_per_s = per_second(sampling, sampling->waits);
		rest = sampling->phase_ns >= SAMPLE_NS;
	}
	if (rest != sampling->resting)
		sampling->phase_ns = 0;
	sampling->resting = rest;
	sampling->length_ns = sampling->waits = sampling->wakeups = 0;
	return rest;
}
