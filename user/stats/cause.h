/* Works out, from the CPUs' histories, what a wait was spent on. */
#pragma once

#include <stdint.h>

#include "causes_abi.h"
#include "base/hash_map.h"

enum cause {
	CAUSE_CONTENTION,
	CAUSE_THROTTLED,
	CAUSE_IDLE,
	CAUSE_UNKNOWN,
	CAUSES
};

extern const char *const cause_names[CAUSES];

/* The kernel goes on writing both arrays while they are read. */
struct histories {
	const struct cpu_history *cpus;
	const struct slice *slices;
	uint32_t cpu_count;
	uint32_t length;       /* slices for each CPU; a power of two */
	bool selected_are_own; /* false for the whole machine, where only one process is "own" */
};

struct holder_key {
	char comm[COMM_SIZE];
	uint64_t cgroup;
	uint32_t pid;
	uint32_t is_own; /* part of the program that waited */
};

struct holder {
	struct holder_key key;
	uint64_t ns;
};

/* Of one wait, or summed over many. */
struct blame {
	uint64_t ns[CAUSES];
	struct hash_map holders; /* of struct holder; they add up to ns[CAUSE_CONTENTION] */
};

struct blame blame_empty(void);
void blame_clear(struct blame *blame);

/* Fills an empty `blame`. Returns how many slices that took, or -ENOMEM. */
long blame_wait(struct blame *blame, const struct wait_event *wait,
		const struct histories *histories);

/* Adds `from`, scaled to `weight_ns` in all. Returns 0 or -ENOMEM. */
int blame_add(struct blame *into, const struct blame *from, uint64_t weight_ns);

uint64_t blame_total_ns(const struct blame *blame);
uint64_t blame_own_ns(const struct blame *blame);

/* The cause with the most time. */
enum cause blame_cause(const struct blame *blame);

/* The holders, longest first. There are blame->holders.count of them. */
struct holder **blame_sorted(struct blame *blame);

enum holder_detail {
	BY_CGROUP,
	BY_NAME_AND_CGROUP
};

/* Adds the holders of `from` to `into`, merged, and so with pid 0. */
int blame_merge_holders(struct blame *into, const struct blame *from, enum holder_detail detail);
