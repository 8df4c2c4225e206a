/* Waiting time by cause, and by who held the CPU. */
#pragma once

#include <stdint.h>

#include "base/hash_map.h"
#include "causes_abi.h"

enum cause {
	CAUSE_CONTENTION,
	CAUSE_THROTTLED,
	CAUSE_IDLE,
	CAUSE_UNKNOWN,
	CAUSE_INTERRUPTS,
	CAUSE_STEAL,
	CAUSE_BUDGET,
	CAUSES
};

extern const char *const cause_names[CAUSES];

/* "fifo", "normal" and so on, for an enum sched_policy. */
const char *sched_policy_name(unsigned int policy);

/* Compared as bytes. Its workload follows from `cgroup` and `process`. */
struct holder_key {
	char comm[COMM_SIZE];
	char process[COMM_SIZE];
	uint64_t cgroup;
	uint32_t pid;
	uint16_t policy;
	uint16_t is_own; /* part of the program that waited */
};

struct holder {
	struct holder_key key;
	uint64_t ns;
};

enum {
	MAX_SOURCES = 4
};

/* The interrupts that took most; the least gives way to a newcomer that took more. */
struct sources {
	struct source {
		uint32_t source; /* enum interrupt_source */
		uint64_t ns;
	} items[MAX_SOURCES]; /* longest first; unused ones have no time */
};

void sources_add(struct sources *sources, uint32_t source, uint64_t ns);
void sources_add_all(struct sources *into, const struct sources *from, double scale);

/* Contention while a CPU outside the waiter's affinity was idle. */
struct pinning {
	uint64_t ns;
	uint64_t cpus[AFFINITY_WORDS];
	uint64_t idle_cpus[AFFINITY_WORDS];
};

/* Of one wait, or summed over many. */
struct blame {
	uint64_t ns[CAUSES];
	struct hash_map holders; /* of struct holder; they add up to ns[CAUSE_CONTENTION] */
	struct sources sources;	 /* of ns[CAUSE_INTERRUPTS] */
	struct pinning pinning;
};

struct blame blame_empty(void);
void blame_clear(struct blame *blame);

struct holder_key holder_key_of(const struct identity *who, bool is_own);

/* Finds or adds the holder, with no time; NULL without memory. */
struct holder *blame_holder(struct blame *blame, struct holder_key key);

/* All of these return 0 or -ENOMEM. */
int blame_add_holder(struct blame *blame, struct holder_key key, uint64_t ns);
int blame_add(struct blame *into, const struct blame *from);

/* Adds `from`, scaled to exactly `total_ns`. If `from` is empty, that time is unknown. */
int blame_add_scaled(struct blame *into, const struct blame *from, uint64_t total_ns);

enum holder_detail {
	BY_CGROUP,
	BY_NAME_AND_CGROUP
};

/* Adds the holders of `from` to `into`, merged, and so with pid 0. */
int blame_merge_holders(struct blame *into, const struct blame *from, enum holder_detail detail);

uint64_t blame_total_ns(const struct blame *blame);
uint64_t blame_own_ns(const struct blame *blame);

/* The cause with the most time. */
enum cause blame_cause(const struct blame *blame);

/* The holders, longest first. There are blame->holders.count of them. */
struct holder **blame_sorted(const struct blame *blame);
