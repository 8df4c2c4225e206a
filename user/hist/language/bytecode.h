/* Turns a set's triggers into the steps that the BPF program runs. Pure. */
#pragma once

#include "hist/language/set.h"

enum {
	PLAN_MAX_CELLS = 8192
};

/*
 * Writes at most PLAN_MAX_CELLS cells, which are to stand at index `origin` of the plan map; that
 * is not 0. The first SET_MAX_EVENTS of them lead to each event's steps. Returns their number, or
 * a negative errno.
 */
int plan_write(const struct trigger_set *set, unsigned int origin, union hist_cell *cells,
	       struct error *err);

/* Whether the set has a plan, even with no trigger paused. Adds a bit for each op to `ops`. */
int plan_check(const struct trigger_set *set, uint64_t *ops, struct error *err);
