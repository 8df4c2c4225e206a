/* What the causes' parts share: their settings, their doorbell, and a ring for what is rare. */
#pragma once

#include "causes_abi.h"
#include "stack.bpf.h"
#include "thread.bpf.h"

const volatile struct causes_config causes_config = { 0 };
const volatile struct accounts_config accounts_config = { 0 };
struct causes_control causes_control;

MAPPED_ARRAY(identities, struct identity);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} causes_doorbell SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

enum {
	RECORDS_BEFORE_DOORBELL = 512 * 1024 /* bytes */
};

static __always_inline void wake_user_space(void)
{
	doorbell_notify(&causes_doorbell, &causes_control.doorbell_armed);
}

/* How many quarters of the ring each type may fill. A lost member record costs exact time. */
enum record_room {
	ROOM_FOR_STACKS = 2,
	ROOM_FOR_BLOCKS = 3,
	ROOM_FOR_MEMBERS = 4,
};

/* `size` is a constant. NULL, and counted, if there is no room. */
static __always_inline void *record_reserve(__u64 size, enum record_room room)
{
	void *record = NULL;

	if (bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) < (__u64)RECORD_BYTES / 4 * room)
		record = bpf_ringbuf_reserve(&records, size, 0);
	if (!record)
		__sync_fetch_and_add(&causes_control.lost_records, 1);
	return record;
}

/* User space comes by itself many times a second: wake it only when the ring fills. */
static __always_inline void record_submit(void *record)
{
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	if (bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > RECORDS_BEFORE_DOORBELL)
		wake_user_space();
}

/* The cgroup whose task_group the thread is scheduled in. */
static __always_inline __u64 group_cgroup_id(const struct task_group *group)
{
	const struct cgroup *cgroup = group->css.cgroup;

	return cgroup->kn->id | (cgroup->root->hierarchy_id ? CGROUP_ID_V1 : 0);
}

static __noinline void identity_fill(struct identity *who, const struct task_struct *task,
				     bool selected)
{
	copy_name(who->comm, task->comm);
	copy_name(who->process, task->group_leader->comm);
	who->cgroup = task_cgroup_id(task);
	who->cpu_cgroup = has_cpu_quotas() ? group_cgroup_id(task->se.cfs_rq->tg) : 0;
	who->kernel_tid = task->pid;
	who->pid = task_pid(task);
	who->tid = task_tid(task);
	who->policy = task->policy;
	who->is_selected = selected;
	who->is_kernel_thread = !!(task->flags & PF_KTHREAD);
	who->unused = 0;
}

/* Takes the current thread's stacks. */
static __always_inline void stack_take(void *ctx, struct stack_copy *stack, bool with_user)
{
	stack_take_kernel(ctx, &stack->head);
	stack->head.user_size = 0;
	if (with_user)
		stack_take_user(&stack->head, stack->copy, sizeof(stack->copy));
}

static __noinline void send_current_stack(void *ctx, enum stack_role role, __u64 now_ns,
					  __u32 blocked_tid)
{
	struct stack_record *record = record_reserve(sizeof(*record), ROOM_FOR_STACKS);

	if (!record)
		return;
	record->type = RECORD_STACK;
	record->role = role;
	record->time_ns = now_ns;
	record->blocked_tid = blocked_tid;
	identity_fill(&record->who, bpf_get_current_task_btf(), false);
	stack_take(ctx, &record->stack, !record->who.is_kernel_thread);
	record_submit(record);
}

/* Holds a thread's stack until it is known whether its wait or block was long. */
struct stack_slot {
	__u64 owner; /* the thread's kernel tid, or 0 */
	struct stack_copy stack;
};

MAPPED_ARRAY(stack_slots, struct stack_slot);

/* The first STACK_SLOTS are for the wakers of waits, and the rest for blocked threads. */
static __always_inline struct stack_slot *stack_slot_of(const struct thread *thread,
							enum stack_role role)
{
	if (role == STACK_OF_WAKER ? !causes_config.with_waker_stacks
				   : !causes_config.with_block_stacks)
		return NULL;
	return array_lookup(&stack_slots, thread->index % STACK_SLOTS +
						  (role == STACK_OF_WAKER ? 0 : STACK_SLOTS));
}

/* Keeps the current thread's stack on behalf of `thread`, unless another has the slot. */
static __always_inline void stack_slot_fill(void *ctx, const struct thread *thread,
					    enum stack_role role, bool with_user)
{
	struct stack_slot *slot = stack_slot_of(thread, role);
	__u64 owner;

	if (!slot || !is_selected(thread))
		return;
	owner = __sync_val_compare_and_swap(&slot->owner, 0, thread->kernel_tid);
	if (!owner || owner == thread->kernel_tid)
		stack_take(ctx, &slot->stack, with_user);
}

static __always_inline void stack_slot_release(const struct thread *thread, enum stack_role role)
{
	struct stack_slot *slot = stack_slot_of(thread, role);

	if (slot && slot->owner == thread->kernel_tid)
		WRITE_ONCE(slot->owner, 0);
}
