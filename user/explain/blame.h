/* Waiting time by cause, and by who held the CPU. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/hash_map.h"
#include "base/workload.h"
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

enum {
	SCHED_POLICIES = POLICY_DEADLINE + 1
};

extern const char *const cause_names[CAUSES];
extern const char *const policy_names[SCHED_POLICIES]; /* with gaps */

/* "fifo", "normal" and so on, for any enum sched_policy. */
const char *sched_policy_name(unsigned int policy);

static inline bool policy_is_real_time(unsigned int policy)
{
	return policy == POLICY_FIFO || policy == POLICY_RR || policy == POLICY_DEADLINE;
}

/* Not something that a thread chooses to do. */
static inline bool activity_is_imposed(unsigned int activity)
{
	return activity == ACTIVITY_WAITING || activity == ACTIVITY_DISK ||
	       activity == ACTIVITY_MEMORY || activity == ACTIVITY_STOPPED;
}

static inline bool has_cpu(const uint64_t cpus[AFFINITY_WORDS], unsigned int cpu)
{
	return cpu < 64 * AFFINITY_WORDS && cpus[cpu / 64] >> cpu % 64 & 1;
}

/* What is left after `from_ns` of a sum of stretches, of which only the first can lie before it. */
static inline uint64_t time_since(uint64_t sum_ns, uint64_t first_start_ns, uint64_t from_ns)
{
	return sum_ns - MIN(sum_ns, from_ns - MIN(from_ns, first_start_ns));
}

/* Compared as bytes. Its workload follows from `cgroup` and `process`. */
struct holder_key {
	char comm[COMM_SIZE];
	char process[COMM_SIZE];
	uint64_t cgroup;
	uint32_t pid;
	uint16_t policy;
	uint8_t is_selected;
	uint8_t is_own; /* part of the program that waited */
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
struct identity holder_identity(const struct holder_key *key); /* it has no tids */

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
