/* What an operator calls a program. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "types.h"

/* Each is "" where there is none, and may hold any bytes. */
struct workload {
	/* The first of NAMESPACE/POD/CONTAINER, a container, a service and the process. */
	const char *name;
	const char *unit; /* the innermost systemd unit, which may be a scope */
	const char *namespace;
	const char *pod;
	const char *container; /* its name, or the first 12 digits of its id */
};

/* A unit or a container, and no bare process. */
static inline bool workload_is_service(const struct workload *workload, const char *process)
{
	return *workload->container || strncmp(workload->name, process, COMM_SIZE);
}
