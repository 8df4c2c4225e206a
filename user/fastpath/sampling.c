#include "fastpath/sampling.h"

#include "base/array.h"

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

static void remember(struct sampling *sampling, uint64_t pace)
{
	sampling->slowest = sampling->fastest ? MIN(sampling->slowest, pace) : pace;
	sampling->fastest = MAX(sampling->fastest, pace);
}

/*
 * A new pace may be a new load, which only the probes can explain. One that keeps coming back is
 * not worth an attach each time: that interrupts every CPU.
 */
static bool goes_on_resting(struct sampling *sampling, uint64_t pace)
{
	if (sampling->phase_ns >= REST_NS) {
		sampling->slowest += sampling->slowest / 2;
		sampling->fastest -= sampling->fastest / 3;
		return false;
	}
	if (2 * pace > sampling->slowest && pace < 2 * sampling->fastest)
		return true;
	if (pace >= COSTLY_WAKEUPS_PER_S)
		remember(sampling, pace);
	return false;
}

static bool begins_to_rest(struct sampling *sampling, uint64_t pace)
{
	if (is_costly(sampling))
		remember(sampling, pace);
	else
		sampling->phase_ns = sampling->slowest = sampling->fastest = 0;
	return sampling->phase_ns >= SAMPLE_NS;
}

bool sampling_step(struct sampling *sampling, const struct period *period)
{
	uint64_t pace;
	bool rest;

	add(sampling, period);
	if (sampling->length_ns < STRETCH_NS)
		return sampling->resting;
	pace = per_second(sampling, sampling->waits);
	rest = sampling->resting ? goes_on_resting(sampling, pace) : begins_to_rest(sampling, pace);
	if (rest != sampling->resting)
		sampling->phase_ns = 0;
	sampling->resting = rest;
	sampling->length_ns = sampling->waits = sampling->wakeups = 0;
	return rest;
}
