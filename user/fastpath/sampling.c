#include "fastpath/sampling.h"

#include "base/array.h"

#define STRETCH_NS 9000000U /* one long period, even if it ends a little early */
#define SAMPLE_NS 35000000U
#define DETACHED_NS 1000000000U

/* Below this the probes cost the group under half a percent of a CPU. */
#define COSTLY_WAKEUPS_PER_S 5000

static void add(struct sampling *sampling, const struct period *period)
{
	if (sampling->detached == !!period->untraced)
		sampling->phase_ns += period->length_ns;
	sampling->length_ns += period->length_ns;
	for (const struct period_role *role = period->roles; role < period->roles + ROLES; role++) {
		uint64_t won = gaps_total(role->won);
		uint64_t handoffs = 0;

		for (int i = 0; i < WINDOW_BUCKETS; i++)
			handoffs += role->latencies[i];
		sampling->wakeups += handoffs > won ? handoffs - won : 0;
		sampling->waits += won + gaps_total(role->parked);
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

static void remember(struct sampling *sampling, uint64_t rate)
{
	sampling->slowest = sampling->fastest ? MIN(sampling->slowest, rate) : rate;
	sampling->fastest = MAX(sampling->fastest, rate);
}

/*
 * A new rate may be a new load, which only the probes can explain. One that keeps coming back is
 * not worth an attach each time: that interrupts every CPU.
 */
static bool stays_detached(struct sampling *sampling, uint64_t rate)
{
	if (sampling->phase_ns >= DETACHED_NS) {
		sampling->slowest += sampling->slowest / 2;
		sampling->fastest -= sampling->fastest / 3;
		return false;
	}
	if (2 * rate > sampling->slowest && rate < 2 * sampling->fastest)
		return true;
	if (rate >= COSTLY_WAKEUPS_PER_S)
		remember(sampling, rate);
	return false;
}

static bool detaches(struct sampling *sampling, uint64_t rate)
{
	if (is_costly(sampling))
		remember(sampling, rate);
	else
		sampling->phase_ns = sampling->slowest = sampling->fastest = 0;
	return sampling->phase_ns >= SAMPLE_NS;
}

bool sampling_step(struct sampling *sampling, const struct period *period)
{
	uint64_t rate;
	bool rest;

	add(sampling, period);
	if (sampling->length_ns < STRETCH_NS)
		return sampling->detached;
	rate = per_second(sampling, sampling->waits);
	rest = sampling->detached ? stays_detached(sampling, rate) : detaches(sampling, rate);
	if (rest != sampling->detached)
		sampling->phase_ns = 0;
	sampling->detached = rest;
	sampling->length_ns = sampling->waits = sampling->wakeups = 0;
	return rest;
}
