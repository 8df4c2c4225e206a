#include "fastpath/idle_poll.h"

#include "base/array.h"
#include "base/units.h"

/* Below this, a whole CPU would poll to save some milliseconds of waiting in a second. */
#define BUSY_WAKEUPS_PER_S 200
/* On a saturated machine a few wakeups still find an idle CPU, and the rest gain nothing. */
#define LEAST_IDLE_ONE_IN 10

#define SHORTEST_STRETCH_NS (8 * NS_PER_MS)
#define LONGEST_STRETCH_NS (80 * NS_PER_MS)
#define WAKEUPS_PER_STRETCH 16
#define OFF_AFTER_NS (150 * NS_PER_MS)

void idle_poll_init(struct idle_poll *poll, uint32_t seed)
{
	/* Another coin than that of the experiment on spinning. */
	*poll = (struct idle_poll){ .seed = ~seed };
	slow_loop_init_lingering(&poll->slow_loop, poll->seed);
}

static void end_stretch(struct idle_poll *poll)
{
	bool is_busy = poll->idle_wakeups * (NS_PER_S / BUSY_WAKEUPS_PER_S) >= poll->length_ns &&
		       poll->idle_wakeups * LEAST_IDLE_ONE_IN >= poll->wakeups;

	if (is_busy)
		poll->since_busy_ns = 0;
	poll->status.is_wanted =
		is_busy || (poll->status.is_wanted && poll->since_busy_ns < OFF_AFTER_NS);
	poll->wakeups_per_s = (uint64_t)(1e9 * (double)poll->wakeups / (double)poll->length_ns);
	poll->length_ns = poll->wakeups = poll->idle_wakeups = 0;
}

/* While the probes are detached, the last word stands. */
static void step_fast_loop(struct idle_poll *poll, const struct period *period)
{
	poll->since_busy_ns += period->length_ns;
	if (period->untraced)
		return;
	poll->length_ns += period->length_ns;
	poll->wakeups += period_wakeups(period);
	poll->idle_wakeups += period->idle_wakeups;
	if (poll->length_ns >=
	    (poll->wakeups >= WAKEUPS_PER_STRETCH ? SHORTEST_STRETCH_NS : LONGEST_STRETCH_NS))
		end_stretch(poll);
}

/* In a pair, what is counted tells whether the load goes on. */
static uint64_t wakeups_in(const struct idle_poll *poll, const struct period *period)
{
	if (!period->untraced)
		return period_wakeups(period);
	if (period->counted)
		return period_waits(period);
	return (uint64_t)MIN((double)poll->wakeups_per_s * (double)period->length_ns / 1e9,
			     FASTPATH_COUNT_LIMIT);
}

/* The report stays that of the load that has lasted longest. */
static void begin_anew(struct idle_poll *poll)
{
	uint64_t reported_ns = poll->slow_loop.reported_ns;

	slow_loop_init_lingering(&poll->slow_loop, ++poll->seed);
	poll->slow_loop.status.gain = poll->status.slow.gain;
	poll->slow_loop.reported_ns = reported_ns;
}

void idle_poll_step(struct idle_poll *poll, const struct period *period,
		    const struct slow_loop *spinning)
{
	struct idle_poll_status *status = &poll->status;
	bool must_wait = slow_loop_compares(&spinning->status);

	if (spinning->proven != poll->spinning_was_proven)
		begin_anew(poll);
	poll->spinning_was_proven = spinning->proven;
	step_fast_loop(poll, period);
	slow_loop_step(&poll->slow_loop, period,
		       (struct fast_view){ .was_on = status->is_on,
					   .would_try = status->is_wanted,
					   .must_wait = must_wait,
					   .waits = wakeups_in(poll, period) });
	status->slow = poll->slow_loop.status;
	status->is_on = status->is_wanted && status->slow.arm == ARM_FAST && !must_wait;
}
