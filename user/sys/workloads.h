/*
 * From a thread's cgroup and process name to its workload. Every tracing command has one of these
 * caches: see selector_workloads(). Not for use by several threads.
 *
 * All strings, the cgroups' paths too, hold until the next workloads_trim(), which session_wait()
 * calls. Copy what must live longer. A cgroup that has been seen keeps its names after it is
 * removed, until 4,096 removed cgroups were used more recently.
 */
#pragma once

#include "base/workload.h"
#include "sys/cgroup_names.h"
#include "sys/workload_paths.h"

struct workloads;

/* `host_root` is where the host's files are mounted, or NULL; it must outlive the cache. */
struct workloads *workloads_new(const char *host_root); /* NULL without memory */
void workloads_free(struct workloads *workloads);	/* accepts NULL */

/*
 * `cgroup` is an id from task_cgroup_id(), and `process` the main thread's name, of up to
 * COMM_SIZE bytes. It costs three hash look-ups, and cannot fail: what is not known is "".
 * A container's names may appear a moment after it starts, so a later answer can be better.
 */
struct workload workloads_find(struct workloads *workloads, uint64_t cgroup, const char *process);

/* What its path says, which the names are made from. */
void workloads_owners(struct workloads *workloads, uint64_t cgroup, struct cgroup_owners *owners);

/* Whether the cgroup is a pod's container, first seen just now, whose name has yet to appear. */
bool workloads_awaits_names(struct workloads *workloads, uint64_t cgroup);

/* Looks for new names of pods and containers now. Returns a number that changes with them. */
uint64_t workloads_update(struct workloads *workloads);

/* For cgroup_name() and cgroup_parent(). */
struct cgroup_names *workloads_cgroups(const struct workloads *workloads);

/* Bounds the cache. Cheap when there is nothing to forget. */
void workloads_trim(struct workloads *workloads);
