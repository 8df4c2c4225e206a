/* Compares what the kernel's fields say of the running thread with what is known otherwise. */
#pragma once

#include "thread.bpf.h"

enum {
	SWITCHES_MEANWHILE = 1000
};

static __always_inline bool ids_are_right(const struct task_struct *task)
{
	__u64 comm[2];

	bpf_get_current_comm(comm, sizeof(comm));
	return bpf_get_current_pid_tgid() == ((__u64)task->tgid << 32 | (__u32)task->pid) &&
	       task->group_leader->pid == task->tgid && (char)comm[0] == task->comm[0] &&
	       bpf_get_current_cgroup_id() == task_cgroup(task, CGROUP_V2)->kn->id;
}

static __always_inline __u32 check_caller(struct task_struct *task, struct field_check known)
{
	struct syscall call = task_syscall(task);
	__u32 dead = ids_are_right(task) ? 0 : FIELD_IDS;

	if (task->__state != TASK_RUNNING || !task_is_on_cpu(task) || !READ_BITS(task, on_rq))
		dead |= FIELD_STATE;
	if (switch_count(task) - (__u32)known.switches > SWITCHES_MEANWHILE)
		dead |= FIELD_SWITCHES;
	if (call.number != known.syscall || call.arguments[0] != known.first_argument)
		dead |= FIELD_SYSCALL;
	if (!has_sched_info() || !task->sched_info.last_arrival ||
	    task->sched_info.last_arrival > task->se.cfs_rq->rq->clock)
		dead |= FIELD_RUN_STAMP;
	return dead | (in_interrupt(task, &config.preempt_count) ? FIELD_CONTEXT : 0);
}

/*
 * User space runs it, first for itself. A run that it asks of another CPU comes in an interrupt,
 * unless a kernel thread takes it. Returns the dead fields.
 */
SEC("raw_tp")
int BPF_PROG(check_fields, __u64 is_first, __u64 switches, __u64 syscall, __u64 first_argument)
{
	static __u64 caller;
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 dead = task_cpu(task) == bpf_get_smp_processor_id() ? 0 : FIELD_CPU;

	if (is_first)
		caller = bpf_get_current_pid_tgid();
	if (caller == bpf_get_current_pid_tgid())
		return dead | check_caller(task, (struct field_check){ is_first, switches, syscall,
								       first_argument });
	if (config.preempt_count.interrupt_bits && !(task->flags & PF_KTHREAD) &&
	    !in_interrupt(task, &config.preempt_count))
		dead |= FIELD_CONTEXT;
	return dead;
}
