/* What a bare word selects, as in `wakelat why redis-server`. */
#pragma once

#include "base/error.h"
#include "probe/selection.h"
#include "sys/workload_paths.h"
#include "sys/workloads.h"

/* The strings that a resolved selection points to. */
struct target_names {
	char unit[NAME_MAX + 1];
	char pod[2 * (NAME_MAX + 1)];
	char container[NAME_MAX + 1];
	char process[4 * COMM_SIZE];
};

/*
 * Sets the unit, pod, container or process of `whom` from its target, by the processes that exist
 * now. A word that fits different workloads is refused, with a list of them. One that fits nothing
 * is taken for the name of a process to come.
 */
int target_resolve(struct selection *whom, struct workloads *workloads, struct target_names *names,
		   struct error *err);
