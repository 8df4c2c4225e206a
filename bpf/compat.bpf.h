/* What differs between kernels and architectures. Each accessor probes for the feature. */
#pragma once

#include "common.bpf.h"
#include "sched_abi.h"

/* `on_cpu` and `on_rq` are ints in Linux 6.1, and bytes in later kernels. */
static __always_inline bool task_is_on_cpu(struct task_struct *task)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): inside libbpf's macro */
	return BPF_CORE_READ_BITFIELD(task, on_cpu);
}

/* From Linux 6.12 a sleeping task may stay queued for a while, but it is never picked. */
static __always_inline bool task_dequeue_is_delayed(const struct task_struct *task)
{
	return bpf_core_field_exists(task->se.sched_delayed) && task->se.sched_delayed;
}

/* Neither running nor waiting. The kernel clears the two in this order. */
static __always_inline bool task_is_asleep(struct task_struct *task)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): inside libbpf's macro */
	if (BPF_CORE_READ_BITFIELD(task, on_rq) && !task_dequeue_is_delayed(task))
		return false;
	barrier();
	return !task_is_on_cpu(task);
}

/* A task points to its run queue only with CONFIG_FAIR_GROUP_SCHED. */
static __always_inline bool has_group_scheduling(void)
{
	return bpf_core_field_exists(struct sched_entity, cfs_rq);
}

static __always_inline bool has_sched_info(void)
{
	return has_group_scheduling() && bpf_core_field_exists(struct task_struct, sched_info);
}

/* The time since a stamp in the task's sched_info, by its run queue's clock. */
static __always_inline __u64 since_stamp(const struct task_struct *task, __u64 stamp)
{
	__u64 now = task->se.cfs_rq->rq->clock;

	return stamp && now > stamp ? now - stamp : 0;
}

/* How long the task that is leaving its CPU has had it. */
static __always_inline __u64 task_running_ns(const struct task_struct *task)
{
	return has_sched_info() ? since_stamp(task, task->sched_info.last_arrival) : 0;
}

/* How long the kernel thinks that a task has been queued. Right only while its CPU is busy. */
static __always_inline __u64 task_queued_ns(const struct task_struct *task)
{
	return has_sched_info() ? since_stamp(task, task->sched_info.last_queued) : 0;
}

static __always_inline bool has_cpu_quotas(void)
{
	return has_group_scheduling() && bpf_core_field_exists(struct cfs_rq, throttle_count);
}

/* Every task points to its cgroup's fair queue, but the quota holds no real-time one. */
static __always_inline bool task_heeds_quota(const struct task_struct *task)
{
	return task->prio >= MAX_RT_PRIO;
}

static __always_inline bool task_is_throttled(const struct task_struct *task)
{
	return has_cpu_quotas() && task->se.cfs_rq->throttle_count;
}

/*
 * The time for which the task's cgroup, or an ancestor, has been over its CPU quota on the task's
 * CPU. `throttled_clock_self` came with Linux 6.6. Before that there is only the load tracker's
 * clock, which runs slow on a CPU that is below its top frequency.
 */
static __always_inline __u64 task_throttled_ns(const struct task_struct *task)
{
	struct cfs_rq *queue;

	if (!has_cpu_quotas())
		return 0;
	queue = task->se.cfs_rq;
	if (bpf_core_field_exists(queue->throttled_clock_self)) {
		__u64 since = queue->throttled_clock_self;

		return queue->throttled_clock_self_time + (since ? queue->rq->clock - since : 0);
	}
	return queue->throttled_clock_pelt_time +
	       (queue->throttle_count ? queue->rq->clock_pelt - queue->throttled_clock_pelt : 0);
}

static __always_inline bool in_interrupt(struct task_struct *current,
					 const volatile struct preempt_count_layout *layout)
{
	/* The idle task wakes nobody of its own accord. */
	if (!current->pid)
		return true;
	/* PREEMPT_RT counts soft interrupts in the task. */
	if (bpf_core_field_exists(current->softirq_disable_cnt) &&
	    current->softirq_disable_cnt & SOFTIRQ_OFFSET)
		return true;
#ifdef __TARGET_ARCH_arm64
	return current->thread_info.preempt_count & layout->interrupt_bits;
#else
	__u32 count = 0;

	if (layout->offset && has_group_scheduling())
		bpf_probe_read_kernel(&count, sizeof(count),
				      (void *)current->se.cfs_rq->rq + layout->offset);
	return count & layout->interrupt_bits;
#endif
}
