#include "fastpath/sampling.h"

#include "base/array.h"

#define STRETCH_NS 9000000U /* one long period, even if it ends a little early */
#define SAMPLE_NS 35000000U
#define DETACHED_NS 1000000000U
/* Only the probes can tell that polling is no longer wanted. */
#define DETACHED_WHILE_POLLING_NS 250000000U
/* Nobody may spin then, so the samples serve little but the table. */
#define DETACHED_WITH_NO_CHOICE_NS 4000000000U

/* Below this the probes cost the group under half a percent of a CPU. */
#define COSTLY_WAKEUPS_PER_S 5000

/* Added to every rate, so that a program that reports next to nothing has a steady one. */
#define BASE_RATE 500

static void add(struct sampling *sampling, const struct period *period, bool partner_outside)
{
	if (sampling->detached == !!period->untraced)
		sampling->phase_ns += period->length_ns;
	sampling->length_ns += period->length_ns;
	/* A partner outside the group goes on switching while the group spins. */
	sampling->wakeups +=
		MAX(period_wakeups(period), partner_outside ? period_waits(period) : 0);
	sampling->waits += period_waits(period);
}

static uint64_t per_second(const struct sampling *sampling, uint64_t count)
{
	return count * 1000000 / (sampling->length_ns / 1000);
}

static bool is_costly(const struct sampling *sampling)
{
	return per_second(sampling, sampling->wakeups) >= COSTLY_WAKEUPS_PER_S;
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
static bool stays_detached(struct sampling *sampling, uint64_t rate,
			   const struct machine_status *status)
{
	uint64_t longest_ns = status->is_confined ? DETACHED_WITH_NO_CHOICE_NS : DETACHED_NS;

	if (sampling->phase_ns >=
	    (status->idle_poll.is_on ? DETACHED_WHILE_POLLING_NS : longest_ns)) {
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

static void set_detached(struct sampling *sampling, bool detached)
{
	if (detached != sampling->detached)
		sampling->phase_ns = 0;
	sampling->detached = detached;
}

/*
 * Throttling halts a group ten times a second, which is no change of load. The group pays for each
 * sample out of its quota.
 */
static bool detached_near_quota(const struct sampling *sampling)
{
	if (sampling->detached)
		return sampling->phase_ns < DETACHED_WITH_NO_CHOICE_NS;
	return is_costly(sampling);
}

static void end_stretch(struct sampling *sampling, const struct machine_status *status)
{
	bool comparing = machine_counts(status), polls = status->idle_poll.is_on;
	uint64_t rate = sampling->latest = BASE_RATE + per_second(sampling, sampling->waits);

	if (status->near_quota && status->state == STATE_OFF && !comparing && !polls)
		set_detached(sampling, detached_near_quota(sampling));
	else if (!sampling->detached)
		set_detached(sampling, detaches(sampling, rate));
	else if (!comparing)
		set_detached(sampling, stays_detached(sampling, rate, status));
	sampling->length_ns = sampling->waits = sampling->wakeups = 0;
}

bool sampling_step(struct sampling *sampling, const struct period *period,
		   const struct machine_status *status)
{
	add(sampling, period, status->partner_outside);
	if (sampling->length_ns >= STRETCH_NS)
		end_stretch(sampling, status);
	/* Parked, each of those waits would be a wakeup. */
	if (machine_compares(status) && sampling->latest >= COSTLY_WAKEUPS_PER_S)
		set_detached(sampling, true);
	return sampling->detached;
}
