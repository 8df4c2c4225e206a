/* Between cgroups' paths and the ids that the BPF programs see. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/error.h"

struct cgroup_place {
	char directory[PATH_MAX];
	uint64_t id;
	int controller; /* CGROUP_V2, or the number of one of the v1 hierarchy's controllers */
};

/* `path` is a cgroup's directory, or its path as /proc/PID/cgroup and our reports show it. */
int cgroup_find(const char *path, struct cgroup_place *place, struct error *err);

struct cgroup_names;

struct cgroup_names *cgroup_names_new(void);	    /* NULL without memory */
void cgroup_names_free(struct cgroup_names *names); /* accepts NULL */

/*
 * The path of an id from task_cgroup_id(), or "(cgroup ID)" for one that was removed before it was
 * first asked for, or that is not mounted here. It holds until the next call. NULL without memory.
 */
const char *cgroup_name(struct cgroup_names *names, uint64_t id);
