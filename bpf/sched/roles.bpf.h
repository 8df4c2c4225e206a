/* The sink that feeds a governor. The group is the selection. */
#pragma once

#include "roles_abi.h"
#include "roles_progress.bpf.h"
#include "rows.bpf.h"

const volatile struct roles_config roles_config = { 0 };
struct roles_control roles_control;

MAPPED_ARRAY(roles_counts, struct roles_counts);
MAPPED_ARRAY(roles_members, struct roles_member);
MAPPED_ARRAY(roles_in_use, __u64);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} roles_doorbell SEC(".maps");

static __always_inline struct roles_counts *roles_here(void)
{
	return array_lookup(&roles_counts, bpf_get_smp_processor_id());
}

struct role_subject {
	char comm[COMM_SIZE];
	__u32 pid;
	__u32 tid;
} __attribute__((aligned(8)));

/* Global, so that the verifier checks it once. */
__noinline int role_rule_matches(__u64 role, __u64 index, const struct role_subject *subject)
{
	const volatile struct role_rule *rule;

	if (!subject || role >= ROLES || index >= MAX_ROLE_RULES)
		return false;
	rule = &roles_config.rules[role][index];
	if (rule->comm.accepts)
		return name_glob_matches(&rule->comm, subject->comm);
	return rule->tid ? rule->tid == subject->tid : rule->pid == subject->pid;
}

static __noinline enum role role_by_rules(const struct thread *thread,
					  const struct task_struct *task)
{
	struct role_subject subject = { .pid = thread->pid, .tid = thread->tid };

	copy_name(subject.comm, task->comm);
	for (__u32 role = 0; role < ROLES; role++)
		for (__u32 i = 0; i < MAX_ROLE_RULES && i < roles_config.rule_counts[role]; i++)
			if (role_rule_matches(role, i, &subject))
				return role;
	return NO_ROLE;
}

static __always_inline enum role ruled_role(const struct thread *thread,
					    const struct task_struct *task)
{
	const volatile __u32 *counts = roles_config.rule_counts;

	return counts[DISPATCHER] || counts[WORKER] ? role_by_rules(thread, task) : NO_ROLE;
}

static __always_inline enum role role_of(const struct thread *thread, enum role role)
{
	const volatile __u32 *counts = roles_config.rule_counts;

	if (role != NO_ROLE)
		return role;
	if (!counts[DISPATCHER] && thread->tid == READ_ONCE(roles_control.dispatcher_tid))
		return DISPATCHER;
	return counts[WORKER] ? NO_ROLE : WORKER;
}

static __always_inline void count_awake(struct roles_counts *counts, struct thread *thread,
					bool awake)
{
	if (counts && awake != thread->counted_awake) {
		counts->awake_workers += awake ? 1 : -1;
		thread->counted_awake = awake;
	}
}

static __always_inline void update_member(const struct thread *thread,
					  const struct task_struct *task, enum role ruled)
{
	struct roles_member *member = array_lookup(&roles_members, thread->index);

	if (!member)
		return;
	copy_name(member->comm, task->comm);
	member->ruled_role = ruled;
	if (likely(member->tid == thread->tid))
		return;
	member->tid = thread->tid;
	member->pid = thread->pid;
	member->wakeups = member->wakeups_before = 0;
}

static __always_inline void roles_on_admit(const struct thread *thread)
{
	__u64 *in_use = array_lookup(&roles_in_use, thread->index / 64);

	if (in_use)
		__sync_fetch_and_or(in_use, 1ULL << thread->index % 64);
}

/* The thread has died or left the group. */
static __always_inline void roles_on_forget(struct thread *thread)
{
	struct roles_member *member = array_lookup(&roles_members, thread->index);
	__u64 *in_use = array_lookup(&roles_in_use, thread->index / 64);

	count_awake(roles_here(), thread, false);
	if (in_use)
		__sync_fetch_and_and(in_use, ~(1ULL << thread->index % 64));
	if (member)
		member->tid = 0;
}

/* The thread has become runnable, or has stopped being so. */
static __always_inline void roles_on_runnable(struct thread *thread, const struct task_struct *task,
					      bool runnable)
{
	count_awake(roles_here(), thread,
		    runnable && role_of(thread, ruled_role(thread, task)) == WORKER);
}

/* One thread of the group, which is running, wakes another. */
static __always_inline void roles_on_waking(const struct thread *waker)
{
	struct roles_member *member = array_lookup(&roles_members, waker->index);
	struct roles_counts *counts = roles_here();

	if (counts)
		counts->inside_wakeups++;
	if (member && READ_ONCE(roles_control.count_wakeups))
		member->wakeups++;
}

static __always_inline void set_holding(struct roles_counts *counts, bool holding, __u64 now_ns)
{
	if (holding == !!counts->held_since_ns)
		return;
	counts->held_since_ns = holding ? now_ns : 0;
	WRITE_ONCE(counts->run, holding ? run_clock_started(counts->run, now_ns)
					: run_clock_stopped(counts->run, now_ns));
}

static __always_inline void roles_on_wait(struct thread *thread, const struct task_struct *task,
					  __u64 now_ns)
{
	__u64 wait_ns = elapsed(wait_start_from_waking(thread), now_ns);
	struct roles_counts *counts = roles_here();
	enum role ruled = ruled_role(thread, task);
	__u64 role = role_of(thread, ruled);

	update_member(thread, task, ruled);
	count_awake(counts, thread, role == WORKER);
	/* The group may have had the CPU since before the attach. */
	if (counts)
		set_holding(counts, true, now_ns);
	barrier_var(role);
	if (!counts || role >= ROLES)
		return;
	if (thread->kind == WAIT_PREEMPTED) {
		counts->preempted_ns[role] += wait_ns;
		return;
	}
	counts->histograms[role][linear_bucket(wait_ns, roles_config.bucket_ns)]++;
	store_release(counts->woken, counts->woken + 1);
	/* A decrement lost to another CPU only delays the doorbell by one more wait. */
	if (READ_ONCE(roles_control.doorbell_armed) && --roles_control.doorbell_delay < 0)
		doorbell_notify(&roles_doorbell, &roles_control.doorbell_armed);
}

/* The CPU passes between the group and the rest. Outsiders have no stamps of ours. */
static __always_inline void roles_on_handover(bool to_group, const struct task_struct *prev,
					      const struct task_struct *next, __u64 now_ns)
{
	struct roles_counts *counts = roles_here();

	if (!counts)
		return;
	if (to_group && !prev->pid)
		counts->idle_wakeups++;
	if (!to_group && next->pid && counts->held_since_ns) {
		__u64 held_ns = elapsed(counts->held_since_ns, now_ns),
		      queued_ns = task_queued_ns(next);

		counts->outsiders_ns += queued_ns < held_ns ? queued_ns : held_ns;
	}
	set_holding(counts, to_group, now_ns);
}

/* Global, so that the verifier checks it once. */
__noinline int settle_thread(__u32 index, __u64 now_ns)
{
	struct thread *thread = array_lookup(&threads, index);

	if (!thread || !thread->kernel_tid)
		return 0;
	rows_on_departure(thread, now_ns);
	count_awake(roles_here(), thread, false);
	return 0;
}

static long settle_64_threads(__u32 word, __u64 *now_ns)
{
	__u64 *in_use = array_lookup(&roles_in_use, word);

	if (!in_use || !*in_use)
		return LOOP_ON;
	for (__u32 bit = 0; bit < 64; bit++)
		settle_thread(word * 64 + bit, *now_ns);
	return LOOP_ON;
}

static long settle_cpu(__u32 cpu, __u64 *now_ns)
{
	struct roles_counts *counts = array_lookup(&roles_counts, cpu);

	if (counts)
		set_holding(counts, false, *now_ns);
	return counts ? LOOP_ON : LOOP_DONE;
}

/*
 * Attached to nothing: user space runs it when it has detached the probes, to stop the clocks of
 * whatever was running. Each thread's next switch then finds the waits that were missed.
 *
 * It runs a grace period after the detach, and a thread is not known to have run during that. A
 * CPU's clock has been read meanwhile and must not go back; those periods count as untraced.
 */
SEC("raw_tp")
int BPF_PROG(roles_settle, __u64 detached_ns)
{
	__u64 now_ns = bpf_ktime_get_ns();

	bpf_loop((config.thread_mask + 1) / 64, settle_64_threads, &detached_ns, 0);
	bpf_loop(SELECT_MAX_CPUS, settle_cpu, &now_ns, 0);
	return 0;
}
