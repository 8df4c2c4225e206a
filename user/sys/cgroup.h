/* From a cgroup's path to its identity, and which cgroups hold a process. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

enum {
	CGROUP_ROOT_ID = 1 /* a hierarchy's root is its first node */
};

struct cgroup_place {
	char directory[PATH_MAX]; /* absolute, with no symlink and no slash at its end */
	dev_t device;		  /* of its hierarchy */
	uint64_t id;		  /* its directory's inode number */
	int depth;		  /* below its mount, which need not show the hierarchy's root */
	int controller; /* CGROUP_V2, or the number of one of the v1 hierarchy's controllers */
};

/* `path` is a cgroup's directory, or its path as /proc/PID/cgroup and our reports show it. */
int cgroup_find(const char *path, struct cgroup_place *place, struct error *err);

/* Whether the process is in the cgroup or in one below. */
bool cgroup_holds(const struct cgroup_place *place, pid_t pid);

typedef void cgroup_visitor(const char *directory, void *arg);

/* Calls `visit` with each cgroup that holds the process, from the innermost out, in each mount. */
void cgroups_of_process(pid_t pid, cgroup_visitor *visit, void *arg);
