/* The sink behind why, slow and the workloads' metrics: accounts, and single waits. */
#pragma once

#include "chains.bpf.h"
#include "quota.bpf.h"

MAPPED_ARRAY(samplers, struct cpu_sampler);
/* A ring for each CPU. One BPF ring buffer would have one lock for all. */
MAPPED_ARRAY(events, struct wait_record);

static __always_inline void note_wait_start(struct time_account *account, struct task_struct *task)
{
	account->migration_count = 0;
	account->wait_flags = 0;
	account->throttled_ns = task_throttled_ns(task);
	if (unlikely(!task_heeds_quota(task))) {
		account->wait_flags = task_is_over_budget(task) ? WAIT_BEGAN_OVER_BUDGET : 0;
	} else if (unlikely(task_is_throttled(task))) {
		account->wait_flags = WAIT_BEGAN_THROTTLED;
		account->limit = limit_of(task, false);
	}
}

/* Each CPU counts its own throttled time, so only the time before a first migration is known. */
static __always_inline __u64 throttled_in_wait(const struct time_account *account,
					       const struct task_struct *task)
{
	if (!task_heeds_quota(task) || account->throttled_ns == ~0ULL)
		return 0;
	return account->migration_count ? account->throttled_ns
					: elapsed(account->throttled_ns, task_throttled_ns(task));
}

/* The waiting task is about to leave its CPU for another. */
static __always_inline void causes_on_migration(const struct thread *thread,
						const struct task_struct *task)
{
	struct time_account *account = account_of(thread);

	if (!account)
		return;
	account->throttled_ns = throttled_in_wait(account, task);
	account->migrations[2] = account->migrations[1];
	account->migrations[1] = account->migrations[0];
	account->migrations[0] =
		(struct migration){ .time_ns = bpf_ktime_get_ns(), .cpu = task->thread_info.cpu };
	if (account->migration_count <= MAX_MIGRATIONS)
		account->migration_count++;
}

/* All of a wait but its times, its waker and the thread that ran last. */
static __noinline void describe_wait(struct wait_event *event, const struct time_account *account,
				     struct task_struct *task)
{
	event->throttled_ns = throttled_in_wait(account, task);
	event->cpu = task->thread_info.cpu;
	event->flags = account->wait_flags;
	if (task_heeds_quota(task) && task_is_throttled(task) && !account->migration_count)
		event->flags |= WAIT_ENDED_THROTTLED;
	event->limit.cgroup = 0;
	if (task_heeds_quota(task) &&
	    (event->throttled_ns || event->flags & (WAIT_ENDED_THROTTLED | WAIT_IS_PARTIAL)))
		limit_describe(&event->limit, task,
			       event->flags & WAIT_BEGAN_THROTTLED && account->limit
				       ? account->limit
				       : limit_of(task, true));
	event->rank = task_rank(task);
	event->migration_count = account->migration_count;
	__builtin_memcpy(event->migrations, account->migrations, sizeof(event->migrations));
	if (select_config.is_locked_down) {
		__builtin_memset(event->affinity, 0xff, sizeof(event->affinity));
		event->affinity[0] = task->cpus_mask.bits[0];
	} else {
		bpf_core_read(event->affinity, sizeof(event->affinity), &task->cpus_mask);
	}
}

static __always_inline __u64 sample_weight(struct cpu_sampler *sampler, __u64 wait_ns)
{
	__u64 quantum_ns = READ_ONCE(sampler->quantum_ns);

	if (wait_ns >= quantum_ns)
		return wait_ns;
	if (sampler->allowance > 0) {
		sampler->allowance--;
		return wait_ns;
	}
	sampler->unsampled_ns += wait_ns;
	if (sampler->unsampled_ns < quantum_ns)
		return 0;
	sampler->unsampled_ns -= quantum_ns;
	return quantum_ns;
}

/* NULL if the CPU's ring is full. */
static __always_inline struct wait_record *next_event(const struct cpu_sampler *sampler)
{
	__u32 mask = causes_config.event_mask;

	if (sampler->events - READ_ONCE(sampler->events_read) > mask)
		return NULL;
	return array_lookup(&events,
			    bpf_get_smp_processor_id() * (mask + 1) + (sampler->events & mask));
}

static __always_inline void add_waker_stack(struct wait_record *record, const struct thread *thread,
					    bool is_long)
{
	struct stack_slot *slot = stack_slot_of(thread, STACK_OF_WAKER);

	if (!slot)
		return;
	record->has_stack =
		is_long && slot->owner == thread->kernel_tid && thread->kind == WAIT_WOKEN;
	if (record->has_stack)
		bpf_probe_read_kernel(&record->stack, sizeof(slot->stack), &slot->stack);
}

/* User space comes by itself many times a second: wake it only when the ring fills. */
static __always_inline void publish_event(struct cpu_sampler *sampler)
{
	store_release(sampler->events, sampler->events + 1);
	if (!READ_ONCE(causes_control.reader_waits))
		WRITE_ONCE(causes_control.reader_waits, true);
	if (sampler->events - READ_ONCE(sampler->events_read) > causes_config.event_mask / 4)
		wake_user_space();
}

struct ended_wait {
	struct cpu_sampler *sampler;
	__u64 start_ns;
	__u64 end_ns;
	__u64 weight_ns;
};

static __noinline void send_wait(const struct ended_wait *wait, const struct thread *thread,
				 const struct time_account *account, struct task_struct *task)
{
	bool is_long = wait->end_ns - wait->start_ns >= causes_config.min_ns;
	struct task_struct *prev = bpf_get_current_task_btf();
	struct wait_record *record = next_event(wait->sampler);
	struct wait_event *event;

	if (!record) {
		wait->sampler->lost_waits += is_long && !(account->wait_flags & WAIT_IS_PARTIAL);
		return;
	}
	event = &record->wait;
	identity_fill(&event->who, task, true);
	describe_wait(event, account, task);
	event->start_ns = wait->start_ns;
	event->queued_ns = account->since_ns;
	event->end_ns = wait->end_ns;
	event->weight_ns = wait->weight_ns;
	copy_name(event->previous_comm, prev->comm);
	event->previous_tid = task_tid(prev);
	event->waker = thread->waker;
	event->kind = thread->kind;
	add_waker_stack(record, thread, is_long);
	publish_event(wait->sampler);
}

static __always_inline void sample_wait(const struct thread *thread,
					const struct time_account *account,
					struct task_struct *task, bool whole, __u64 now_ns)
{
	struct cpu_sampler *sampler = array_lookup(&samplers, bpf_get_smp_processor_id());
	__u64 wait_ns = elapsed(whole ? wait_start(thread) : account->since_ns, now_ns), weight_ns;

	if (!sampler)
		return;
	weight_ns = sample_weight(sampler, wait_ns);
	if (unlikely(weight_ns || wait_ns >= causes_config.send_ns))
		send_wait(&(struct ended_wait){ sampler, now_ns - wait_ns, now_ns, weight_ns },
			  thread, account, task);
}

/* `whole`: the start of the wait was seen. */
static __always_inline void causes_on_switch_in(const struct thread *thread,
						struct task_struct *task, bool whole, __u64 now_ns)
{
	struct time_account *account = account_of(thread);

	if (!account)
		return;
	if (unlikely(!whole))
		account_catch_up(account, thread, ACTIVITY_WAITING, task_queued_ns(task), now_ns);
	if (is_selected(thread) && select_this_cpu())
		sample_wait(thread, account, task, whole, now_ns);
	if (select_config.by_cpu)
		account->is_elsewhere = !select_this_cpu();
	if (needs_timeline(account, now_ns))
		account_add_to_timeline(thread->index, ACTIVITY_RUNNING, now_ns,
					throttled_in_wait(account, task));
	else
		account_add(account, ACTIVITY_RUNNING, now_ns);
	stack_slot_release(thread, STACK_OF_BLOCKED);
}

/* The thread has its new state already. `missed`: its switch-in was not seen. */
static __always_inline void causes_on_switch_out(void *ctx, const struct thread *thread,
						 struct task_struct *task, bool missed,
						 __u64 now_ns)
{
	struct time_account *account = account_of(thread);
	__u32 signature = signature_of(task, now_ns);

	if (!account)
		return;
	if (unlikely(missed))
		account_catch_up(account, thread, ACTIVITY_RUNNING, task_running_ns(task), now_ns);
	if (unlikely(account->signature != signature)) {
		account->signature = signature;
		identity_refresh(thread, task);
	}
	if (thread->state == THREAD_WAITING) {
		if (unlikely(thread->since_ns > now_ns))
			account_enter(account, thread, task, ACTIVITY_TIMER, now_ns);
		account_enter(account, thread, task, ACTIVITY_WAITING, thread->since_ns);
		note_wait_start(account, task);
	} else {
		account_enter(account, thread, task,
			      accounts_config.with_blocks ? block_kind(task) : ACTIVITY_OTHER,
			      now_ns);
		if (accounts_config.with_blocks) {
			account->is_serving &= !account->has_replied;
			account->blocked_tick = bpf_jiffies64();
		}
		stack_slot_fill(ctx, thread, STACK_OF_BLOCKED, !(task->flags & PF_KTHREAD));
	}
	if (accounts_config.with_blocks)
		account->has_replied = false;
}

static __always_inline void causes_on_wakeup(const struct thread *thread, struct task_struct *task,
					     __u64 now_ns)
{
	struct time_account *account = account_of(thread);

	if (!account)
		return;
	if (unlikely(account->activity == ACTIVITY_UNKNOWN))
		account->activity = ACTIVITY_OTHER;
	account_enter(account, thread, task, ACTIVITY_WAITING, now_ns);
	note_wait_start(account, task);
}

/* The thread dies or leaves the selection. */
static __always_inline void causes_on_leave(const struct thread *thread)
{
	account_announce(thread->index, RECORD_LEFT, bpf_ktime_get_ns());
	stack_slot_release(thread, STACK_OF_WAKER);
	stack_slot_release(thread, STACK_OF_BLOCKED);
}
