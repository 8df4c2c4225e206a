/* Where the cgroup hierarchies are mounted. */
#pragma once

#include <sys/types.h>

#include "base/vector.h"

enum {
	CGROUP_ROOT_ID = 1 /* a hierarchy's root is its first node */
};

/* The two that task_cgroup_id() takes its ids from. */
enum hierarchy {
	HIERARCHY_V2,
	HIERARCHY_V1_CPU,
	HIERARCHIES
};

struct cgroup_mount {
	char *directory;
	char *root;    /* the cgroup that it shows, as /proc/PID/cgroup would; "" for "/" */
	char *options; /* of a v1 hierarchy, with its controllers; NULL for v2 */
	dev_t device;
	bool is_whole; /* it shows the hierarchy's real root, whatever our cgroup namespace */
};

struct cgroup_mounts {
	VECTOR(struct cgroup_mount) all;
};

/* Leaves out mounts that are covered by others. What cannot be read counts as not mounted. */
void cgroup_mounts_read(struct cgroup_mounts *mounts);
void cgroup_mounts_release(struct cgroup_mounts *mounts);

/* The mount that shows the most of the hierarchy, or NULL. */
const struct cgroup_mount *cgroup_mount_of(const struct cgroup_mounts *mounts,
					   enum hierarchy hierarchy);

/* `controller` is one of v1, such as "cpu", or "" for the v2 hierarchy. */
bool cgroup_mount_has(const struct cgroup_mount *mount, const char *controller);
