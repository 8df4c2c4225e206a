/* From the id that the BPF programs see to a cgroup's path. */
#pragma once

#include <stdint.h>

struct cgroup_names;

struct cgroup_names *cgroup_names_new(void);	    /* NULL without memory */
void cgroup_names_free(struct cgroup_names *names); /* accepts NULL */

/*
 * The path of an id from task_cgroup_id(), or "(cgroup ID)" for one that was removed before it was
 * first asked for, or that is not mounted here. It holds until the next call. NULL without memory.
 */
const char *cgroup_name(struct cgroup_names *names, uint64_t id);
