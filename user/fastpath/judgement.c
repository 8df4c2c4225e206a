#include "fastpath/judgement.h"

/* What parking costs besides the wait for a CPU: two system calls and two context switches. */
#define PARK_COST_NS 3000
#define USUAL_WAKEUP_NS 5000 /* until there is a baseline */
#define MIN_LOSSES 4	     /* enough by themselves, when nothing was won */
#define UNUSED_AFTER_NS 50000000

/* The price of spinning for a nanosecond, in sixteenths of a nanosecond saved. */
#define PRICE_UNIT 16
#define PRICE_FREE 3	 /* nobody else wanted the CPU */
#define PRICE_CROWDED 16 /* somebody waited for one all the time */

static uint64_t wakeup_ns(const struct machine *machine, enum role role)
{
	uint64_t ns = (uint64_t)machine->status.roles[role].baseline * machine->settings.bucket_ns;

	if (!ns)
		return USUAL_WAKEUP_NS;
	return ns < SPIN_LIMIT_NS ? ns : SPIN_LIMIT_NS;
}

static uint64_t price(const struct evidence *evidence)
{
	if (evidence->queued_ns >= evidence->length_ns)
		return PRICE_CROWDED;
	return PRICE_FREE +
	       (PRICE_CROWDED - PRICE_FREE) * evidence->queued_ns / evidence->length_ns;
}

/* A group that mostly sleeps gains no throughput, so its spinning may add only half to its CPU
 * time. */
static bool costs_cpu(const struct evidence *evidence)
{
	bool light = evidence->cpu_ns && evidence->cpu_ns < evidence->length_ns / 4;

	return light && evidence->spun_ns > evidence->won * 2 * PARK_COST_NS + evidence->cpu_ns / 3;
}

static struct judgement by_spins(const struct machine *machine, enum role role)
{
	const struct evidence *evidence = &machine->adaptive.roles[role].evidence;
	uint64_t saved_ns = evidence->won * (wakeup_ns(machine, role) + PARK_COST_NS);
	uint64_t spent_ns = evidence->spun_ns * price(evidence) / PRICE_UNIT;
	struct judgement judgement = { .known = true,
				       .net_ns = (int64_t)saved_ns - (int64_t)spent_ns };

	if (evidence->lost > evidence->won ||
	    evidence->spun_ns * PRICE_FREE / PRICE_UNIT > saved_ns)
		judgement.fault = REASON_SPINS_LOST;
	else if (spent_ns > saved_ns)
		judgement.fault = REASON_OTHERS_WAIT;
	else if (costs_cpu(evidence))
		judgement.fault = REASON_COSTS_CPU;
	return judgement;
}

static bool slows_other(const struct machine *machine, const struct period *period, enum role role)
{
	const struct role_status *other = &machine->status.roles[other_role(role)];

	return other->median && other->baseline &&
	       machine_slows_other(machine, role, period_parallel_cpus(period));
}

/* With wins to show, a role is not blamed for a rise that is less than a win saves. */
static bool harm_exceeds_saving(const struct machine *machine, enum role role)
{
	const struct role_status *other = &machine->status.roles[other_role(role)];

	return (uint64_t)(other->median - other->baseline) * machine->settings.bucket_ns >
	       wakeup_ns(machine, role) + PARK_COST_NS;
}

/* For a program that reports nothing. Its won spins are invisible, so silence is success. */
static struct judgement by_medians(const struct machine *machine, const struct period *period,
				   enum role role)
{
	bool overdue = machine->adaptive.roles[role].evidence.length_ns >= UNUSED_AFTER_NS;
	struct judgement judgement = {
		.known = overdue || machine->status.roles[other_role(role)].median,
	};

	if (period->roles[role].used && slows_other(machine, period, role))
		judgement.fault = REASON_SLOWS_OTHER;
	return judgement;
}

struct judgement judgement_on(const struct machine *machine, const struct period *period,
			      enum role role)
{
	const struct adaptive_role *self = &machine->adaptive.roles[role];
	const struct evidence *evidence = &self->evidence;
	struct judgement judgement = { 0 };

	if (!machine->adaptive.reporting)
		return by_medians(machine, period, role);

	if (evidence->won + evidence->lost >= MIN_SPINS ||
	    (!evidence->won && evidence->lost >= MIN_LOSSES)) {
		judgement = by_spins(machine, role);
		if (!judgement.fault && slows_other(machine, period, role) &&
		    harm_exceeds_saving(machine, role))
			judgement.fault = REASON_SLOWS_OTHER;
	} else if (!self->proven && evidence->length_ns >= UNUSED_AFTER_NS) {
		judgement = (struct judgement){ .known = true, .fault = REASON_UNUSED };
	}
	return judgement;
}

/* A parked wait includes both roles' wakeups, and ran on cold caches: spinning shortens it. */
bool judgement_promising(const struct machine *machine, enum role role)
{
	const uint64_t *gaps = machine->adaptive.roles[role].gaps;
	uint64_t reach_ns = 2 * (machine->settings.max_spin_ns + wakeup_ns(machine, DISPATCHER) +
				 wakeup_ns(machine, WORKER));
	uint64_t short_gaps = gaps_within(gaps, reach_ns);

	if (!machine->adaptive.reporting)
		return machine->status.roles[role].baseline;
	return short_gaps >= WINDOW_MIN_SAMPLES && 3 * short_gaps >= gaps_total(gaps);
}

/*
 * The margin covers the other role's wakeup. Without it one lost spin makes the other role lose
 * too, and from then on both park at every turn.
 */
uint32_t judgement_budget_ns(const struct machine *machine, enum role role)
{
	const uint64_t *gaps = machine->adaptive.roles[role].gaps;
	uint32_t max_ns = machine->settings.max_spin_ns;
	uint64_t winnable = gaps_within(gaps, max_ns);
	uint64_t margin_ns = 2 * (wakeup_ns(machine, other_role(role)) + PARK_COST_NS);
	uint64_t covered = 0;
	uint64_t budget_ns;
	unsigned int bucket;

	if (winnable < MIN_SPINS)
		return max_ns;
	for (bucket = 0; bucket < GAP_OPEN_BUCKET; bucket++) {
		covered += gaps[bucket];
		if (covered >= winnable - winnable / 128)
			break;
	}
	/* Rounded up to the scale, so that it does not change with every period. */
	budget_ns = gap_upper_ns(gap_bucket(gap_upper_ns(bucket) + margin_ns));
	return budget_ns < max_ns ? (uint32_t)budget_ns : max_ns;
}
