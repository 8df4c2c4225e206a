/* The algorithm of gVisor's systrap platform, with its shortcomings: see docs/policies.md. */
#include "fastpath/policy.h"

static bool hurts(const struct machine *machine, const struct period *period, enum side side)
{
	return period->sides[side].used && machine_slows_other(machine, side, period->cpus);
}

static void step_off(struct machine *machine)
{
	const struct side_status *sides = machine->status.sides;

	if (machine->settings.never)
		return;
	for (enum side side = 0; side < SIDES; side++) {
		machine_learn(machine, side);
		if (sides[side].median)
			machine_lower_backoff(machine, side, 1);
	}
	if (!sides[DISPATCHER].backoff)
		machine_enter(machine, STATE_DISPATCHER, REASON_BACKOFF_OVER, DISPATCHER);
	else if (!sides[WORKER].backoff)
		machine_enter(machine, STATE_WORKER, REASON_BACKOFF_OVER, WORKER);
}

static void step_alone(struct machine *machine, const struct period *period, enum side side)
{
	enum side other = other_side(side);

	window_clear(&machine->windows[side]);
	if (hurts(machine, period, side)) {
		if (machine_strike(machine, side))
			machine_enter(machine, STATE_OFF, REASON_SLOWS_OTHER, side);
		return;
	}
	machine_pass(machine, side);
	machine_learn(machine, other);
	machine_lower_backoff(machine, other, 1);
	if (!machine->status.sides[other].backoff)
		machine_enter(machine, state_trial(other), REASON_BACKOFF_OVER, other);
}

/* Both spin, and only `side` is judged. */
static void step_together(struct machine *machine, const struct period *period, enum side side)
{
	window_clear(&machine->windows[DISPATCHER]);
	window_clear(&machine->windows[WORKER]);
	if (hurts(machine, period, side)) {
		if (machine_strike(machine, side))
			machine_enter(machine, state_alone(other_side(side)), REASON_SLOWS_OTHER,
				      side);
		return;
	}
	machine_pass(machine, DISPATCHER);
	machine_pass(machine, WORKER);
	if (machine->status.state != STATE_BOTH)
		machine_enter(machine, STATE_BOTH, REASON_TRIAL_PASSED, side);
}

static void step_spinning(struct machine *machine, const struct period *period)
{
	enum state state = machine->status.state;

	if (state == STATE_DISPATCHER || state == STATE_WORKER)
		step_alone(machine, period, state == STATE_DISPATCHER ? DISPATCHER : WORKER);
	else
		step_together(machine, period,
			      state == STATE_TRIAL_DISPATCHER ? DISPATCHER : WORKER);
}

void systrap_step(struct machine *machine, const struct period *period)
{
	struct machine_status *status = &machine->status;

	if (status->state == STATE_OFF)
		step_off(machine);
	else if (status->sides[DISPATCHER].median && status->sides[WORKER].median)
		step_spinning(machine, period);

	for (enum side side = 0; side < SIDES; side++)
		status->sides[side].spin_ns =
			state_spins(status->state, side) ? machine->settings.max_spin_ns : 0;
	if (period->awake > 2 * period->cpus)
		status->sides[WORKER].spin_ns = 0;
}
