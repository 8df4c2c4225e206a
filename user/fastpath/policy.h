/* What the policies share. Private to fastpath/. */
#pragma once

#include "fastpath/adaptive.h"
#include "fastpath/machine.h"
#include "fastpath/window.h"

#define MAX_FAILURES 9
#define STRIKES_TO_TURN_OFF 2

struct machine {
	struct fastpath_settings settings;
	struct machine_status status;
	struct window windows[ROLES];
	struct window baselines[ROLES];
	unsigned int strikes[ROLES];
	struct adaptive adaptive;
};

/* Each is called with the period already in the windows, and their medians in the status. */
void systrap_step(struct machine *machine, const struct period *period);
void adaptive_step(struct machine *machine, const struct period *period);

/* Whether the other role's median rose by more than the spinning of `role` is worth. */
bool machine_slows_other(const struct machine *machine, enum role role, uint64_t cpus);

/* Adds a strike. Returns true, with the backoff set, if that turns the role off. */
bool machine_strike(struct machine *machine, enum role role);
void machine_back_off(struct machine *machine, enum role role);
void machine_pass(struct machine *machine, enum role role);
void machine_learn(struct machine *machine, enum role role);
void machine_lower_backoff(struct machine *machine, enum role role, uint64_t periods);
void machine_enter(struct machine *machine, enum state state, enum reason reason, enum role role);

static inline enum state state_alone(enum role role)
{
	return role == DISPATCHER ? STATE_DISPATCHER : STATE_WORKER;
}

static inline enum state state_trial(enum role role)
{
	return role == DISPATCHER ? STATE_TRIAL_DISPATCHER : STATE_TRIAL_WORKER;
}
