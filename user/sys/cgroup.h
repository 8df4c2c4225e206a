/* From a cgroup's path to its identity, and which cgroups hold a process. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "sys/cgroup_mounts.h"

struct cgroup_place {
	char directory[PATH_MAX]; /* absolute, with no symlink and no slash at its end */
	size_t path_start; /* where its path from the real root starts in that; 0 if unknown */
	dev_t device;	   /* of its hierarchy */
	uint64_t id;	   /* its directory's inode number */
	int depth;	   /* below its mount, which need not show the hierarchy's root */
	int controller;	   /* CGROUP_V2, or the number of one of the v1 hierarchy's controllers */
};

/*
 * `path` is a cgroup's directory, or its path as /proc/PID/cgroup and our reports show it. One that
 * `may_be_absent` is then expected below the deepest of its ancestors that exists, and has id 0.
 */
int cgroup_find(const char *path, bool may_be_absent, struct cgroup_place *place,
		struct error *err);

typedef void cgroup_visitor(const char *directory, void *arg);

/* Calls `visit` with each cgroup that holds the process, from the innermost out, in each mount. */
void cgroups_of_process(pid_t pid, cgroup_visitor *visit, void *arg);
