/* Who is in a group, who dispatches, and how many CPUs they have. It is taken now and then. */
#pragma once

#include "sched/roles.h"
#include "govern/board.h"
#include "govern/view.h"

struct census;

struct census_result {
	unsigned int cpus;	   /* by affinity, cpuset and quota */
	unsigned int allowed_cpus; /* by affinity and cpuset alone */
	struct role_view roles[SIDES];
};

/* `first_pid` is the group's process, or 0. Its main thread dispatches until more is known. */
struct census *census_new(struct roles *roles, const struct roles_config *rules, pid_t first_pid);
void census_free(struct census *census); /* accepts NULL */

/* Tells BPF and the clients of any change. Once the group has ended, the last result stands. */
void census_take(struct census *census, struct dispatcher_hint hint, struct board *board,
		 uint64_t now_ns);

const struct census_result *census_result(const struct census *census);
