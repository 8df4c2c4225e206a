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
	idle_poll_init(&machine->adaptive.idle_poll, settings->seed);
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

bool machine_same_decision(const struct machine_status *a, const struct machine_status *b)
{
	return a->state == b->state && a->idle_poll.is_on == b->idle_poll.is_on &&
	       a->roles[DISPATCHER].spin_ns == b->roles[DISPATCHER].spin_ns &&
	       a->roles[WORKER].spin_ns == b->roles[WORKER].spin_ns;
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
