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
	for (enum role role = 0; role < ROLES; role++)
		machine->status.roles[role].backoff = FIRST_BACKOFF;
	slow_loop_init(&machine->adaptive.slow_loop, settings->seed);
	return machine;
}

void machine_free(struct machine *machine)
{
	free(machine);
}

void machine_step(struct machine *machine, const struct period *period)
{
	for (enum role role = 0; role < ROLES; role++) {
		window_add(&machine->windows[role], period->roles[role].latencies);
		machine->status.roles[role].median = window_median(&machine->windows[role]);
	}
	machine->status.periods++;
	policies[machine->settings.policy].step(machine, period);
}

const struct machine_status *machine_status(const struct machine *machine)
{
	return &machine->status;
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

bool machine_same_decision(const struct machine_status *a, const struct machine_status *b)
{
	return a->state == b->state &&
	       a->roles[DISPATCHER].spin_ns == b->roles[DISPATCHER].spin_ns &&
	       a->roles[WORKER].spin_ns == b->roles[WORKER].spin_ns;
}

bool state_spins(enum state state, enum role role)
{
	return state != STATE_OFF && state != state_alone(other_role(role));
}

const char *state_name(enum state state)
{
	static const char *const names[STATES] = {
		"off", "dispatcher", "worker", "trial-dispatcher", "trial-worker", "both",
	};

	return (unsigned int)state < STATES ? names[state] : "unknown";
}

const char *role_name(enum role role)
{
	return role == DISPATCHER ? "dispatcher" : "worker";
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
		[REASON_NO_GAIN] = "no-gain",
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
