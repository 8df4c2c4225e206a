#include "lines/blame.h"

void causes_json(struct json *json, const struct blame *blame)
{
	json_begin_object(json, "cause_ns");
	for (int cause = 0; cause < CAUSES; cause++)
		json_uint(json, cause_names[cause], blame->ns[cause]);
	json_end_object(json);
}

void holders_json(struct json *json, const struct blame *blame, size_t most,
		  const struct namer *names)
{
	struct holder **holders = blame_sorted(blame);

	json_begin_array(json, "behind");
	for (size_t i = 0; i < MIN(blame->holders.count, most ? most : SIZE_MAX); i++) {
		struct identity who = holder_identity(&holders[i]->key);

		json_begin_object(json, NULL);
		json_name(json, "comm", who.comm, COMM_SIZE);
		json_uint(json, "pid", who.pid);
		json_string(json, "cgroup", cgroup_of(names, who.cgroup));
		json_string(json, "workload", workload_of(names, &who).name);
		json_string(json, "policy", sched_policy_name(who.policy));
		json_uint(json, "ns", holders[i]->ns);
		json_bool(json, "own", holders[i]->key.is_own);
		json_end_object(json);
	}
	json_end_array(json);
}
