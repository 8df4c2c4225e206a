#include "fastpath/policy.h"

bool state_spins(enum state state, enum role role)
{
	return state != STATE_OFF && state != state_alone(other_role(role));
}

bool machine_compares(const struct machine_status *status)
{
	return slow_loop_compares(&status->slow) || slow_loop_compares(&status->idle_poll.slow);
}

bool machine_counts(const struct machine_status *status)
{
	return machine_compares(status) || status->slow.pair_follows_soon ||
	       status->idle_poll.slow.pair_follows_soon;
}

/* Counts in eighths of a bucket, so that no division rounds. */
bool machine_slows_other(const struct machine *machine, enum role role, uint64_t cpus)
{
	const struct role_status *self = &machine->status.roles[role];
	const struct role_status *other = &machine->status.roles[other_role(role)];
	int64_t gain = 8 * ((int64_t)self->baseline - self->median);
	int64_t harm = 8 * ((int64_t)other->median - other->baseline);
	int64_t weight = role == WORKER ? 1 : (int64_t)cpus - 1;

	if (gain > 0)
		return harm > gain * weight + other->baseline;
	return harm > 4 * (int64_t)other->baseline;
}

void machine_back_off(struct machine *machine, enum role role)
{
	struct role_status *status = &machine->status.roles[role];

	machine->strikes[role] = 0;
	status->backoff = 1U << status->failures;
	if (status->failures < MAX_FAILURES)
		status->failures++;
}

bool machine_strike(struct machine *machine, enum role role)
{
	if (++machine->strikes[role] < STRIKES_TO_TURN_OFF)
		return false;
	machine_back_off(machine, role);
	return true;
}

void machine_pass(struct machine *machine, enum role role)
{
	machine->strikes[role] = 0;
	if (machine->status.roles[role].failures)
		machine->status.roles[role].failures--;
}

void machine_learn(struct machine *machine, enum role role)
{
	window_add(&machine->baselines[role], machine->windows[role].counts);
	window_clear(&machine->windows[role]);
	machine->status.roles[role].baseline = window_median(&machine->baselines[role]);
}

void machine_lower_backoff(struct machine *machine, enum role role, uint64_t periods)
{
	unsigned int *backoff = &machine->status.roles[role].backoff;

	*backoff = *backoff > periods ? *backoff - (unsigned int)periods : 0;
}

void machine_enter(struct machine *machine, enum state state, enum reason reason, enum role role)
{
	struct machine_status *status = &machine->status;

	for (enum role each = 0; each < ROLES; each++) {
		bool before = state_spins(status->state, each);
		bool after = state_spins(state, each);

		status->roles[each].turned_on += after && !before;
		status->roles[each].turned_off += before && !after;
	}
	status->state = state;
	status->transitions++;
	status->reason = reason;
	status->reason_role = role;
}
