/* The spin-or-park state machine. No clock and no I/O: a period goes in, a decision comes out. */
#pragma once

#include "fastpath/idle_poll.h"

/* The numbers are published in the pinned map. */
enum state {
	STATE_OFF,
	STATE_DISPATCHER,
	STATE_WORKER,
	STATE_TRIAL_DISPATCHER,
	STATE_TRIAL_WORKER,
	STATE_BOTH,
	STATES
};

enum reason {
	REASON_NONE,
	REASON_BACKOFF_OVER,
	REASON_LOAD_CHANGED,
	REASON_TRIAL_PASSED,
	REASON_SLOWS_OTHER,
	REASON_SPINS_LOST,
	REASON_OTHERS_WAIT,
	REASON_COSTS_CPU,
	REASON_UNUSED,
	REASON_NO_GAIN,
	REASONS
};

struct role_status {
	uint32_t spin_ns;      /* 0: park at once */
	unsigned int median;   /* of the window before the last step, in buckets; 0 is unknown */
	unsigned int baseline; /* its median after the last step, likewise */
	unsigned int backoff;
	unsigned int failures;
	uint64_t turned_on;
	uint64_t turned_off;
};

struct machine_status {
	enum state state;
	struct role_status roles[ROLES];
	uint32_t next_period_ns;
	uint64_t periods;
	uint64_t transitions;
	enum reason reason; /* for the last change of state */
	enum role reason_role;
	struct slow_status slow; /* on spinning */
	struct idle_poll_status idle_poll;
	bool near_quota;      /* so nobody spins */
	bool is_confined;     /* to one CPU with its partners, so there is nothing to try */
	bool partner_outside; /* most wakeups come from outside the group */
};

struct machine;

/* Returns NULL when out of memory. The settings keep to the limits in period.h. */
struct machine *machine_new(const struct fastpath_settings *settings);
void machine_free(struct machine *machine);
void machine_step(struct machine *machine, const struct period *period);

/* Stays valid, and current, until machine_free(). */
const struct machine_status *machine_status(const struct machine *machine);

bool machine_same_decision(const struct machine_status *a, const struct machine_status *b);

/* Whether either slow loop has a pair under way. */
bool machine_compares(const struct machine_status *status);

/* Whether to count progress. Attaching stalls every CPU, so it goes on through a short hold. */
bool machine_counts(const struct machine_status *status);

bool state_spins(enum state state, enum role role);

/* Names as they appear in reports and recordings. An unknown state is "unknown". */
const char *state_name(enum state state);
const char *role_name(enum role role);
const char *reason_name(enum reason reason);
const char *policy_name(enum policy policy);
bool policy_from_name(const char *name, enum policy *policy);
