#include "explain/culprits.h"

#include <string.h>

#include "base/array.h"
#include "sys/interrupts.h"

void thread_json(struct json *json, const struct identity *who, struct workloads *workloads)
{
	struct holder_key key = holder_key_of(who, false);

	json_name(json, "comm", who->comm, COMM_SIZE);
	json_uint(json, "pid", who->pid);
	json_uint(json, "tid", who->tid);
	json_string(json, "workload", workloads_find(workloads, key.cgroup, key.process).name);
}

void causes_json(struct json *json, const struct blame *blame)
{
	json_begin_object(json, "cause_ns");
	for (int cause = 0; cause < CAUSES; cause++)
		json_uint(json, cause_names[cause], blame->ns[cause]);
	json_end_object(json);
}

void sources_json(struct json *json, const struct sources *sources)
{
	json_begin_array(json, "sources");
	for (size_t i = 0; i < MAX_SOURCES && sources->items[i].ns; i++)
		json_string(json, NULL, interrupt_name(sources->items[i].source).text);
	json_end_array(json);
}

void holders_json(struct json *json, const char *key, const struct blame *blame, size_t most,
		  struct workloads *workloads)
{
	struct holder **holders = blame_sorted(blame);

	json_begin_array(json, key);
	for (size_t i = 0; i < MIN(blame->holders.count, most); i++) {
		const struct holder_key *holder = &holders[i]->key;

		json_begin_object(json, NULL);
		json_name(json, "comm", holder->comm, COMM_SIZE);
		json_uint(json, "pid", holder->pid);
		json_string(json, "cgroup",
			    cgroup_name(workloads_cgroups(workloads), holder->cgroup));
		json_string(json, "workload",
			    workloads_find(workloads, holder->cgroup, holder->process).name);
		json_string(json, "policy", sched_policy_name(holder->policy));
		json_uint(json, "ns", holders[i]->ns);
		json_bool(json, "own", holder->is_own);
		json_end_object(json);
	}
	json_end_array(json);
}

static struct culprit culprit_of(const struct holder *merged, const struct blame *blame)
{
	struct holder **holders = blame_sorted(blame);
	struct culprit culprit = { merged->key, 0, merged->ns };

	for (size_t i = 0; i < blame->holders.count; i++) {
		struct holder_key key = holders[i]->key;

		key.pid = 0;
		if (!memcmp(&key, &merged->key, sizeof(key)) && !culprit.processes++)
			culprit.key.pid = holders[i]->key.pid;
	}
	return culprit;
}

int culprits_of(const struct blame *blame, struct culprit *culprits, size_t most)
{
	struct blame merged = blame_empty();
	int result = blame_merge_holders(&merged, blame, BY_NAME_AND_CGROUP);
	struct holder **holders = blame_sorted(&merged);
	size_t count = result ? 0 : MIN(merged.holders.count, most);

	for (size_t i = 0; i < count; i++)
		culprits[i] = culprit_of(holders[i], blame);
	blame_clear(&merged);
	return result ? result : (int)count;
}

const char *holder_place(const struct holder_key *key, struct workloads *workloads)
{
	struct workload workload = workloads_find(workloads, key->cgroup, key->process);
	const char *path = cgroup_path(workloads_cgroups(workloads), key->cgroup);

	if (strcmp(workload.name, key->process))
		return workload.name;
	if (path && strcmp(path, "/") && !workload.unit[0])
		return path;
	return strcmp(key->process, key->comm) ? key->process : NULL;
}

bool policy_is_real_time(unsigned int policy)
{
	return policy == POLICY_FIFO || policy == POLICY_RR || policy == POLICY_DEADLINE;
}
