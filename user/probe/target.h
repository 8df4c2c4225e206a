/* What a bare word selects, as in `wakelat why redis-server`. */
#pragma once

#include "probe/matcher.h"
#include "sys/workloads.h"

/*
 * Sets the unit, pod, container or process of `whom` from its target, by the processes that exist
 * now; they point into `matcher`. A word that fits different workloads is refused, with a list of
 * them, unless a unit has exactly that name. One that fits nothing is taken for the name of a
 * process to come.
 */
int target_resolve(struct selection *whom, struct workloads *workloads, struct matcher *matcher,
		   struct error *err);
