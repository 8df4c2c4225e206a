/* Which of a thread's cgroups hit its CPU quota. */
#pragma once

#include "records.bpf.h"

enum {
	NO_LIMIT = 0, /* otherwise, one more than the steps from the thread's own cgroup up to it */
	MAX_GROUP_DEPTH = 10,
};

/*
 * The cgroup that is over its quota now. If none is, `or_likeliest` asks for the one that has been
 * throttled most.
 */
static __noinline __u32 limit_of(const struct task_struct *task, bool or_likeliest)
{
	const struct sched_entity *entity = &task->se;
	__u32 likeliest = NO_LIMIT;
	__u64 most_ns = 0;

	for (__u32 limit = 1; has_cpu_quotas() && limit <= MAX_GROUP_DEPTH && entity; limit++) {
		struct cfs_rq *queue = entity->cfs_rq;
		__u64 ns;

		entity = entity->parent;
		if (!queue->runtime_enabled)
			continue;
		if (queue_is_throttled(queue))
			return limit;
		ns = queue->tg->cfs_bandwidth.throttled_time;
		if (or_likeliest && ns >= most_ns) {
			likeliest = limit;
			most_ns = ns;
		}
	}
	return likeliest;
}

static __always_inline void find_other_limit(struct cpu_limit *out, const struct task_struct *task)
{
	const struct sched_entity *entity = &task->se;

	for (int depth = 0; depth < MAX_GROUP_DEPTH && entity; depth++, entity = entity->parent) {
		const struct task_group *group = entity->cfs_rq->tg;
		__u64 quota_ns = (group->cfs_bandwidth.quota >> 10) * out->period_ns /
					 (__u64)group->cfs_bandwidth.period
				 << 10;

		if (entity->cfs_rq->runtime_enabled && group_cgroup_id(group) != out->cgroup &&
		    quota_ns <= out->other_quota_ns - 1) {
			out->other_cgroup = group_cgroup_id(group);
			out->other_quota_ns = quota_ns;
		}
	}
}

static __noinline void limit_describe(struct cpu_limit *out, const struct task_struct *task,
				      __u32 limit)
{
	const struct sched_entity *entity = &task->se;
	const struct task_group *group;

	*out = (struct cpu_limit){ 0 };
	if (!has_cpu_quotas() || limit == NO_LIMIT)
		return;
	for (__u32 steps = 1; steps < MAX_GROUP_DEPTH && steps < limit; steps++)
		entity = entity->parent;
	/* The thread may have been moved to another cgroup since. */
	if (!entity || !entity->cfs_rq->runtime_enabled)
		return;
	group = entity->cfs_rq->tg;
	out->cgroup = group_cgroup_id(group);
	out->quota_ns = group->cfs_bandwidth.quota;
	out->period_ns = group->cfs_bandwidth.period;
	out->burst_ns = group->cfs_bandwidth.burst;
	out->boundary_ns = group->cfs_bandwidth.period_timer._softexpires;
	find_other_limit(out, task);
}

/* Whether one of its cgroups has cpu.idle, which makes weights count for nothing. */
static __noinline bool is_in_idle_group(const struct task_struct *task)
{
	const struct sched_entity *entity = &task->se;

	if (!has_group_scheduling() || !bpf_core_field_exists(struct task_group, idle))
		return false;
	for (int depth = 0; depth < MAX_GROUP_DEPTH && entity; depth++, entity = entity->parent)
		if (entity->cfs_rq->tg->idle > 0)
			return true;
	return false;
}
