/*
 * The kernel types that the BPF programs read, and only those members. libbpf finds each member
 * in the running kernel's BTF, so order and padding here mean nothing.
 */
#pragma once

#include <stdbool.h>

typedef signed char __s8;
typedef unsigned char __u8;
typedef short __s16;
typedef unsigned short __u16;
typedef int __s32;
typedef unsigned int __u32;
typedef long long __s64;
typedef unsigned long long __u64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

/* Tells libbpf's headers to use the kernel's names for registers. */
#define __VMLINUX_H__

#include "bpf_uapi.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#if defined(__TARGET_ARCH_x86)
struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, cs, flags, sp, ss;
};
#else
struct user_pt_regs {
	__u64 regs[31];
	__u64 sp, pc, pstate;
};

struct pt_regs {
	struct user_pt_regs user_regs;
	__u64 orig_x0;
	__s32 syscallno;
};
#endif

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup {
	struct cgroup_subsys_state self;
	int level;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct css_set {
	struct cgroup_subsys_state *subsys[16];
	struct cgroup *dfl_cgrp;
};

enum cgroup_subsys_id {
	cpu_cgrp_id,
	memory_cgrp_id,
};

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct rt_rq {
	int rt_throttled;
};

struct rq {
	struct rt_rq rt;
	__u64 clock;
	unsigned long clock_pelt;
	unsigned long lost_idle_time;
	__u64 prev_steal_time;
	__u64 prev_steal_time_rq;
	int cpu;
	unsigned int core_enabled;
};

struct hrtimer {
	__s64 _softexpires;
	__u8 is_soft;
};

struct cfs_bandwidth {
	__s64 period;
	__u64 quota;
	__u64 burst;
	struct hrtimer period_timer;
	__u64 throttled_time;
};

struct task_group {
	struct cgroup_subsys_state css;
	struct cfs_bandwidth cfs_bandwidth;
	int idle;
	struct sched_entity **se;
	struct cfs_rq **cfs_rq;
};

struct cfs_rq {
	struct rq *rq;
	struct task_group *tg;
	int runtime_enabled;
	int throttled;
	int throttle_count;
	__u64 throttled_clock_pelt;
	__u64 throttled_clock_pelt_time;
	__u64 throttled_clock_self;
	__u64 throttled_clock_self_time;
};

struct sched_info {
	unsigned long long last_arrival;
	unsigned long long last_queued;
};

struct sched_entity {
	unsigned char sched_delayed;
	struct sched_entity *parent;
	struct cfs_rq *cfs_rq;
};

struct sched_rt_entity {
	struct rt_rq *rt_rq;
};

struct sched_dl_entity {
	__u64 dl_deadline;
	__u64 dl_period;
	__u64 deadline;
	unsigned int dl_throttled : 1;
	unsigned int dl_yielded : 1;
};

struct cpumask {
	unsigned long bits[1];
};

struct thread_info {
	__u64 preempt_count;
	__u32 status;
	__u32 cpu;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	unsigned int flags;
	int exit_state;
	unsigned int cpu;
	int on_cpu;
	int on_rq;
	int prio;
	unsigned int policy;
	struct sched_entity se;
	struct sched_rt_entity rt;
	struct sched_dl_entity dl;
	struct sched_dl_entity *dl_server;
	int nr_cpus_allowed;
	struct cpumask cpus_mask;
	unsigned int in_execve : 1;
	unsigned int in_iowait : 1;
	unsigned int frozen : 1;
	unsigned int in_memstall : 1;
	int pid;
	int tgid;
	__u64 start_time;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	unsigned long nvcsw;
	unsigned long nivcsw;
	struct sched_info sched_info;
	char comm[16];
	struct css_set *cgroups;
	int softirq_disable_cnt;
};

#pragma clang attribute pop

#define TASK_RUNNING 0
#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_DEAD 0x80
#define TASK_KILLABLE 0x102
#define TASK_NOLOAD 0x400
#define TASK_FREEZABLE 0x2000
#define TASK_FROZEN 0x8000
#define PF_EXITING 0x4
#define PF_MEMALLOC 0x800
#define PF_KTHREAD 0x200000
#define MAX_RT_PRIO 100
#define SOFTIRQ_OFFSET 0x100
