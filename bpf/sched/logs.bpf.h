/*
 * The logs of switches and wakeups. A switch only appends to its CPU's log: working out who held
 * the CPU takes longer the more threads did, so user space does it, outside the scheduler.
 */
#pragma once

#include "records.bpf.h"

const volatile struct logs_config logs_config = { 0 };

MAPPED_ARRAY(cpu_logs, struct cpu_log);
MAPPED_ARRAY(switch_log, struct switch_entry);
MAPPED_ARRAY(interrupt_log, struct interrupt_entry);
MAPPED_ARRAY(wakeup_log, struct wakeup_entry);

static __always_inline struct cpu_log *this_cpu_log(void)
{
	return array_lookup(&cpu_logs, bpf_get_smp_processor_id());
}

/* This CPU's entry of that number. */
static __always_inline void *log_entry(void *ring, enum log_kind kind, __u64 number)
{
	__u32 mask = logs_config.masks[kind];

	return array_lookup(ring, bpf_get_smp_processor_id() * (mask + 1) + (number & mask));
}

/* User space has to read the entries before they are overwritten. */
static __always_inline void log_ring_doorbell(enum log_kind kind, __u64 number)
{
	if (unlikely(!(number & logs_config.masks[kind] / 4)) &&
	    READ_ONCE(causes_control.reader_waits))
		wake_user_space();
}

static __always_inline void log_publish(struct cpu_log *log, enum log_kind kind, __u64 number)
{
	store_release(log->counts[kind], number + 1);
	log_ring_doorbell(kind, number);
}

static __always_inline __u8 task_rank(const struct task_struct *task)
{
	return task->prio + 1;
}

static __always_inline __u16 reported_state(__u32 state, bool preempted)
{
	if (preempted)
		return REPORTED_PREEMPTED;
	if (state & TASK_NOLOAD)
		return REPORTED_IDLE;
	if (state & TASK_DEAD)
		return REPORTED_DEAD;
	return state & 0xf ?: state ? REPORTED_UNINTERRUPTIBLE : REPORTED_RUNNABLE;
}

/* Logs the switch that gave `prev` the CPU, which came before the attach or did not reach us. */
static __noinline void log_unseen_switch(struct cpu_log *log, const struct task_struct *prev,
					 __u32 thread, __u64 now_ns)
{
	__u64 number = log->counts[LOG_SWITCHES], ran_ns = prev->pid ? task_running_ns(prev) : 0;
	struct switch_entry *last = log_entry(&switch_log, LOG_SWITCHES, number - 1);
	struct switch_entry *entry = log_entry(&switch_log, LOG_SWITCHES, number);
	__u64 earliest_ns;

	barrier_var(last);
	if (!last)
		return;
	barrier_var(entry);
	if (!entry)
		return;
	earliest_ns = number ? last->time_ns : opened_ns;
	*entry = (struct switch_entry){
		.time_ns = number && ran_ns < elapsed(earliest_ns, now_ns) ? now_ns - ran_ns
									   : earliest_ns,
		.kernel_tid = prev->pid,
		.thread = thread,
		.steal = task_cpu_steal_ns(prev) >> STEAL_SHIFT,
		.flags = number ? SWITCH_AFTER_GAP : 0,
		.rank = task_rank(prev),
	};
	log_publish(log, LOG_SWITCHES, number);
}

static __always_inline __u32 index_of(const struct thread *thread)
{
	return thread ? thread->index : NO_THREAD;
}

static __always_inline void logs_on_switch(const struct task_struct *prev, const struct thread *out,
					   const struct task_struct *next, const struct thread *in,
					   bool preempted, __u64 now_ns)
{
	struct cpu_log *log = this_cpu_log();
	struct switch_entry *entry;
	__u32 state = prev->__state;
	__u64 number;

	if (!log)
		return;
	if (unlikely(log->running_tid != (__u32)prev->pid || !log->counts[LOG_SWITCHES] ||
		     (out && out->arrivals != switch_count(prev))))
		log_unseen_switch(log, prev, index_of(out), now_ns);
	number = log->counts[LOG_SWITCHES];
	entry = log_entry(&switch_log, LOG_SWITCHES, number);
	if (!entry)
		return;
	entry->time_ns = now_ns;
	entry->kernel_tid = log->running_tid = next->pid;
	entry->thread = index_of(in);
	entry->steal = task_cpu_steal_ns(prev) >> STEAL_SHIFT;
	entry->flags = task_runs_by_server(next) ? SWITCH_BY_SERVER : 0;
	if (accounts_config.for_findings && (preempted || !state) && task_is_throttled(prev))
		entry->flags |= SWITCH_PREV_THROTTLED;
	entry->rank = task_rank(next);
	if (logs_config.with_wakeups)
		entry->prev_state = reported_state(state, preempted);
	/* No handler runs across a switch, so one that seems to has lost its end. */
	log->hard_since_ns = log->soft_since_ns = log->last_foreign_end_ns = 0;
	log_publish(log, LOG_SWITCHES, number);
}

/*
 * The preempt count takes a call to read, so the hooks' word is taken where that will do. `log` is
 * this CPU's, or NULL without the causes.
 */
static __always_inline bool is_in_interrupt(const struct cpu_log *log, struct task_struct *current)
{
	if (log && log->hard_since_ns | log->soft_since_ns)
		return true;
	if (!log || config.name_waker || config.to_roles ||
	    (unlikely(log->timer_lacks_hook | log->softirqs_are_paused) &&
	     !select_config.is_locked_down))
		return in_interrupt(current, &config.preempt_count);
	return !current->pid;
}

static __always_inline void logs_on_wakeup(const struct task_struct *task,
					   const struct thread *thread, bool by_interrupt,
					   bool is_new)
{
	struct cpu_log *log = logs_config.with_wakeups ? this_cpu_log() : NULL;
	struct wakeup_entry *entry;

	if (!log)
		return;
	entry = log_entry(&wakeup_log, LOG_WAKEUPS, log->counts[LOG_WAKEUPS]);
	if (!entry)
		return;
	*entry = (struct wakeup_entry){
		.time_ns = bpf_ktime_get_ns(),
		.kernel_tid = task->pid,
		.thread = index_of(thread),
		.waker_tid = bpf_get_current_task_btf()->pid,
		.cpu = task_cpu(task),
		.rank = task_rank(task),
		.context = !by_interrupt ? 0
			   : !log->hard_since_ns && (log->soft_since_ns || log->softirqs_are_paused)
				   ? WAKEUP_IN_SOFTIRQ
				   : WAKEUP_IN_HARD_IRQ,
		.is_new = is_new,
	};
	log_publish(log, LOG_WAKEUPS, log->counts[LOG_WAKEUPS]);
}
