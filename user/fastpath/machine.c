#include "fastpath/machine.h"

#include <stdlib.h>
#include <string.h>

#include "fastpath/policy.h"

#define FIRST_BACKOFF 2

static const struct {
	const char *name;
	void (*step)(struct machine *machine, const struct period *period);
} policies[POLICIES] = {
	[POLICY_ADAPTIVE] = { "adaptive", adaptive_step },
	[POLICY_SYSTRAP] = { "systrap", systrap_step },
};

struct machine *machine_new(const struct fastpath_settings *settings)
{
	struct machine *machine = calloc(1, sizeof(*machine));

	if (!machine)
		return NULL;
	machine->settings = *settings;
	machine->status.next_period_ns = settings->period_ns;
	for (enum side side = 0; side < SIDES; side++)
		machine->status.sides[side].backoff = FIRST_BACKOFF;
	return machine;
}

void machine_free(struct machine *machine)
{
	free(machine);
}

void machine_step(struct machine *machine, const struct period *period)
{
	for (enum side side = 0; side < SIDES; side++) {
		window_add(&machine->windows[side], period->sides[side].latencies);
		machine->status.sides[side].median = window_median(&machine->windows[side]);
	}
	machine->status.periods++;
	policies[machine->settings.policy].step(machine, period);
}

const struct machine_status *machine_status(const struct machine *machine)
{
	return &machine->status;
}

/* Counts in eighths of a bucket, so that no division rounds. */
bool machine_slows_other(const struct machine *machine, enum side side, uint64_t cpus)
{
	const struct side_status *self = &machine->status.sides[side];
	const struct side_status *other = &machine->status.sides[other_side(side)];
	int64_t gain = 8 * ((int64_t)self->baseline - self->median);
	int64_t harm = 8 * ((int64_t)other->median - other->baseline);
	int64_t weight = side == WORKER ? 1 : (int64_t)cpus - 1;

	if (gain > 0)
		return harm > gain * weight + other->baseline;
	return harm > 4 * (int64_t)other->baseline;
}

void machine_back_off(struct machine *machine, enum side side)
{
	struct side_status *status = &machine->status.sides[side];

	machine->strikes[side] = 0;
	status->backoff = 1U << status->failures;
	if (status->failures < MAX_FAILURES)
		status->failures++;
}

bool machine_strike(struct machine *machine, enum side side)
{
	if (++machine->strikes[side] < STRIKES_TO_TURN_OFF)
		return false;
	machine_back_off(machine, side);
	return true;
}

void machine_pass(struct machine *machine, enum side side)
{
	machine->strikes[side] = 0;
	if (machine->status.sides[side].failures)
		machine->status.sides[side].failures--;
}

void machine_learn(struct machine *machine, enum side side)
{
	window_add(&machine->baselines[side], machine->windows[side].counts);
	window_clear(&machine->windows[side]);
	machine->status.sides[side].baseline = window_median(&machine->baselines[side]);
}

void machine_lower_backoff(struct machine *machine, enum side side, uint64_t periods)
{
	unsigned int *backoff = &machine->status.sides[side].backoff;

	*backoff = *backoff > periods ? *backoff - (unsigned int)periods : 0;
}

void machine_enter(struct machine *machine, enum state state, enum reason reason, enum side side)
{
	struct machine_status *status = &machine->status;

	for (enum side each = 0; each < SIDES; each++) {
		bool before = state_spins(status->state, each);
		bool after = state_spins(state, each);

		status->sides[each].turned_on += after && !before;
		status->sides[each].turned_off += before && !after;
	}
	status->state = state;
	status->transitions++;
	status->reason = reason;
	status->reason_side = side;
}

bool machine_same_decision(const struct machine_status *a, const struct machine_status *b)
{
	return a->state == b->state &&
	       a->sides[DISPATCHER].spin_ns == b->sides[DISPATCHER].spin_ns &&
	       a->sides[WORKER].spin_ns == b->sides[WORKER].spin_ns;
}

bool state_spins(enum state state, enum side side)
{
	return state != STATE_OFF && state != state_alone(other_side(side));
}

const char *state_name(enum state state)
{
	static const char *const names[STATES] = {
		"off", "dispatcher", "worker", "trial-dispatcher", "trial-worker", "both",
	};

	return (unsigned int)state < STATES ? names[state] : "unknown";
}

const char *side_name(enum side side)
{
	return side == DISPATCHER ? "dispatcher" : "worker";
}

const char *reason_name(enum reason reason)
{
	static const char *const names[REASONS] = {
		[REASON_NONE] = "none",
		[REASON_BACKOFF_OVER] = "backoff-over",
		[REASON_LOAD_CHANGED] = "load-changed",
		[REASON_TRIAL_PASSED] = "trial-passed",
		[REASON_SLOWS_OTHER] = "slows-other-role",
		[REASON_SPINS_LOST] = "spins-lost",
		[REASON_OTHERS_WAIT] = "others-wait",
		[REASON_COSTS_CPU] = "costs-cpu",
		[REASON_UNUSED] = "unused",
	};

	return names[reason];
}

const char *policy_name(enum policy policy)
{
	return policies[policy].name;
}

bool policy_from_name(const char *name, enum policy *policy)
{
	for (enum policy each = 0; each < POLICIES; each++) {
		if (!strcmp(name, policies[each].name)) {
			*policy = each;
			return true;
		}
	}
	return false;
}
