/* Which of a ledger's costs a client could feel. */
#pragma once

#include "explain/ledger.h"

/* How far a cost is towards its kind's gate. It passes at 1. */
double cost_load(const struct cost *cost, const struct summary *summary);

/* The same, by what it adds to requests. */
double cost_request_load(const struct cost *cost);

/* Of that, what the typical and the slowest requests show, without any single one. */
double cost_group_load(const struct cost *cost);

/*
 * Sets `chosen`, which has a flag for each cost. Returns 0 or -ENOMEM.
 *
 * A cost is chosen if it passes either. Loads add up, too: two costs that are each half way to
 * their gates hurt as much as one that is there. If the sum reaches 1, the largest are chosen until
 * most of it is explained. So many small costs never make an all-clear.
 */
int choose_costs(const struct ledger *ledger, bool *chosen);
