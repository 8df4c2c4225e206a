/* The algorithm of gVisor's systrap platform, with its shortcomings: see README.md. */
#include "fastpath/policy.h"

static bool hurts(const struct machine *machine, const struct period *period, enum role role)
{
	return period->roles[role].used && machine_slows_other(machine, role, period->cpus);
}

static void step_off(struct machine *machine)
{
	const struct role_status *roles = machine->status.roles;

	if (machine->settings.never)
		return;
	for (enum role role = 0; role < ROLES; role++) {
		machine_learn(machine, role);
		if (roles[role].median)
			machine_lower_backoff(machine, role, 1);
	}
	if (!roles[DISPATCHER].backoff)
		machine_enter(machine, STATE_DISPATCHER, REASON_BACKOFF_OVER, DISPATCHER);
	else if (!roles[WORKER].backoff)
		machine_enter(machine, STATE_WORKER, REASON_BACKOFF_OVER, WORKER);
}

static void step_alone(struct machine *machine, const struct period *period, enum role role)
{
	enum role other = other_role(role);

	window_clear(&machine->windows[role]);
	if (hurts(machine, period, role)) {
		if (machine_strike(machine, role))
			machine_enter(machine, STATE_OFF, REASON_SLOWS_OTHER, role);
		return;
	}
	machine_pass(machine, role);
	machine_learn(machine, other);
	machine_lower_backoff(machine, other, 1);
	if (!machine->status.roles[other].backoff)
		machine_enter(machine, state_trial(other), REASON_BACKOFF_OVER, other);
}

/* Both spin, and only `role` is judged. */
static void step_together(struct machine *machine, const struct period *period, enum role role)
{
	window_clear(&machine->windows[DISPATCHER]);
	window_clear(&machine->windows[WORKER]);
	if (hurts(machine, period, role)) {
		if (machine_strike(machine, role))
			machine_enter(machine, state_alone(other_role(role)), REASON_SLOWS_OTHER,
				      role);
		return;
	}
	machine_pass(machine, DISPATCHER);
	machine_pass(machine, WORKER);
	if (machine->status.state != STATE_BOTH)
		machine_enter(machine, STATE_BOTH, REASON_TRIAL_PASSED, role);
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
	else if (status->roles[DISPATCHER].median && status->roles[WORKER].median)
		step_spinning(machine, period);

	for (enum role role = 0; role < ROLES; role++)
		status->roles[role].spin_ns =
			state_spins(status->state, role) ? machine->settings.max_spin_ns : 0;
	if (period->awake > 2 * period->cpus)
		status->roles[WORKER].spin_ns = 0;
}
