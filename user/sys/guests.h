/* Virtual machines, system containers and schedulers' jobs, by the paths of their cgroups. Pure. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct guest {
	const char *runtime;
	char name[NAME_MAX + 1]; /* as its runtime lists it */
};

/* Whether the first `length` bytes of `path` are a guest's own cgroup. */
bool guest_of_cgroup(const char *path, size_t length, struct guest *guest);

/* Whether `name` starts as a guest's workload does, with RUNTIME and a colon. */
bool has_guest_prefix(const char *name);
