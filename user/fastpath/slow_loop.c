#include "fastpath/slow_loop.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"

/*
 * There is something to compare once the fast path is on without a break, or often. Under a 25th of
 * the time is only its trials.
 */
#define UNBROKEN_TO_COMPARE_NS (15 * NS_PER_MS)
#define ON_TO_COMPARE_NS (40 * NS_PER_MS)
#define ON_LEAK 25
#define VOID_PAIRS_IN_A_ROW 2
#define BROKEN_PAIRS_IN_A_ROW 3
#define BROKEN_PAIRS_TO_FORGET 16

#define LONGEST_START_NS (200 * NS_PER_MS)

#define FIRST_STINT_NS (16 * NS_PER_MS)
#define SHORTEST_STINT_NS (8 * NS_PER_MS)
#define STINT_IN_A_ROW_NS (24 * NS_PER_MS)
#define FULL_STINT_NS (80 * NS_PER_MS) /* twenty ticks, for the load balancer */
#define LONGEST_STINT_NS (500 * NS_PER_MS)
#define LOSS_PER_STINT_NS (10 * NS_PER_MS)
#define EVENTS_PER_STINT 60
#define REQUESTS_PER_STINT 130 /* a hundred after the washout, for a p99 */

#define WEARS_OFF_NS NS_PER_S

#define QUIET_EVENTS_PER_S 200
#define QUIET_TO_ABORT_NS (40 * NS_PER_MS)

#define LONGEST_UNPROVEN_HOLD_NS (100 * NS_PER_MS)
#define SHORTEST_HOLD_NS (250 * NS_PER_MS)
#define HOLD_ONCE_KNOWN_NS NS_PER_S
#define LONGEST_HOLD_NS (16 * NS_PER_S)
#define PAIRS_TO_GIVE_UP 7

#define STRETCH_NS (100 * NS_PER_MS)
#define RATE_CHANGE 1.5

/* As log ratios: a difference that a user would notice, and one that is beyond usual noise. */
#define NOTABLE 0.05
#define LARGE 0.35

void slow_loop_init(struct slow_loop *loop, uint32_t seed)
{
	*loop = (struct slow_loop){ .random = seed, .stint_ns = FIRST_STINT_NS };
}

void slow_loop_init_lingering(struct slow_loop *loop, uint32_t seed)
{
	slow_loop_init(loop, seed);
	loop->status.arm = loop->status.lead = ARM_PLAIN;
	loop->lingering = (struct lingering){ .is_possible = true, .needs_pilot = true };
}

/* splitmix64, as a number from 0 to below 1. */
static double next_random(struct slow_loop *loop)
{
	uint64_t bits = loop->random += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	return (double)((bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb) >> 11) / 0x1p53;
}

static enum arm other_arm(enum arm arm)
{
	return arm == ARM_FAST ? ARM_PLAIN : ARM_FAST;
}

static void enter(struct slow_loop *loop, enum phase phase, enum arm arm)
{
	loop->status.phase = phase;
	loop->status.arm = arm;
	loop->phase_ns = 0;
}

/* The interval rests on this coin being fair. */
static void begin_pair(struct slow_loop *loop)
{
	struct lingering *lingering = &loop->lingering;
	enum arm first = !lingering->needs_pilot && next_random(loop) < 0.5 ? ARM_FAST : ARM_PLAIN;

	lingering->pair_is_fresh = lingering->is_possible && first == ARM_PLAIN &&
				   (lingering->needs_pilot || lingering->off_ns >= WEARS_OFF_NS);
	loop->pair = (struct pair){ .reports = loop->pair.reports };
	loop->stint_on_ns = 0;
	enter(loop, PHASE_STINT, first);
}

/* The rate to watch carries over, or a load that changed during the pair would go unnoticed. */
static void begin_hold(struct slow_loop *loop, enum arm arm, uint64_t ns)
{
	bool goes_on = arm == loop->status.lead && loop->next_hold_ns[arm];

	loop->watch = (struct rate_watch){ .first_rate = goes_on ? loop->watch.first_rate : 0 };
	loop->status.lead = arm;
	loop->status.pair_follows_soon = ns && ns <= LONGEST_UNPROVEN_HOLD_NS;
	loop->hold_ns = ns;
	enter(loop, PHASE_HOLD, arm);
}

/* Each hold of an arm is twice its last, for as long as the other arm earns none. */
static void hold_longer(struct slow_loop *loop, enum arm arm, uint64_t least_ns)
{
	uint64_t ns = MAX(loop->next_hold_ns[arm], least_ns);

	loop->next_hold_ns[arm] = MIN(2 * ns, LONGEST_HOLD_NS);
	loop->next_hold_ns[other_arm(arm)] = 0;
	begin_hold(loop, arm, ns);
}

static bool is_settled(const struct slow_loop *loop)
{
	return loop->status.phase == PHASE_HOLD && loop->next_hold_ns[loop->status.lead] > NS_PER_S;
}

/*
 * A loss or a clear gain shows in a short stint, and a long one would be dear. Pairs that follow
 * each other are short too, as drift then spoils less. As holds grow, so do stints, which finds an
 * effect that is slow to set in.
 */
static uint64_t next_stint_ns(const struct slow_loop *loop)
{
	const struct gain *recent = &loop->recent;
	struct estimate benefit = gain_benefit(recent);
	double effect = MAX(-benefit.mean, benefit.mean - 2 * benefit.deviation);
	double ns =
		(double)LOSS_PER_STINT_NS / MAX(effect, 0.01) / (gain_has_interval(recent) ? 1 : 2);
	double for_events_ns =
		recent->events_per_s ? 1e9 * EVENTS_PER_STINT / recent->events_per_s : 0;

	if (recent->requests_per_s)
		for_events_ns = 1e9 * REQUESTS_PER_STINT / recent->requests_per_s;
	ns = MAX(ns, (double)loop->next_hold_ns[loop->status.lead] / 160);
	ns = MIN(MAX(ns, (double)SHORTEST_STINT_NS),
		 (double)(is_settled(loop) ? FULL_STINT_NS : STINT_IN_A_ROW_NS));
	return (uint64_t)MIN(MAX(ns, for_events_ns), (double)LONGEST_STINT_NS);
}

/* A gain that has ended leaves ratios on both sides of 0. */
static bool goes_against(enum arm lead, double before, double latest)
{
	return lead == ARM_FAST ? latest < MAX(before / 4, 0) : latest > NOTABLE;
}

static bool contradicts(const struct slow_loop *loop, const struct estimate *before, double latest)
{
	return goes_against(loop->status.lead, before->mean, latest) &&
	       (loop->load_changed ||
		(before->count >= FEW_PAIRS &&
		 fabs(latest - before->mean) > 3 * MAX(before->deviation, NOTABLE)));
}

/* Whether the last pair is of another load than the pairs `before` it. */
static bool is_new_load(const struct slow_loop *loop, const struct gain *before)
{
	const struct gain *recent = &loop->recent;
	struct estimate median = estimate_negated(&before->p50);
	bool by_progress = contradicts(loop, &before->progress, recent->progress.latest);
	bool by_median = recent->p50.count && contradicts(loop, &median, -recent->p50.latest);

	if (!loop->next_hold_ns[loop->status.lead])
		return false;
	if (loop->raises_tail)
		return loop->load_changed && recent->p99.latest < NOTABLE;
	/* If a much lower median was not enough, progress stands in the way. */
	if (loop->status.lead == ARM_PLAIN)
		return by_progress || (by_median && median.mean < LARGE);
	/* A paced load's progress is a little below 1 in every other pair. */
	if (!gain_raises_progress(before) && gain_lowers_median(before))
		return by_median || (by_progress && recent->progress.latest < -LARGE);
	return by_progress;
}

/* The report is of the load that has lasted longest, so that a short one does not blur it. */
static void choose_reported(struct slow_loop *loop)
{
	if (loop->load_ns < loop->reported_ns ||
	    (gain_has_interval(&loop->status.gain) && !gain_has_interval(&loop->recent)))
		return;
	loop->status.gain = loop->recent;
	loop->reported_ns = loop->load_ns;
}

static void store_pair(struct slow_loop *loop)
{
	const struct gain before = loop->recent;
	unsigned int count = before.pairs;

	/* Each new start is one more chance of a false proof, so the window does not slide. */
	if (count == ESTIMATE_MAX_VALUES) {
		count /= 2;
		memcpy(loop->pairs, loop->pairs + count, count * sizeof(*loop->pairs));
		loop->has_had_all_pairs = true;
	}
	loop->pairs[count++] = loop->pair;
	loop->recent = gain_of(loop->pairs, count);
	if (is_new_load(loop, &before)) {
		loop->pairs[0] = loop->pair;
		loop->recent = gain_of(loop->pairs, 1);
		loop->proven = loop->raises_tail = loop->has_had_all_pairs = false;
		loop->load_ns = 0;
	}
	loop->load_changed = false;
	loop->broken_pairs = 0;
}

static bool is_shown(const struct gain *gain)
{
	return gain_has_benefit(gain) || gain_shortens_response(gain);
}

/* A proof stands while the gain is still likely, or noise would switch the fast path on and off. */
static bool is_proven(const struct slow_loop *loop)
{
	struct estimate benefit = gain_benefit(&loop->recent);

	return is_shown(&loop->recent) ||
	       (loop->proven && benefit.mean > MAX(2 * benefit.error, 0.01));
}

/* A large gain in the last pair may be the start of a better load, whatever the older ones say. */
static bool is_worth_more_pairs(const struct slow_loop *loop)
{
	/* An effect can linger for longer than we wait, so a pair or two may show none. */
	if (loop->lingering.is_suspected && loop->recent.pairs < FEW_PAIRS &&
	    gain_benefit(&loop->recent).mean > -LARGE / 2)
		return true;
	return gain_benefit(&loop->recent).latest > LARGE ||
	       (gain_is_promising(&loop->recent) && !loop->has_had_all_pairs);
}

/*
 * While only the number of pairs delays a proof, half the time without the fast path would be dear.
 * Returns for how many stints it is held before the next pair.
 */
static unsigned int stints_to_hold_fast(const struct gain *gain)
{
	struct estimate benefit = gain_benefit(gain);

	if (gain_may_raise_tail(gain))
		return 0;
	if (gain->pairs > 1 && benefit.mean - 3 * benefit.error > LARGE)
		return 8;
	if (gain->pairs < FEW_PAIRS)
		return 0;
	/* At equal progress, which a load that is paced gives, the spread is small. */
	if (benefit.deviation < NOTABLE / 2 && benefit.mean < NOTABLE)
		return gain_may_shorten_response(gain) ? 4 : 0;
	if (benefit.mean < MAX(2 * NOTABLE, 1.5 * benefit.error))
		return 0;
	if (benefit.mean - 3 * benefit.error > NOTABLE ||
	    (benefit.mean > LARGE && gain->pairs >= PAIRS_TO_GIVE_UP))
		return 8;
	return gain->pairs > 8 ? MIN(gain->pairs - 8, 8) : 0;
}

static void hold_proven(struct slow_loop *loop)
{
	const struct gain *recent = &loop->recent;

	/* Only more pairs can narrow an interval that has widened, or settle a doubt. */
	if (gain_may_raise_tail(recent) && !loop->has_had_all_pairs) {
		begin_hold(loop, ARM_FAST, loop->stint_ns);
	} else if (!is_shown(recent)) {
		begin_hold(loop, ARM_FAST, SHORTEST_HOLD_NS);
	} else {
		if (gain_benefit(recent).latest < -NOTABLE)
			loop->next_hold_ns[ARM_FAST] /= 4;
		hold_longer(loop, ARM_FAST, HOLD_ONCE_KNOWN_NS);
	}
}

/* Until its next pair; 0 if the fast path is not held before it is proven. */
static uint64_t unproven_hold_ns(const struct slow_loop *loop)
{
	if (loop->lingering.is_suspected && !gain_may_raise_tail(&loop->recent))
		return 3 * WEARS_OFF_NS;
	return MIN(stints_to_hold_fast(&loop->recent) * loop->stint_ns, LONGEST_UNPROVEN_HOLD_NS);
}

static void choose_after_pair(struct slow_loop *loop)
{
	const struct gain *recent = &loop->recent;
	struct estimate benefit = gain_benefit(recent);

	loop->raises_tail =
		gain_raises_tail(recent) || (loop->raises_tail && gain_may_raise_tail(recent));
	loop->proven = !loop->raises_tail && is_proven(loop);
	if (loop->proven) {
		hold_proven(loop);
	} else if (loop->raises_tail || !is_worth_more_pairs(loop)) {
		bool known = recent->pairs >= PAIRS_TO_GIVE_UP ||
			     (recent->pairs > 1 && benefit.mean + benefit.error < NOTABLE);

		loop->lingering.is_suspected &= loop->raises_tail;
		/* Or it would take minutes before a loss could be reported. */
		if (!gain_has_interval(recent) && benefit.mean + 2 * benefit.error < -NOTABLE)
			loop->next_hold_ns[ARM_PLAIN] =
				MIN(loop->next_hold_ns[ARM_PLAIN], 2 * HOLD_ONCE_KNOWN_NS);
		hold_longer(loop, ARM_PLAIN, known ? HOLD_ONCE_KNOWN_NS : SHORTEST_HOLD_NS);
	} else if (unproven_hold_ns(loop)) {
		begin_hold(loop, ARM_FAST, unproven_hold_ns(loop));
	} else {
		loop->status.lead = ARM_PLAIN;
		begin_pair(loop);
	}
	/* Stints of one length could fall into step with a cycle of the load. */
	loop->stint_ns = (uint64_t)((double)next_stint_ns(loop) * (0.5 + next_random(loop)));
}

/* It also finds how long a stint must be. */
static void end_pilot(struct slow_loop *loop)
{
	loop->recent = gain_of(&loop->pair, 1);
	loop->stint_ns = next_stint_ns(loop);
	loop->recent = (struct gain){ 0 };
	loop->lingering.needs_pilot = false;
	begin_pair(loop);
}

/* Starts the experiment anew if its pairs show much less than the last one after a rest did. */
static bool suspects_lingering(struct slow_loop *loop)
{
	struct lingering *lingering = &loop->lingering;

	if (lingering->is_suspected || loop->proven || loop->raises_tail ||
	    loop->recent.pairs < 2 || lingering->fresh_benefit < LARGE ||
	    MAX(loop->recent.progress.mean, -loop->recent.p50.mean) > lingering->fresh_benefit / 2)
		return false;
	lingering->is_suspected = true;
	lingering->fresh_benefit = 0;
	loop->recent = (struct gain){ 0 };
	loop->has_had_all_pairs = false;
	return true;
}

/*
 * If the fast path was hardly on in its stint, both arms were the same, and it may go on trying.
 * One that keeps asking for comparisons in this way is judged by them after all.
 */
static void end_pair(struct slow_loop *loop)
{
	bool is_void = loop->stint_on_ns < loop->stint_ns / 4;

	loop->void_pairs = is_void ? loop->void_pairs + 1 : 0;
	if (loop->lingering.pair_is_fresh && !loop->lingering.is_suspected) {
		struct gain alone = gain_of(&loop->pair, 1);

		loop->lingering.fresh_benefit = gain_benefit(&alone).latest;
	}
	if (loop->lingering.needs_pilot) {
		end_pilot(loop);
	} else if (!is_void || (loop->void_pairs > VOID_PAIRS_IN_A_ROW && !loop->proven)) {
		store_pair(loop);
		if (suspects_lingering(loop))
			begin_pair(loop);
		else
			choose_after_pair(loop);
	} else if (loop->next_hold_ns[ARM_PLAIN]) {
		hold_longer(loop, ARM_PLAIN, SHORTEST_HOLD_NS);
	} else {
		loop->on_ns = 0;
		begin_hold(loop, ARM_FAST, 0);
	}
}

/* A stint's first quarter is not measured: queues and the threads' places are the last arm's. */
static uint64_t washout_ns(const struct slow_loop *loop)
{
	return loop->lingering.is_suspected ? WEARS_OFF_NS : loop->stint_ns / 4;
}

static uint64_t measured_part_ns(const struct slow_loop *loop)
{
	return loop->stint_ns - loop->stint_ns / 4;
}

/* A pair in which the load stopped says nothing about either arm. */
static void break_pair(struct slow_loop *loop)
{
	/* A proof that can no longer be checked is of a load that is over. */
	if (++loop->broken_pairs > BROKEN_PAIRS_TO_FORGET && loop->proven) {
		loop->proven = loop->has_had_all_pairs = false;
		loop->recent = (struct gain){ 0 };
		loop->load_ns = 0;
	}
	/* Bursts may be too short for such long stints. */
	loop->lingering.is_suspected &= loop->proven;
	if (!loop->proven && loop->broken_pairs > BROKEN_PAIRS_IN_A_ROW)
		hold_longer(loop, ARM_PLAIN, SHORTEST_HOLD_NS);
	else
		begin_hold(loop, loop->proven ? ARM_FAST : ARM_PLAIN, SHORTEST_HOLD_NS);
}

/* So that no broken pair is kept, a stint ends only with a period that had work in it. */
static void step_stint(struct slow_loop *loop, const struct period *period)
{
	enum arm arm = loop->status.arm;
	struct stint *stint = &loop->pair.arms[arm];

	if (!period->counted || loop->quiet_ns >= QUIET_TO_ABORT_NS) {
		break_pair(loop);
		return;
	}
	if (loop->phase_ns - period->length_ns >= washout_ns(loop))
		stint_add(stint, period);
	if (stint->ns < measured_part_ns(loop) || loop->quiet_ns)
		return;
	if (loop->pair.arms[other_arm(arm)].ns)
		end_pair(loop);
	else
		enter(loop, PHASE_STINT, other_arm(arm));
}

static bool rate_has_changed(struct rate_watch *watch, uint64_t ns, uint64_t waits)
{
	double rate;

	watch->ns += ns;
	watch->waits += waits;
	if (watch->ns >= STRETCH_NS) {
		rate = (double)(watch->waits + 1) / (double)watch->ns;
		if (!watch->first_rate)
			watch->first_rate = rate;
		if (rate > RATE_CHANGE * watch->first_rate ||
		    RATE_CHANGE * rate < watch->first_rate)
			watch->stretches_changed++;
		else
			watch->stretches_changed = 0;
		watch->ns = watch->waits = 0;
	}
	return watch->stretches_changed >= 2;
}

/* A new load ends a hold early, but not so early that a restless one is compared all the time. */
static void step_hold(struct slow_loop *loop, const struct period *period, struct fast_view fast)
{
	bool in_arm = fast.was_on == (loop->status.arm == ARM_FAST);

	if (in_arm && !loop->quiet_ns &&
	    rate_has_changed(&loop->watch, period->length_ns, fast.waits) &&
	    loop->phase_ns >= loop->hold_ns / 16) {
		loop->load_changed = true;
		loop->watch.first_rate = 0;
	} else if (loop->phase_ns < loop->hold_ns) {
		return;
	}
	enter(loop, PHASE_READY, loop->status.lead);
}

static void step_ready(struct slow_loop *loop, struct fast_view fast)
{
	bool is_used =
		loop->unbroken_ns >= UNBROKEN_TO_COMPARE_NS || loop->on_ns >= ON_TO_COMPARE_NS;
	bool worth_it = loop->status.lead == ARM_FAST ? fast.was_on && is_used : fast.would_try;

	if (worth_it && !loop->quiet_ns && !fast.must_wait)
		enter(loop, PHASE_STARTING, loop->status.lead);
	loop->status.pair_follows_soon = false;
}

/* The count can be slow to start, and the fast path is not left unchecked meanwhile. */
static void step_starting(struct slow_loop *loop, const struct period *period)
{
	if (period->counted)
		begin_pair(loop);
	else if (loop->phase_ns >= LONGEST_START_NS && !loop->proven)
		loop->status.arm = ARM_PLAIN;
}

static void observe(struct slow_loop *loop, const struct period *period, struct fast_view fast)
{
	uint64_t events =
		fast.waits + period->writes + period->sends + requests_total(period->requests);

	loop->phase_ns += period->length_ns;
	loop->pair.reports |= period->progress > 0;
	if (events * (NS_PER_S / QUIET_EVENTS_PER_S) <= period->length_ns)
		loop->quiet_ns += period->length_ns;
	else
		loop->quiet_ns = 0;
	loop->load_ns += loop->quiet_ns ? 0 : period->length_ns;
	loop->lingering.off_ns = fast.was_on ? 0 : loop->lingering.off_ns + period->length_ns;
	loop->unbroken_ns = fast.was_on ? loop->unbroken_ns + period->length_ns : 0;
	loop->stint_on_ns += fast.was_on ? period->length_ns : 0;
	if (fast.was_on)
		loop->on_ns = MIN(loop->on_ns + period->length_ns, ON_TO_COMPARE_NS);
	else
		loop->on_ns -= MIN(loop->on_ns, period->length_ns / ON_LEAK);
}

void slow_loop_step(struct slow_loop *loop, const struct period *period, struct fast_view fast)
{
	observe(loop, period, fast);
	switch (loop->status.phase) {
	case PHASE_READY:
		step_ready(loop, fast);
		break;
	case PHASE_STARTING:
		step_starting(loop, period);
		break;
	case PHASE_STINT:
		step_stint(loop, period);
		break;
	case PHASE_HOLD:
		step_hold(loop, period, fast);
		break;
	}
	choose_reported(loop);
}

uint64_t slow_loop_due_ns(const struct slow_loop *loop)
{
	uint64_t measure_ns = measured_part_ns(loop);
	uint64_t measured_ns = loop->pair.arms[loop->status.arm].ns;

	if (loop->status.phase != PHASE_STINT)
		return UINT64_MAX;
	if (loop->phase_ns < washout_ns(loop))
		return washout_ns(loop) - loop->phase_ns;
	/* Never a sliver, which could not tell work from quiet. */
	return MAX(measure_ns - MIN(measured_ns, measure_ns), 2 * NS_PER_MS);
}

const char *phase_name(enum phase phase)
{
	static const char *const names[] = { "ready", "starting", "block", "hold" };

	return names[phase];
}
