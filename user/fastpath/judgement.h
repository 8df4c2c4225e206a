/* How the adaptive policy weighs a role's spinning. Private to fastpath/. */
#pragma once

#include "fastpath/policy.h"

#define MIN_SPINS 8 /* for a judgement */

struct judgement {
	bool known;
	enum reason fault; /* REASON_NONE: the spinning pays */
	int64_t net_ns;	   /* saved less spent */
};

struct judgement judgement_on(const struct machine *machine, const struct period *period,
			      enum role role);

/* Whether enough of the role's recent waits were short for a trial to have a chance. */
bool judgement_promising(const struct machine *machine, enum role role);

/* The shortest budget that still wins what the longest would. */
uint32_t judgement_budget_ns(const struct machine *machine, enum role role);
