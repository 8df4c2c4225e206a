/*
 * The sink that sends single waits. A switch only appends to its CPU's history: working out who
 * held the CPU takes longer the more threads did, so the loader does it, outside the scheduler.
 */
#pragma once

#include "causes_abi.h"
#include "stack.bpf.h"
#include "thread.bpf.h"

const volatile struct causes_config causes_config = { 0 };
struct causes_control causes_control;

/* What has happened to a thread during its present wait. Indexed like `threads`. */
struct trail {
	__u64 throttled_ns; /* the count at the start; after a move, the time up to that move */
	__u16 began_throttled;
	__u16 move_count;
	struct move moves[MAX_MOVES];
};

struct stack_slot {
	__u64 owner; /* the woken thread's tid, or 0 */
	struct waker_stack stack;
};

MAPPED_ARRAY(histories, struct cpu_history);
MAPPED_ARRAY(slices, struct slice);
MAPPED_ARRAY(trails, struct trail);

MAPPED_ARRAY(stack_slots, struct stack_slot);
/* A ring for each CPU. One BPF ring buffer would have one lock for all. */
MAPPED_ARRAY(events, struct wait_record);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} causes_doorbell SEC(".maps");

static __always_inline struct slice *slice_at(__u32 cpu, __u64 number)
{
	return array_lookup(&slices, cpu * (causes_config.history_mask + 1) +
					     (number & causes_config.history_mask));
}

static __always_inline void name_holder(struct slice *slice, const struct task_struct *task)
{
	copy_name(slice->comm, task->comm);
	slice->cgroup = task_cgroup_id(task);
}

static __always_inline void causes_on_switch(const struct task_struct *prev,
					     const struct task_struct *next, bool next_is_selected,
					     __u64 now_ns)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_history *history = array_lookup(&histories, cpu);
	struct slice *slice;
	__u64 count;

	if (!history)
		return;
	count = history->slices;
	slice = slice_at(cpu, count - 1);
	if (!slice)
		return;
	/* The holder may have called exec or changed its cgroup since it got the CPU. */
	if ((slice->tid_and_flags & SLICE_TID_MASK) != prev->pid)
		slice->tid_and_flags |= SLICE_UNKNOWN;
	else if (prev->pid)
		name_holder(slice, prev);

	slice = slice_at(cpu, count);
	if (!slice)
		return;
	slice->start_ns = now_ns;
	slice->tid_and_flags =
		next->pid ? next->pid | (next_is_selected ? SLICE_SELECTED : 0) : SLICE_IDLE;
	if (next->pid) {
		slice->pid = task_pid(next);
		name_holder(slice, next);
	}
	store_release(history->slices, count + 1);
	/* The loader has to read the events before their history is overwritten. */
	if (unlikely(!(count & causes_config.history_mask / 4)) &&
	    READ_ONCE(causes_control.events_wait))
		doorbell_notify(&causes_doorbell, &causes_control.doorbell_armed);
}

static __always_inline void causes_on_wait_start(const struct thread *thread,
						 const struct task_struct *task)
{
	struct trail *trail = array_lookup(&trails, thread->index);

	if (!trail)
		return;
	trail->throttled_ns = task_throttled_ns(task);
	trail->began_throttled = task_is_throttled(task);
	trail->move_count = 0;
}

/* Each CPU counts its own throttled time, so only the time before a first move can be known. */
static __always_inline __u64 throttled_in_wait(const struct trail *trail,
					       const struct task_struct *task)
{
	return trail->move_count ? trail->throttled_ns
				 : elapsed(trail->throttled_ns, task_throttled_ns(task));
}

/* The waiting task is about to leave its CPU for another. */
static __always_inline void causes_on_move(const struct thread *thread,
					   const struct task_struct *task)
{
	struct trail *trail = array_lookup(&trails, thread->index);

	if (!trail)
		return;
	trail->throttled_ns = throttled_in_wait(trail, task);
	trail->moves[2] = trail->moves[1];
	trail->moves[1] = trail->moves[0];
	trail->moves[0] =
		(struct move){ .time_ns = bpf_ktime_get_ns(), .cpu = task->thread_info.cpu };
	if (trail->move_count <= MAX_MOVES)
		trail->move_count++;
}

static __always_inline struct stack_slot *stack_slot_of(const struct thread *thread)
{
	return causes_config.with_stacks
		       ? array_lookup(&stack_slots, thread->index % WAKER_STACK_SLOTS)
		       : NULL;
}

/* In the waker's context. Nobody knows yet whether the wait will be long. */
static __always_inline void causes_take_stack(void *ctx, const struct thread *thread)
{
	struct stack_slot *slot = stack_slot_of(thread);
	__u64 owner;

	if (!slot)
		return;
	owner = __sync_val_compare_and_swap(&slot->owner, 0, thread->kernel_tid);
	if (owner && owner != thread->kernel_tid)
		return;
	stack_take_kernel(ctx, &slot->stack.head);
	slot->stack.head.user_size = 0;
	if (thread->waker.type == WAKER_TASK)
		stack_take_user(&slot->stack.head, slot->stack.copy, sizeof(slot->stack.copy));
}

static __always_inline void causes_drop_stack(const struct thread *thread)
{
	struct stack_slot *slot = stack_slot_of(thread);

	if (slot && slot->owner == thread->kernel_tid)
		WRITE_ONCE(slot->owner, 0);
}

static __always_inline __u64 sample_weight(struct cpu_history *history, __u64 wait_ns)
{
	__u64 quantum_ns = READ_ONCE(history->quantum_ns);

	if (wait_ns >= quantum_ns)
		return wait_ns;
	if (history->allowance > 0) {
		history->allowance--;
		return wait_ns;
	}
	history->unsampled_ns += wait_ns;
	if (history->unsampled_ns < quantum_ns)
		return 0;
	history->unsampled_ns -= quantum_ns;
	return quantum_ns;
}

/* NULL if the CPU's ring is full. */
static __always_inline struct wait_record *next_record(__u32 cpu, const struct cpu_history *history)
{
	if (history->events - READ_ONCE(history->events_read) > causes_config.event_mask)
		return NULL;
	return array_lookup(&events, cpu * (causes_config.event_mask + 1) +
					     (history->events & causes_config.event_mask));
}

static __always_inline void add_stack(struct wait_record *record, const struct thread *thread,
				      bool is_long)
{
	struct stack_slot *slot = stack_slot_of(thread);

	if (!slot)
		return;
	record->has_stack =
		is_long && slot->owner == thread->kernel_tid && thread->kind == WAIT_WOKEN;
	if (record->has_stack)
		bpf_probe_read_kernel(&record->stack, sizeof(slot->stack), &slot->stack);
}

/* The loader comes by itself many times a second: wake it only when the ring fills. */
static __always_inline void send_record(struct cpu_history *history)
{
	store_release(history->events, history->events + 1);
	if (!READ_ONCE(causes_control.events_wait))
		WRITE_ONCE(causes_control.events_wait, true);
	if (history->events - READ_ONCE(history->events_read) > causes_config.event_mask / 4)
		doorbell_notify(&causes_doorbell, &causes_control.doorbell_armed);
}

static __always_inline void causes_on_wait(const struct thread *thread,
					   const struct task_struct *task,
					   const struct task_struct *prev, __u64 now_ns)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_history *history = array_lookup(&histories, cpu);
	__u64 wait_ns = elapsed(wait_start(thread), now_ns), weight_ns;
	bool is_long = wait_ns >= causes_config.min_ns;
	struct wait_record *record;
	struct wait_event *event;
	struct trail *trail;

	if (!history)
		return;
	weight_ns = sample_weight(history, wait_ns);
	if (likely(!weight_ns && !is_long))
		return;
	trail = array_lookup(&trails, thread->index);
	record = trail ? next_record(cpu, history) : NULL;
	if (!record) {
		history->lost_waits += is_long;
		history->lost_weight_ns += weight_ns;
		return;
	}
	event = &record->wait;
	event->start_ns = now_ns - wait_ns;
	event->queued_ns = thread->since_ns;
	event->end_ns = now_ns;
	event->weight_ns = weight_ns;
	event->throttled_ns = task_heeds_quota(task) ? throttled_in_wait(trail, task) : 0;
	event->cgroup = task_cgroup_id(task);
	copy_name(event->comm, task->comm);
	copy_name(event->previous_comm, prev->comm);
	event->waker = thread->waker;
	event->pid = thread->pid;
	event->tid = thread->tid;
	event->previous_tid = task_tid(prev);
	event->cpu = cpu;
	event->kind = thread->kind;
	event->began_throttled = trail->began_throttled;
	event->ended_throttled = task_is_throttled(task) && !trail->move_count;
	event->move_count = trail->move_count;
	__builtin_memcpy(event->moves, trail->moves, sizeof(event->moves));
	add_stack(record, thread, is_long);
	send_record(history);
}
