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

/* The rings of all CPUs share `bytes`, within these bounds on the items of each. */
struct ring_budget {
	size_t bytes;
	uint32_t shortest;
	uint32_t longest;
};

uint32_t ring_length(const struct ring_budget *budget, size_t item_size, int cpus);

/* Before the object is loaded. `opts` is NULL if causes are not wanted. */
void logs_configure(struct sched_bpf *skeleton, const struct causes_opts *opts, int cpus);

int logs_open(struct mapped_logs *logs, struct sched_bpf *skeleton, struct error *err);
void logs_close(struct mapped_logs *logs);
