/* The sink behind why, slow and the workloads' metrics: accounts, and single waits. */
#pragma once

#include "chains.bpf.h"
#include "quota.bpf.h"

struct sampler sampler;

MAPPED_ARRAY(cursors, struct ring_cursor);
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

static __always_inline __u64 throttled_in_wait(const struct time_account *account,
					       const struct task_struct *task)
{
	__s64 ns;

	if (!task_heeds_quota(task) || account->throttled_ns == ~0ULL)
		return 0;
	if (unlikely(account->wait_flags & WAIT_LEFT_THROTTLE_CLOCK))
		return account->throttled_ns;
	ns = task_throttled_ns(task) - account->throttled_ns;
	return ns > 0 ? ns : 0;
}

/* Each CPU counts its own throttled time, so the wait's goes on from the new CPU's count. */
static __always_inline void carry_throttled_time(struct time_account *account,
						 const struct task_struct *task, __u32 cpu)
{
	__u64 so_far_ns = throttled_in_wait(account, task), there_ns;

	if (throttled_on_cpu(task, cpu, &there_ns)) {
		account->wait_flags &= ~WAIT_LEFT_THROTTLE_CLOCK;
		account->throttled_ns = there_ns - so_far_ns;
	} else {
		account->wait_flags |= WAIT_LEFT_THROTTLE_CLOCK;
		account->throttled_ns = so_far_ns;
	}
}

/* The waiting task is about to leave its CPU for another. */
static __always_inline void causes_on_migration(const struct thread *thread,
						const struct task_struct *task, __u32 destination)
{
	struct time_account *account = account_of(thread);

	if (!account)
		return;
	carry_throttled_time(account, task, destination);
	for (int i = MAX_MIGRATIONS - 1; i > 0; i--) {
		account->migrated_ns[i] = account->migrated_ns[i - 1];
		account->migrated_from[i] = account->migrated_from[i - 1];
	}
	account->migrated_ns[0] = bpf_ktime_get_ns();
	account->migrated_from[0] = task_cpu(task);
	if (account->migration_count <= MAX_MIGRATIONS)
		account->migration_count++;
}

/* All of a wait but its times, its waker and the thread that ran last. */
static __noinline void describe_wait(struct wait_event *event, const struct time_account *account,
				     struct task_struct *task)
{
	event->throttled_ns = throttled_in_wait(account, task);
	event->cpu = task_cpu(task);
	event->flags =
		account->wait_flags | (has_exact_throttle_clock() ? 0 : WAIT_THROTTLE_IS_SHORT);
	if (task_heeds_quota(task) && task_is_throttled(task) &&
	    !(account->wait_flags & WAIT_LEFT_THROTTLE_CLOCK))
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
	for (int i = 0; i < MAX_MIGRATIONS; i++)
		event->migrations[i] = (struct migration){ .time_ns = account->migrated_ns[i],
							   .cpu = account->migrated_from[i] };
	if (select_config.is_locked_down) {
		__builtin_memset(event->affinity, 0xff, sizeof(event->affinity));
		event->affinity[0] = task->cpus_mask.bits[0];
	} else {
		bpf_core_read(event->affinity, sizeof(event->affinity), &task->cpus_mask);
	}
}

static __always_inline struct lane *lane_of(const struct task_struct *task)
{
	__u64 salt = READ_ONCE(sampler.salt);
	__u64 by_cgroup = (cgroups_key(task) * salt) >> (64 - LANE_BITS);
	__u64 by_name = (name_key(task) * salt) >> (64 - LANE_BITS);
	__u64 lane = by_cgroup << LANE_BITS | by_name;

	/* The verifier of Linux 6.1 loses the bounds of a shifted product. */
	barrier_var(lane);
	return &sampler.lanes[lane % LANES];
}

/* The waiting time that the wait stands for, or 0 if it is left out. The clock is the dice. */
static __always_inline __u64 sample_weight(struct lane *lane, __u64 wait_ns, __u64 now_ns)
{
	__u64 steps = READ_ONCE(lane->sampled) >> READ_ONCE(sampler.allowance_shift);
	__u64 shift = FINEST_QUANTUM_SHIFT - 1 + steps;

	if (wait_ns >= OPEN_WAIT_NS)
		return wait_ns;
	if (shift > COARSEST_QUANTUM_SHIFT)
		shift = COARSEST_QUANTUM_SHIFT;
	if (steps && (now_ns * GOLDEN_RATIO) >> (64 - shift) >= wait_ns)
		return 0;
	lane->sampled++;
	return steps && !(wait_ns >> shift) ? 1ULL << shift : wait_ns;
}

/* NULL if the CPU's ring has no room. Its last quarter is kept for lanes that have sent little. */
static __always_inline struct wait_record *next_event(const struct ring_cursor *cursor,
						      const struct lane *lane)
{
	__u32 mask = causes_config.event_mask;
	__u64 used = cursor->events - READ_ONCE(cursor->events_read);

	if (used > mask || (used > mask - mask / 4 && lane->sent > mask / 16))
		return NULL;
	return array_lookup(&events,
			    bpf_get_smp_processor_id() * (mask + 1) + (cursor->events & mask));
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
static __always_inline void publish_event(struct ring_cursor *cursor)
{
	store_release(cursor->events, cursor->events + 1);
	if (!READ_ONCE(causes_control.reader_waits))
		WRITE_ONCE(causes_control.reader_waits, true);
	if (cursor->events - READ_ONCE(cursor->events_read) > causes_config.event_mask / 4)
		wake_user_space();
}

static __always_inline void count_unsent(struct ring_cursor *cursor, struct time_account *account,
					 __u64 wait_ns, __u64 weight_ns)
{
	account->ns[PART_UNSENT] += weight_ns;
	if (account->wait_flags & WAIT_IS_PARTIAL)
		return;
	account->ns[UNSENT_STALLS] += wait_ns >= causes_config.stall_ns;
	cursor->lost_waits += wait_ns >= causes_config.min_ns;
}

static __noinline void send_wait(const struct thread *thread, struct task_struct *task,
				 __u64 wait_ns, __u64 weight_ns, __u64 now_ns)
{
	struct ring_cursor *cursor = array_lookup(&cursors, bpf_get_smp_processor_id());
	struct task_struct *prev = bpf_get_current_task_btf();
	struct time_account *account = account_of(thread);
	struct lane *lane = lane_of(task);
	struct wait_record *record;
	struct wait_event *event;

	barrier_var(cursor);
	if (!cursor)
		return;
	barrier_var(account);
	if (!account)
		return;
	record = next_event(cursor, lane);
	if (!record) {
		count_unsent(cursor, account, wait_ns, weight_ns);
		return;
	}
	lane->sent++;
	event = &record->wait;
	identity_fill(&event->who, task, true);
	describe_wait(event, account, task);
	event->start_ns = now_ns - wait_ns;
	event->queued_ns = account->since_ns;
	event->end_ns = now_ns;
	event->weight_ns = weight_ns;
	copy_name(event->previous_comm, prev->comm);
	event->previous_tid = task_tid(prev);
	event->waker = thread->waker;
	event->kind = thread->kind;
	add_waker_stack(record, thread, wait_ns >= causes_config.min_ns);
	publish_event(cursor);
}

static __always_inline void sample_wait(const struct thread *thread, struct task_struct *task,
					__u64 wait_ns, __u64 now_ns)
{
	__u64 weight_ns = sample_weight(lane_of(task), wait_ns, now_ns);

	if (unlikely(weight_ns || wait_ns >= causes_config.send_ns))
		send_wait(thread, task, wait_ns, weight_ns, now_ns);
}

/* `whole`: the start of the wait was seen. */
static __always_inline void causes_on_switch_in(const struct thread *thread,
						struct task_struct *task, bool whole, __u64 now_ns)
{
	struct time_account *account = account_of(thread);

	if (!account)
		return;
	if (unlikely(!whole)) {
		/* Only a quota or a budget keeps a thread waiting longer than its stamp says. */
		if (account->activity == ACTIVITY_UNKNOWN && !task_throttled_ns(task) &&
		    !task_is_deadline(task))
			account->activity = ACTIVITY_OTHER;
		account_catch_up(account, thread, ACTIVITY_WAITING, task_queued_ns(task), now_ns);
	}
	if (is_selected(thread) && select_this_cpu())
		sample_wait(thread, task,
			    elapsed(whole ? wait_start(thread) : account->since_ns, now_ns),
			    now_ns);
	if (requests_config.is_on)
		absence_end(thread, account, task, throttled_in_wait(account, task), now_ns);
	if (select_config.by_cpu)
		account->is_elsewhere = !select_this_cpu();
	if (needs_timeline(account, now_ns))
		account_add_to_timeline(thread->index, ACTIVITY_RUNNING, now_ns,
					throttled_in_wait(account, task));
	else
		account_add(account, ACTIVITY_RUNNING, now_ns);
	stack_slot_release(thread, STACK_OF_BLOCKED);
}

/* The account has the kind of block already. */
static __always_inline void note_block_start(const struct thread *thread,
					     struct time_account *account, struct task_struct *task,
					     struct syscall call, __u64 now_ns)
{
	struct absence *absence;

	account->is_serving &= !account->has_replied;
	account->blocked_tick = bpf_jiffies64();
	absence = absence_begin(thread, account, now_ns);
	if (absence)
		absence_describe(absence, thread, account, task, call);
}

static __always_inline void enter_block(void *ctx, const struct thread *thread,
					struct time_account *account, struct task_struct *task,
					__u64 now_ns)
{
	struct syscall call = task_syscall(task);
	enum activity activity =
		begin_block(ctx, thread, account, task, class_of(task, call.number), now_ns);

	account_enter(account, thread, task, activity, now_ns);
	note_block_start(thread, account, task, call, now_ns);
}

/* The thread has its new state already. `missed`: its switch-in was not seen. */
static __always_inline void causes_on_switch_out(void *ctx, const struct thread *thread,
						 struct task_struct *task, __u32 missed,
						 __u64 now_ns)
{
	struct time_account *account = account_of(thread);
	__u16 signature = signature_of(task, now_ns);

	if (!account)
		return;
	if (unlikely(missed)) {
		__u64 ran_ns = task_running_ns(task);

		/* Between two runs that were not seen, it may have slept for any time. */
		if (missed > 1 && account->activity == ACTIVITY_WAITING)
			account->activity = ACTIVITY_OTHER;
		else if (requests_config.is_on && account->activity != ACTIVITY_UNKNOWN)
			absence_end(thread, account, task, 0, now_ns - ran_ns);
		account_catch_up(account, thread, ACTIVITY_RUNNING, ran_ns, now_ns);
	}
	if (unlikely(account->signature != signature)) {
		account->signature = signature;
		identity_refresh(thread, task);
	}
	if (thread->state == THREAD_WAITING) {
		if (unlikely(thread->since_ns > now_ns))
			account_enter(account, thread, task, ACTIVITY_TIMER, now_ns);
		account_enter(account, thread, task, ACTIVITY_WAITING, thread->since_ns);
		note_wait_start(account, task);
		absence_begin(thread, account, now_ns);
	} else {
		if (accounts_config.for_findings)
			enter_block(ctx, thread, account, task, now_ns);
		else
			account_enter(account, thread, task, ACTIVITY_OTHER, now_ns);
		stack_slot_fill(ctx, thread, STACK_OF_BLOCKED, !(task->flags & PF_KTHREAD));
	}
	if (accounts_config.for_findings)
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
