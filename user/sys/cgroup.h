/* From a cgroup's path to the id that the BPF programs see. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/error.h"

enum hierarchy {
	HIERARCHY_V2,
	HIERARCHY_V1_CPU,
	HIERARCHIES
};

/* Where each hierarchy is mounted; empty if it is not. */
struct cgroup_mounts {
	char paths[HIERARCHIES][PATH_MAX / 2];
};

void cgroup_find_mounts(struct cgroup_mounts *points);

struct cgroup_place {
	char directory[PATH_MAX];
	uint64_t id;
	int depth;	/* below its mount, which need not show the hierarchy's root */
	int controller; /* CGROUP_V2, or the number of one of the v1 hierarchy's controllers */
};

/* `path` is a cgroup's directory, or its path as /proc/PID/cgroup and our reports show it. */
int cgroup_find(const char *path, struct cgroup_place *place, struct error *err);
