/* Which of a thread's cgroups hit its CPU quota. */
#pragma once

#include "records.bpf.h"

enum {
	MAX_GROUP_DEPTH = 10
};

/*
 * The task_group that is over its quota now. If none is, `or_likeliest` asks for the one that has
 * been throttled most. It is an address and no pointer, so that it can be kept in a map.
 */
static __noinline __u64 limit_of(const struct task_struct *task, bool or_likeliest)
{
	const struct sched_entity *entity = &task->se;
	__u64 likeliest = 0, most_ns = 0;

	for (int depth = 0; has_cpu_quotas() && depth < MAX_GROUP_DEPTH && entity; depth++) {
		struct cfs_rq *queue = entity->cfs_rq;
		__u64 group = 0, ns;

		entity = entity->parent;
		if (!queue->runtime_enabled)
			continue;
		bpf_core_read(&group, sizeof(group), &queue->tg);
		if (queue_is_throttled(queue))
			return group;
		ns = queue->tg->cfs_bandwidth.throttled_time;
		if (or_likeliest && ns >= most_ns) {
			likeliest = group;
			most_ns = ns;
		}
	}
	return likeliest;
}

/* A task_group is freed only when it has no tasks, and a stale address reads as nonsense. */
static __noinline void limit_describe(struct cpu_limit *limit, __u64 address)
{
	const struct task_group *group = (const struct task_group *)address;
	const struct cgroup *cgroup;

	*limit = (struct cpu_limit){ 0 };
	if (!has_cpu_quotas() || !group)
		return;
	cgroup = BPF_CORE_READ(group, css.cgroup);
	limit->cgroup = BPF_CORE_READ(cgroup, kn, id) |
			(BPF_CORE_READ(cgroup, root, hierarchy_id) ? CGROUP_ID_V1 : 0);
	limit->quota_ns = BPF_CORE_READ(group, cfs_bandwidth.quota);
	limit->period_ns = BPF_CORE_READ(group, cfs_bandwidth.period);
	limit->boundary_ns = BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires);
}
