/* The processes that exist now, with their names and cgroups. */
#pragma once

#include <sys/types.h>

#include "base/vector.h"
#include "sys/cgroup_names.h"
#include "types.h"

struct listed_process {
	pid_t pid;
	char name[COMM_SIZE];
	uint64_t cgroup; /* as task_cgroup_id() would give it for one of its threads */
};

struct process_list {
	VECTOR(struct listed_process) all; /* by pid */
};

/* With `cgroups` NULL, each is in the root. Returns 0 or -errno. Free `all.items` when done. */
int process_list_read(struct process_list *list, struct cgroup_names *cgroups);

/* Calls `visit` with the name of each of the process's threads. */
void process_visit_thread_names(pid_t pid, void (*visit)(const char *name, void *arg), void *arg);
