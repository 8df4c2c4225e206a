/* Whom to measure, as the user said it. Different members narrow each other. */
#pragma once

#include <stdint.h>

#include "select_abi.h"

struct id_list {
	uint32_t ids[SELECT_MAX_IDS];
	unsigned int count;
};

/* All zeros selects the whole machine. */
struct selection {
	struct id_list pids;
	struct id_list tids;
	struct id_list ancestors; /* these processes and their descendants */
	bool has_children;	  /* --children was given, so -p adds to the ancestors */
	const char *comm;
	const char *process; /* a glob for the main thread's name */
	const char *cgroup;
	const char *unit;
	const char *pod;	 /* [NAMESPACE/]NAME */
	const char *container;	 /* a name, or the start of an id */
	const char *target;	 /* a unit, pod, container or process name, whichever it fits */
	bool target_is_bare;	 /* it is the workload of processes that are in no service */
	bool unit_was_preferred; /* the target fits others too */
	const char *host_root;	 /* where the host's files are mounted, or NULL */
	bool may_be_absent;	 /* the cgroup need not exist yet */
	bool by_cpu;
	uint8_t cpus[SELECT_MAX_CPUS / 8];
	const char *command; /* its program, for messages */
	bool by_descent;     /* the process given to selector_adopt(), and its descendants */
};

static inline bool selection_by_workload(const struct selection *whom)
{
	return whom->unit || whom->pod || whom->container;
}

/* By something that a process cannot just claim, as it can a name. */
static inline bool selection_by_membership(const struct selection *whom)
{
	return whom->pids.count || whom->tids.count || whom->ancestors.count || whom->by_descent ||
	       whom->cgroup || selection_by_workload(whom);
}

/* By something that a thread can come to match, or cease to. */
static inline bool selection_by_name(const struct selection *whom)
{
	return whom->comm || whom->process || whom->target || whom->cgroup ||
	       selection_by_workload(whom);
}

/* Whether it leaves some threads out, on whatever CPU they run. */
static inline bool selection_is_narrow(const struct selection *whom)
{
	return selection_by_membership(whom) || selection_by_name(whom);
}
