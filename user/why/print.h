/* Single waits with their causes, and the summary of who held a program up. */
#pragma once

#include "base/json.h"
#include "stats/verdict.h"
#include "symbols/stacks.h"

/* Gives a cgroup's path, which holds until the next call. */
struct cgroup_namer {
	const char *(*name)(void *context, uint64_t id);
	void *context;
};

struct long_wait {
	const struct wait_event *event;
	struct blame *blame;
	const struct named_stack *stack; /* may be NULL */
	uint64_t realtime_ns;		 /* of its end */
};

/* `previous` adds runqslower's two columns for the thread that ran last. */
void long_wait_print_heading(FILE *out, bool previous);
void long_wait_print(FILE *out, const struct long_wait *wait, bool previous);
void long_wait_json(FILE *out, const struct long_wait *wait, const struct cgroup_namer *cgroups);

struct answer {
	const char *subject; /* "redis-server (1617)" */
	const struct row *waits;
	struct blame *blame;
	const struct table_totals *totals;
	uint64_t lost_waits;
	uint64_t realtime_ns;
};

/* Both return 0 or -ENOMEM. */
int answer_print(FILE *out, const struct answer *answer, const struct cgroup_namer *cgroups);
int answer_json(FILE *out, const struct answer *answer, const struct cgroup_namer *cgroups);
