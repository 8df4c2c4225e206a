/* Sizes and maps the CPUs' logs, and chooses the hooks that write them. */
#pragma once

#include "probe/mapped.h"
#include "explain/logs.h"

struct sched_bpf;
struct causes_opts;

/* All zeros may be closed. */
struct mapped_logs {
	struct logs view;
	struct mapped_array cpus;
	struct mapped_array rings[LOG_KINDS];
	struct mapped_array identities;
};

/* A virtual machine may have hundreds of possible CPUs, and two that are online. */
struct ring_plan {
	uint32_t possible;
	uint32_t online;
	uint32_t rings; /* the CPUs below this number get them, which leaves room for hotplug */
};

struct ring_plan ring_plan_for(uint32_t possible_cpus);

/* The rings of all CPUs share `bytes`, within these bounds on the items of each. */
struct ring_budget {
	size_t bytes;
	uint32_t shortest;
	uint32_t longest;
};

uint32_t ring_length(const struct ring_budget *budget, size_t item_size,
		     const struct ring_plan *plan);

/* Before the object is loaded. `opts` is NULL if causes are not wanted. */
void logs_configure(struct sched_bpf *skeleton, const struct causes_opts *opts,
		    const struct ring_plan *plan);

int logs_open(struct mapped_logs *logs, struct sched_bpf *skeleton, struct error *err);
void logs_close(struct mapped_logs *logs);

/* Whether a CPU that has no rings has come online. */
bool logs_lack_cpus(const struct mapped_logs *logs);
