/* Which of a thread's cgroups hit its CPU quota, and what another CPU has counted of that. */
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

/* Only its addresses are used: all per-CPU data of two CPUs lie equally far apart. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} per_cpu_ruler SEC(".maps");

/* A cgroup's queues are an array beside `se`, and per-CPU data in kernels without that. */
static __always_inline const struct cfs_rq *queue_on_cpu(const struct task_struct *task, __u32 cpu)
{
	const struct cfs_rq *own = BPF_CORE_READ(task, se.cfs_rq), *queue = NULL;
	const char *here, *there;
	__u32 key = 0;

	if (bpf_core_field_exists(struct task_group, se)) {
		bpf_probe_read_kernel(&queue, sizeof(void *), BPF_CORE_READ(own, tg, cfs_rq) + cpu);
	} else {
		here = bpf_map_lookup_percpu_elem(&per_cpu_ruler, &key, task_cpu(task));
		there = bpf_map_lookup_percpu_elem(&per_cpu_ruler, &key, cpu);
		if (here && there)
			queue = (const void *)own + (there - here);
	}
	return BPF_CORE_READ(queue, tg) == BPF_CORE_READ(own, tg) &&
			       (__u32)BPF_CORE_READ(queue, rq, cpu) == cpu
		       ? queue
		       : NULL;
}

/* What task_throttled_ns() would be now if the task were on `cpu`. False if that cannot be read. */
static __noinline bool throttled_on_cpu(const struct task_struct *task, __u32 cpu, __u64 *ns)
{
	const struct cfs_rq *queue;

	if (!has_cpu_quotas() || select_config.is_locked_down)
		return false;
	queue = queue_on_cpu(task, cpu);
	if (!queue)
		return false;
	*ns = queue_throttled_ns(queue, false);
	/* An idle CPU's clock stands still. */
	if (BPF_CORE_READ(queue, throttle_count))
		*ns += elapsed(BPF_CORE_READ(queue, rq, clock), task->se.cfs_rq->rq->clock);
	return true;
}
