/* What an operator calls a program. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "types.h"

/* The name of all processes whose own names found no room. */
#define TOO_MANY_NAMES "(many others)"

/* Before the name of a process that could be taken for another kind of workload. */
#define PROCESS_PREFIX "process:"

enum {
	WORKLOAD_NAME_BYTES = 384 /* longer ones are cut */
};

/* Each is "" where there is none, and may hold any bytes. */
struct workload {
	/* The first of NAMESPACE/POD/CONTAINER, a container, a service, a guest and the process. */
	const char *name;
	const char *unit; /* the innermost systemd unit, which may be a scope */
	const char *namespace;
	const char *pod;
	const char *container; /* its name or a guest's, or the first 12 digits of its id */
};

static inline bool has_process_prefix(const char *name)
{
	return !strncmp(name, PROCESS_PREFIX, strlen(PROCESS_PREFIX));
}

/* A unit, a container or a guest. In a history of 0.1.0, a bare process may have any name. */
static inline bool workload_is_service(const struct workload *workload, const char *process)
{
	return *workload->container ||
	       (strncmp(workload->name, process, COMM_SIZE) && strstr(workload->name, ".service") &&
		!has_process_prefix(workload->name));
}
