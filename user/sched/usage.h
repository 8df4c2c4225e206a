/*
 * Reads the CPUs' logs from end to end, for what no wait shows: the time that interrupts and a
 * hypervisor took from running threads, and how quotas were used.
 */
#pragma once

#include "explain/names.h"
#include "sched/members.h"

struct usage {
	struct members *members;
	const struct namer *names;
	uint64_t read_ns;	  /* the logs have been read up to here */
	struct hash_map coverage; /* for each cgroup, the followed quotas that it is under */
};

struct usage usage_empty(struct members *members, const struct namer *names);
void usage_release(struct usage *usage);

/* Both return 0 or -ENOMEM. */
int usage_read(struct usage *usage, uint64_t now_ns);

/* Adds the quota to the interval's demands if it is new. The next read catches up on it. */
int usage_follow(struct usage *usage, const struct cpu_limit *limit);

/* Call when the members have a new interval. */
void usage_restart(struct usage *usage, uint64_t start_ns);
