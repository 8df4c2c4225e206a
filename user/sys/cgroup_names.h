/*
 * From the id that the BPF programs see to a cgroup's path and its place in the tree. An id is one
 * of task_cgroup_id(): of the v2 hierarchy, or of the v1 cpu controller's with CGROUP_ID_V1.
 *
 * One walk of both hierarchies fills the cache. An unknown id starts another, but walks are held
 * to a twentieth of the time, so the cost is linear in the number of cgroups. The 4,096 removed
 * cgroups that were last seen or asked for keep their names. Not for use by several threads.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cgroup_names;

struct cgroup_names *cgroup_names_new(void);	    /* NULL without memory */
void cgroup_names_free(struct cgroup_names *names); /* accepts NULL */

/* NULL for a cgroup that was removed before it was seen, or that is not mounted here. */
const char *cgroup_path(struct cgroup_names *names, uint64_t id);

/* The path, or else "(cgroup ID)". Both calls' strings hold until cgroup_names_trim(). */
const char *cgroup_name(struct cgroup_names *names, uint64_t id);

/* 0 for a root, and for a cgroup that is not known. */
uint64_t cgroup_parent(struct cgroup_names *names, uint64_t id);

/* Whether `id` is `ancestor` or below it. Never across hierarchies. */
bool cgroup_is_within(struct cgroup_names *names, uint64_t id, uint64_t ancestor);

/* Whether the id is in the cache. It starts no walk, and does not count as a use. */
bool cgroup_is_cached(const struct cgroup_names *names, uint64_t id);

/* Forgets removed cgroups if there are too many, and returns whether it did. Cheap otherwise. */
bool cgroup_names_trim(struct cgroup_names *names);
