/*
 * The table of threads.
 *
 * It is allocated up front and indexed by tid. Task storage would cost a helper call for each
 * look-up, and would allocate under the run queue's lock. A thread's entry has one writer at a
 * time, because that lock orders its wakeups and switches. Only sched_waking comes without it.
 */
#pragma once

#include "checks_abi.h"
#include "compat.bpf.h"
#include "logs_abi.h"
#include "sched_abi.h"
#include "select.bpf.h"
#include "thread_abi.h"

const volatile struct sched_config config = { 0 };

__u64 opened_ns;   /* by user space: no time from before this is counted */
__u32 dead_fields; /* of enum kernel_field, also by user space */

enum {
	THREAD_PROBES = 16
};

MAPPED_ARRAY(threads, struct thread);
MAPPED_ARRAY(losses, struct losses);

static __noinline void count_lost(__u64 dropped, __u64 discarded)
{
	struct losses *lost = array_lookup(&losses, bpf_get_smp_processor_id());

	if (lost && select_this_cpu()) {
		lost->dropped += dropped;
		lost->discarded += discarded;
	}
}

/* Tids come in runs, so later probes jump far, by a step that differs between neighbours. */
static __always_inline __u32 thread_index(__u32 kernel_tid, __u32 probe)
{
	return (kernel_tid + probe * (kernel_tid * 0x9e3779b1U >> 8 | 1)) & config.thread_mask;
}

/* Global, so that the verifier checks them once. Each returns an index, or -1. */

__noinline int thread_search(__u32 kernel_tid)
{
	for (__u32 probe = 0; probe < THREAD_PROBES; probe++) {
		__u32 index = thread_index(kernel_tid, probe);
		struct thread *thread = array_lookup(&threads, index);

		if (thread && thread->kernel_tid == kernel_tid)
			return index;
		if (!thread || (!probe && !thread->displaced))
			break;
	}
	return -1;
}

__noinline int thread_claim(__u32 kernel_tid)
{
	struct thread *primary = array_lookup(&threads, thread_index(kernel_tid, 0));

	for (__u32 probe = 0; primary && probe < THREAD_PROBES; probe++) {
		__u32 index = thread_index(kernel_tid, probe);
		struct thread *thread = array_lookup(&threads, index);
		__u32 owner = thread ? thread->kernel_tid : NO_THREAD;

		if (!owner && thread)
			owner = __sync_val_compare_and_swap(&thread->kernel_tid, 0, kernel_tid);
		/* A running thread can be admitted by its own CPU and by its waker's at once. */
		if (owner == kernel_tid)
			break;
		if (owner || !thread)
			continue;
		if (probe)
			__sync_fetch_and_add(&primary->displaced, 1);
		__builtin_memset(&thread->since_ns, 0,
				 sizeof(*thread) - __builtin_offsetof(struct thread, since_ns));
		thread->index = index;
		return index;
	}
	return -1;
}

static __always_inline void thread_free_slot(struct thread *thread, __u32 kernel_tid)
{
	struct thread *primary = array_lookup(&threads, thread_index(kernel_tid, 0));

	if (primary && thread_index(kernel_tid, 0) != thread->index)
		__sync_fetch_and_add(&primary->displaced, -1);
	store_release(thread->kernel_tid, 0);
}

/* The causes follow every thread, as any may hold a CPU or a lock that a selected one wants. */
static __always_inline bool tracks_outsiders(void)
{
	return config.to_causes && config.is_narrow;
}

static __always_inline bool is_selected(const struct thread *thread)
{
	return !tracks_outsiders() || !thread->is_outside;
}

/* Where the task runs, or is queued. The CPU of a hook is cheaper to ask. */
static __always_inline __u32 task_cpu(const struct task_struct *task)
{
	if (has_group_scheduling() && unlikely(dead_fields & FIELD_CPU))
		return task->se.cfs_rq->rq->cpu;
	return task_cpu_field(task);
}

/* How often the kernel has switched the task out. It counts before it calls sched_switch. */
static __always_inline __u32 switch_count(const struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* When the present wait began, if the clock starts at sched_waking. */
static __always_inline __u64 wait_start_from_waking(const struct thread *thread)
{
	return thread->kind == WAIT_WOKEN && thread->waking_ns ? thread->waking_ns
							       : thread->since_ns;
}

static __always_inline __u64 wait_start(const struct thread *thread)
{
	return config.from_waking ? wait_start_from_waking(thread) : thread->since_ns;
}

/* The clock that BPF reads may step back by a few nanoseconds while the kernel updates it. */
static __always_inline __u64 elapsed(__u64 from_ns, __u64 to_ns)
{
	return to_ns > from_ns ? to_ns - from_ns : 0;
}

/* Tells user space to look at the maps. The ring's contents mean nothing. */
static __always_inline void doorbell_notify(void *ring, __u32 *armed)
{
	__u64 nothing = 0;

	if (READ_ONCE(*armed) && __sync_lock_test_and_set(armed, 0))
		bpf_ringbuf_output(ring, &nothing, sizeof(nothing), BPF_RB_FORCE_WAKEUP);
}
