/* What differs between kernels and architectures. Each accessor probes for the feature. */
#pragma once

#include "common.bpf.h"
#include "preempt_abi.h"

/* For a member whose width differs between kernels, or that is a bit. */
/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): inside libbpf's macro */
#define READ_BITS(pointer, member) BPF_CORE_READ_BITFIELD(pointer, member)

/* `on_cpu` and `on_rq` are ints in Linux 6.1, and bytes in later kernels. */
static __always_inline bool task_is_on_cpu(struct task_struct *task)
{
	return READ_BITS(task, on_cpu);
}

/* From Linux 6.12 (152e11f6df29) a sleeping task may stay queued, but it is never picked. */
static __always_inline bool task_dequeue_is_delayed(const struct task_struct *task)
{
	return bpf_core_field_exists(task->se.sched_delayed) && task->se.sched_delayed;
}

/* Neither running nor waiting. The kernel clears the two in this order. */
static __always_inline bool task_is_asleep(struct task_struct *task)
{
	if (READ_BITS(task, on_rq) && !task_dequeue_is_delayed(task))
		return false;
	barrier();
	return !task_is_on_cpu(task);
}

/* A task points to its run queue only with CONFIG_FAIR_GROUP_SCHED. */
static __always_inline bool has_group_scheduling(void)
{
	return bpf_core_field_exists(struct sched_entity, cfs_rq);
}

/* Without CONFIG_SCHED_INFO a task still has the struct, but it is empty. */
static __always_inline bool has_sched_info(void)
{
	return has_group_scheduling() && bpf_core_field_exists(struct sched_info, last_arrival);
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

static __always_inline bool has_exact_throttle_clock(void)
{
	return bpf_core_field_exists(struct cfs_rq, throttled_clock_self);
}

/* Only a helper can follow a pointer that the verifier did not see come from a task. */
#define READ_QUEUE(member) (is_typed ? queue->member : BPF_CORE_READ(queue, member))
#define READ_RUN_QUEUE(member) (is_typed ? queue->rq->member : BPF_CORE_READ(queue, rq, member))

/*
 * The time for which a cgroup, or an ancestor, has been over its CPU quota on one CPU.
 * `throttled_clock_self` came with Linux 6.6 (677ea015f231). Before that there is only the load
 * tracker's clock, which runs slow on a CPU that is below its top frequency.
 */
static __always_inline __u64 queue_throttled_ns(const struct cfs_rq *queue, bool is_typed)
{
	if (has_exact_throttle_clock()) {
		__u64 since = READ_QUEUE(throttled_clock_self);

		return READ_QUEUE(throttled_clock_self_time) +
		       (since ? READ_RUN_QUEUE(clock) - since : 0);
	}
	if (!READ_QUEUE(throttle_count))
		return READ_QUEUE(throttled_clock_pelt_time);
	/* The stamp is from rq_clock_pelt(), which leaves out lost idle time (23127296889f). */
	return READ_QUEUE(throttled_clock_pelt_time) + READ_RUN_QUEUE(clock_pelt) -
	       READ_RUN_QUEUE(lost_idle_time) - READ_QUEUE(throttled_clock_pelt);
}

static __always_inline __u64 task_throttled_ns(const struct task_struct *task)
{
	return has_cpu_quotas() ? queue_throttled_ns(task->se.cfs_rq, true) : 0;
}

/* A cgroup's queue that is over its own quota. The member is an int, and later a bit. */
static __always_inline bool queue_is_throttled(struct cfs_rq *queue)
{
	return READ_BITS(queue, throttled);
}

static __always_inline bool task_is_deadline(const struct task_struct *task)
{
	return task->prio < 0;
}

/* A deadline thread that yields gives up the rest of its period. Returns how long that is. */
static __always_inline __u64 task_yielded_ns(struct task_struct *task)
{
	__s64 left_ns;

	if (likely(!task_is_deadline(task)) || !has_group_scheduling() ||
	    !READ_BITS(task, dl.dl_yielded))
		return 0;
	left_ns = task->dl.deadline - task->dl.dl_deadline + task->dl.dl_period -
		  task->se.cfs_rq->rq->clock;
	return left_ns > 0 ? left_ns : 0;
}

/*
 * Whether a real-time or deadline thread has used up its budget. From Linux 6.12 the real-time
 * limit exists only with CONFIG_RT_GROUP_SCHED; task_runs_by_server() shows what took its place.
 */
static __always_inline bool task_is_over_budget(struct task_struct *task)
{
	if (task_is_deadline(task))
		return READ_BITS(task, dl.dl_throttled) && !READ_BITS(task, dl.dl_yielded);
	if (!bpf_core_field_exists(struct rt_rq, rt_throttled))
		return false;
	if (bpf_core_field_exists(task->rt.rt_rq) && task->rt.rt_rq->rt_throttled)
		return true;
	return has_group_scheduling() && task->se.cfs_rq->rq->rt.rt_throttled;
}

static __always_inline bool task_runs_by_server(const struct task_struct *task)
{
	return bpf_core_field_exists(task->dl_server) && task->dl_server;
}

/*
 * `cpu` moved into thread_info in Linux 5.16 (bcf9033e5449). RHEL 9 has it in both places, and
 * fills only the old one.
 */
static __always_inline __u32 task_cpu_field(const struct task_struct *task)
{
	return bpf_core_field_exists(task->cpu) ? task->cpu : task->thread_info.cpu;
}

/*
 * Of the task's CPU, since boot. The first is exact, but needs CONFIG_PARAVIRT_TIME_ACCOUNTING,
 * which Debian and Ubuntu leave out. The second moves at the next tick, and when the CPU stops
 * idling.
 */
static __always_inline __u64 task_cpu_steal_ns(const struct task_struct *task)
{
	if (!has_group_scheduling())
		return 0;
	if (bpf_core_field_exists(struct rq, prev_steal_time_rq))
		return task->se.cfs_rq->rq->prev_steal_time_rq;
	return bpf_core_field_exists(struct rq, prev_steal_time)
		       ? task->se.cfs_rq->rq->prev_steal_time
		       : 0;
}

static __always_inline bool task_cpu_schedules_cores(const struct task_struct *task)
{
	return has_group_scheduling() && bpf_core_field_exists(struct rq, core_enabled) &&
	       task->se.cfs_rq->rq->core_enabled;
}

/* In reclaim, or waiting for a page that it lost. It needs CONFIG_PSI, and psi=1 on some. */
static __always_inline bool task_has_memstall_mark(struct task_struct *task)
{
	return bpf_core_field_exists(task->in_memstall) && READ_BITS(task, in_memstall);
}

/* The system call that a thread is in. The number is out of range if there is none. */
struct syscall {
	__u64 number;
	__u64 arguments[3];
	__u64 stack_pointer;
};

#define NO_SYSCALL (~0ULL)
#define FOREIGN_SYSCALL (~0ULL - 1) /* of a 32-bit program, whose numbers differ */

static __always_inline struct syscall task_syscall(struct task_struct *task)
{
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);

#ifdef __TARGET_ARCH_arm64
	return (struct syscall){
		regs->user_regs.pstate & 0x10 ? FOREIGN_SYSCALL : (__s64)regs->syscallno,
		{ regs->orig_x0, regs->user_regs.regs[1], regs->user_regs.regs[2] },
		regs->user_regs.sp,
	};
#else
	return (struct syscall){
		task->thread_info.status & 0x2 ? FOREIGN_SYSCALL : regs->orig_ax,
		{ regs->di, regs->si, regs->dx },
		regs->sp,
	};
#endif
}

static __always_inline bool in_interrupt(struct task_struct *current,
					 const volatile struct preempt_count_layout *layout)
{
	/* The idle task wakes nobody of its own accord. */
	if (!current->pid)
		return true;
	/* PREEMPT_RT counts soft interrupts in the task (728b478d2d35). */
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
