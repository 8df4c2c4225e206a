/*
 * From the id that the BPF programs see to a cgroup's path and its place in the tree. An id is one
 * of task_cgroup_id(): of the v2 hierarchy, or of the v1 cpu controller's with CGROUP_ID_V1.
 *
 * One walk of both hierarchies fills the cache. An unknown id starts another, but walks are held
 * to a twentieth of the time, so the cost is linear in the number of cgroups. The 4,096 removed
 * cgroups that were last seen or asked for keep their names. Not for use by several threads.
 */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "sys/cgroup_mounts.h"

struct cgroup_names;

struct cgroup_names *cgroup_names_new(void);	    /* NULL without memory */
void cgroup_names_free(struct cgroup_names *names); /* accepts NULL */

/* NULL for a cgroup that was removed before it was seen, or that is not mounted here. */
const char *cgroup_path(struct cgroup_names *names, uint64_t id);

/* The path, or else "(cgroup ID)". Both calls' strings hold until cgroup_names_trim(). */
const char *cgroup_name(struct cgroup_names *names, uint64_t id);

/* The length of its path above the first cgroup that a user made. SIZE_MAX if root made all. */
size_t cgroup_roots_length(const struct cgroup_names *names, uint64_t id);

/* 0 for a root, and for a cgroup that is not known. */
uint64_t cgroup_parent(struct cgroup_names *names, uint64_t id);

/* Where its files are. False if it is not known, or not mounted here. */
bool cgroup_directory(struct cgroup_names *names, uint64_t id, char directory[PATH_MAX]);

/* Whether its directory is gone, or is now another cgroup's. */
bool cgroup_is_removed(struct cgroup_names *names, uint64_t id);

/* 0 if the hierarchy is not mounted. */
dev_t cgroup_names_device(const struct cgroup_names *names, enum hierarchy hierarchy);

/* Walks both hierarchies now. */
void cgroup_names_walk(struct cgroup_names *names);

/* Takes note of a new cgroup. `path` starts at the hierarchy's real root. */
void cgroup_names_add(struct cgroup_names *names, uint64_t id, uint64_t parent, const char *path,
		      uid_t maker);

/* Calls `visit` for each cgroup that the last walk found, or that was added since. */
void cgroup_names_visit(struct cgroup_names *names, void (*visit)(uint64_t id, void *arg),
			void *arg);

/* Whether the id is in the cache. It starts no walk, and does not count as a use. */
bool cgroup_is_cached(const struct cgroup_names *names, uint64_t id);

/* Forgets removed cgroups if there are too many, and returns whether it did. Cheap otherwise. */
bool cgroup_names_trim(struct cgroup_names *names);
