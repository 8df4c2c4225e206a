/* Threads, holders and causes, as members of a JSON line and as people would name them. */
#pragma once

#include "base/json.h"
#include "explain/blame.h"
#include "sys/workloads.h"

/* The members comm, pid, tid and workload. */
void thread_json(struct json *json, const struct identity *who, struct workloads *workloads);

void causes_json(struct json *json, const struct blame *blame);	     /* the member cause_ns */
void sources_json(struct json *json, const struct sources *sources); /* the member sources */

/* The longest `most` of them. */
void holders_json(struct json *json, const char *key, const struct blame *blame, size_t most,
		  struct workloads *workloads);

/* The holders that share a name, a cgroup and a policy. */
struct culprit {
	struct holder_key key; /* with the pid of the longest */
	uint32_t processes;
	uint64_t ns;
};

/* Fills in the longest, at most `most`. Returns how many, or -ENOMEM. */
int culprits_of(const struct blame *blame, struct culprit *culprits, size_t most);

/* NULL unless the thread's workload, or else its cgroup, says more than its name does. */
const char *holder_place(const struct holder_key *key, struct workloads *workloads);

bool policy_is_real_time(unsigned int policy);
