/* Logs each time that a thread is off its CPU, with why it left and who woke it. */
#pragma once

#include "accounts.bpf.h"
#include "requests_abi.h"

const volatile struct requests_config requests_config = { 0 };

MAPPED_ARRAY(open_absences, struct absence);
MAPPED_ARRAY(absence_log, struct absence);

static __always_inline struct absence *absence_of(const struct thread *thread)
{
	return requests_config.is_on ? array_lookup(&open_absences, thread->index) : NULL;
}

static __always_inline void absence_describe(struct absence *absence, const struct thread *thread,
					     const struct time_account *account,
					     struct task_struct *task, struct syscall call)
{
	absence->syscall = call.number;
	absence->argument = call.arguments[0];
	absence->object = block_object_in(task, account, call);
	if (unlikely(absence->object == OBJECT_KERNEL_LOCK))
		absence->argument = kernel_lock_name(thread);
}

/* The account has the thread's new activity. A block must then be described. May return NULL. */
static __always_inline struct absence *
absence_begin(const struct thread *thread, const struct time_account *account, __u64 now_ns)
{
	struct absence *absence = absence_of(thread);

	if (!absence)
		return NULL;
	absence->kernel_tid = thread->kernel_tid;
	absence->left_ns = now_ns;
	absence->activity = account->activity;
	return absence;
}

/* For a block whose kind shows only as it ends. */
static __noinline void absence_describe_late(struct absence *absence, const struct thread *thread,
					     const struct time_account *account,
					     struct task_struct *task)
{
	absence_describe(absence, thread, account, task, task_syscall(task));
}

static __always_inline enum wake_source wake_source_of(const struct wake_context *context,
						       struct task_struct *current)
{
	if (context->is_unseen)
		return WAKE_UNSEEN;
	if (context->by_timer || context->by_packet)
		return context->by_timer ? WAKE_BY_TIMER : WAKE_BY_PACKET;
	if (!context->by_thread || current->flags & PF_KTHREAD)
		return WAKE_BY_DISK;
	if (context->call == CLASS_FUTEX && (__s32)task_syscall(current).arguments[2] >= 1 << 30)
		return WAKE_BY_BROADCAST;
	return context->call == CLASS_SIGNAL ? WAKE_BY_SIGNAL : WAKE_BY_THREAD;
}

/* `waker` may be NULL. Only the waker, under the thread's pi_lock, writes these members. */
static __always_inline void absence_note_waker(struct absence *absence, enum wake_source source,
					       const struct task_struct *waker, __u32 waker_thread)
{
	absence->source = source;
	absence->waker_tid = waker ? waker->pid : 0;
	absence->waker_thread = waker_thread;
}

/* The wait that ends began at the account's since_ns. */
static __always_inline void absence_end(const struct thread *thread,
					const struct time_account *account,
					const struct task_struct *task, __u64 throttled_ns,
					__u64 now_ns)
{
	struct absence *absence = absence_of(thread), *entry;
	struct cpu_log *log = this_cpu_log();
	__u64 number, woken_ns = account->since_ns < now_ns ? account->since_ns : now_ns;

	barrier_var(absence);
	if (!absence)
		return;
	barrier_var(log);
	if (!log)
		return;
	number = log->counts[LOG_ABSENCES];
	entry = log_entry(&absence_log, LOG_ABSENCES, number);
	if (!entry)
		return;
	*entry = *absence;
	if (unlikely(entry->kernel_tid != thread->kernel_tid)) {
		entry->kernel_tid = thread->kernel_tid;
		entry->left_ns = thread->since_ns < woken_ns ? thread->since_ns : 0;
		entry->activity = ACTIVITY_UNKNOWN;
	}
	entry->woken_ns = woken_ns;
	entry->back_ns = now_ns;
	entry->thread = thread->index;
	entry->throttled_us = throttled_ns / 1000;
	entry->cpu = bpf_get_smp_processor_id();
	if (account->migration_count && 2 * account->migrated_ns[0] > woken_ns + now_ns)
		entry->cpu = account->migrated_from[0];
	entry->wait_flags = account->wait_flags;
	entry->rank = task_rank(task);
	log_publish(log, LOG_ABSENCES, number);
	absence->kernel_tid = absence->waker_tid = absence->source = 0;
}
