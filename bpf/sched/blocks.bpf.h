/* What a thread is blocked on, and what woke it, from tasks' states and system calls. */
#pragma once

#include "chains_abi.h"
#include "logs.bpf.h"
#include "memory.h"
#include "sockets.h"

enum {
	FUTEX_WAIT = 0,
	FUTEX_LOCK_PI = 6,
	FUTEX_WAIT_BITSET = 9,
	FUTEX_LOCK_PI2 = 13,
	FUTEX_COMMAND_MASK = 0x7f,
	FUTEX_TID_MASK = 0x3fffffff,
	/* The word of a mutex that has waiters, in glibc, Rust and most others. */
	LOCKED_WITH_WAITERS = 2,
	OWN_FRAMES_BYTES = 1024,
	MEMORY_CGROUPS_LOOKED_AT = 6,
};

/*
 * Where returns are guarded against speculation, any call costs a switch a few percent, and
 * task_syscall() makes one. So a switch reads the system call once, and hands it to inlined code.
 * Rarer paths share one copy of that code.
 */
static __always_inline enum syscall_class class_of(const struct task_struct *task, __u64 number)
{
	if (task->flags & PF_KTHREAD || number == NO_SYSCALL)
		return CLASS_NONE;
	if (number >= SYSCALL_CLASSES)
		return CLASS_OTHER;
	/* Linux 6.1's verifier forgets that bound if clang reloads the number from the stack. */
	HIDE_VALUE(number);
	return accounts_config.classes[number % SYSCALL_CLASSES];
}

static __always_inline enum syscall_class task_call(struct task_struct *task)
{
	return class_of(task, task_syscall(task).number);
}

/* A word with four bits for each syscall_class serves as a table, and needs no branch. */
#define BLOCKS_AS(call, activity) ((__u64)((activity) ^ ACTIVITY_OTHER) << 4 * (call))
#define ON_FILES                                                                                   \
	(BLOCKS_AS(CLASS_READ, ACTIVITY_DISK) | BLOCKS_AS(CLASS_WRITE, ACTIVITY_DISK) |            \
	 BLOCKS_AS(CLASS_FILE, ACTIVITY_DISK))
#define INTERRUPTIBLE                                                                              \
	(BLOCKS_AS(CLASS_POLL, ACTIVITY_POLL) | BLOCKS_AS(CLASS_LISTEN, ACTIVITY_POLL) |           \
	 BLOCKS_AS(CLASS_READ, ACTIVITY_POLL) | BLOCKS_AS(CLASS_WRITE, ACTIVITY_POLL) |            \
	 BLOCKS_AS(CLASS_SEND, ACTIVITY_POLL) | BLOCKS_AS(CLASS_CONNECT, ACTIVITY_POLL) |          \
	 BLOCKS_AS(CLASS_FUTEX, ACTIVITY_LOCK) | BLOCKS_AS(CLASS_FILE_LOCK, ACTIVITY_LOCK) |       \
	 BLOCKS_AS(CLASS_SEMAPHORE, ACTIVITY_LOCK) | BLOCKS_AS(CLASS_SLEEP, ACTIVITY_TIMER) |      \
	 BLOCKS_AS(CLASS_AWAIT, ACTIVITY_POLL))

static __noinline bool is_over_memory_high(const struct task_struct *task)
{
	const struct cgroup_subsys_state *state;

	if (select_config.is_locked_down ||
	    !bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		return false;
	state = task_cgroup_state(task, bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));
	/* As a plain number, which the verifier lets us cast. */
	bpf_probe_read_kernel(&state, sizeof(state), &state);
	for (int i = 0; i < MEMORY_CGROUPS_LOOKED_AT && state; i++) {
		const struct mem_cgroup *group = (const void *)state;

		if ((__u64)BPF_CORE_READ(group, memory.usage.counter) >
		    BPF_CORE_READ(group, memory.high))
			return true;
		state = BPF_CORE_READ(state, parent);
	}
	return false;
}

/* Without PSI, reclaim shows by its flag, and memory.high by the sleep that it imposes. */
static __always_inline bool task_in_memory_stall(struct task_struct *task)
{
	if (!accounts_config.lacks_psi)
		return task_has_memstall_mark(task);
	return !(task->flags & PF_KTHREAD) &&
	       (task->flags & PF_MEMALLOC ||
		(task->__state == TASK_KILLABLE && !READ_BITS(task, in_iowait) &&
		 is_over_memory_high(task)));
}

/* Of a task that is asleep, or on its way there. */
static __always_inline enum activity block_kind_in(struct task_struct *task, __u32 call)
{
	__u32 state = task->__state;

	/* The freezer also marks a parent in vfork(), whose sleep cannot be interrupted. */
	if (unlikely(state & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN) ||
		     (READ_BITS(task, frozen) && !(state & TASK_UNINTERRUPTIBLE))))
		return ACTIVITY_STOPPED;
	if (unlikely(task_in_memory_stall(task)))
		return ACTIVITY_MEMORY;
	/* io_uring marks its waits as I/O also while only sockets are pending. */
	if (unlikely(READ_BITS(task, in_iowait)) && call != CLASS_AWAIT)
		return call == CLASS_NONE && !(task->flags & PF_KTHREAD) ? ACTIVITY_MEMORY
									 : ACTIVITY_DISK;
	return ((state & TASK_UNINTERRUPTIBLE ? ON_FILES : INTERRUPTIBLE) >> 4 * (call % 16) & 15) ^
	       ACTIVITY_OTHER;
}

static __noinline enum activity block_kind(struct task_struct *task)
{
	return accounts_config.for_findings ? block_kind_in(task, task_call(task)) : ACTIVITY_OTHER;
}

static __always_inline enum activity activity_of(struct task_struct *task)
{
	if (task_is_on_cpu(task))
		return ACTIVITY_RUNNING;
	/* A thread that a quota holds back may be in no queue, and is still runnable. */
	if (task->__state != TASK_RUNNING && task_is_asleep(task))
		return block_kind(task);
	return task_yielded_ns(task) ? ACTIVITY_TIMER : ACTIVITY_WAITING;
}

/*
 * Of a block of ACTIVITY_OTHER. Some locks have no tracepoint, such as that of one mapping from
 * Linux 6.4, and a wait may have begun before the attach. It was for a lock if a user thread ends
 * it.
 */
static __always_inline bool may_be_kernel_lock(struct task_struct *task)
{
	return (task->__state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE &&
	       !(task->flags & (PF_KTHREAD | PF_EXITING)) && task_call(task) != CLASS_CHILD;
}

/* Equal for two blocks on the same lock in the same state. */
static __always_inline __u64 lock_word_of(struct task_struct *task)
{
	struct syscall call = task_syscall(task);

	return call.arguments[0] ^ call.arguments[2] << 48;
}

/* A futex wait says what it is for only by its operation and the value that it expects. */
static __always_inline enum wait_object
block_object_in(struct task_struct *task, const struct time_account *account, struct syscall call)
{
	__u32 class = class_of(task, call.number), value = call.arguments[2];

	if (unlikely(account->awaits_kernel_lock))
		return OBJECT_KERNEL_LOCK;
	if (class == CLASS_WRITE || class == CLASS_SEND)
		return OBJECT_OUTPUT;
	if (class == CLASS_CHILD)
		return READ_BITS(task, frozen) ? OBJECT_VFORK : OBJECT_OTHER;
	if (class == CLASS_LISTEN)
		return OBJECT_LISTENER;
	if (class != CLASS_FUTEX)
		return class == CLASS_FILE_LOCK	  ? OBJECT_MUTEX
		       : class == CLASS_SEMAPHORE ? OBJECT_CONDITION
						  : OBJECT_OTHER;
	switch (call.arguments[1] & FUTEX_COMMAND_MASK) {
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
		return OBJECT_MUTEX;
	case FUTEX_WAIT:
		/* musl's condition variables wait for a 2 as well, in the waiter's own frame. */
		if (value == LOCKED_WITH_WAITERS)
			return call.arguments[0] - call.stack_pointer < OWN_FRAMES_BYTES
				       ? OBJECT_CONDITION
				       : OBJECT_MUTEX;
		/* A robust mutex, or musl's: the top bit and an owner. */
		return value >> 31 && (value & FUTEX_TID_MASK) - 1 < FUTEX_TID_MASK - 1
			       ? OBJECT_MUTEX
			       : OBJECT_OTHER;
	case FUTEX_WAIT_BITSET:
		return (value | 1) == (LOCKED_WITH_WAITERS | 1) ? OBJECT_LIKE_MUTEX
								: OBJECT_CONDITION;
	default:
		return OBJECT_OTHER;
	}
}

static __noinline enum wait_object block_object(struct task_struct *task,
						const struct time_account *account)
{
	return block_object_in(task, account, task_syscall(task));
}

/* What the descriptor's file keeps for itself, if it is of that type. Else NULL. */
static __always_inline void *file_of(struct task_struct *task, __u32 fd, __u32 type)
{
	struct fdtable___sockets *table =
		BPF_CORE_READ((struct task_struct___sockets *)task, files, fdt);
	struct file___sockets *file = NULL;

	if (fd >= BPF_CORE_READ(table, max_fds))
		return NULL;
	bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
	if ((BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != type)
		return NULL;
	return BPF_CORE_READ(file, private_data);
}

/* NULL if the descriptor is no socket. */
static __always_inline struct sock *socket_of(struct task_struct *task, __u32 fd)
{
	struct socket___sockets *socket = file_of(task, fd, S_IFSOCK);

	return BPF_CORE_READ(socket, sk);
}

/* The pipe, or the other end of the Unix socket, that the thread is writing to. Else 0. */
static __noinline __u64 output_of(struct task_struct *task)
{
	__u32 fd = task_syscall(task).arguments[0];
	struct sock *socket;

	if (select_config.is_locked_down)
		return 0;
	socket = socket_of(task, fd);
	if (!socket)
		return (__u64)file_of(task, fd, S_IFIFO);
	if (BPF_CORE_READ(socket, __sk_common.skc_family) != AF_UNIX ||
	    !bpf_core_type_exists(struct unix_sock))
		return 0;
	return (__u64)BPF_CORE_READ((struct unix_sock *)socket, peer);
}

/*
 * Which end of a connection `writer` is. An accepted socket inherits its listener's backlog, or in
 * the Unix domain its address. The two ends of a socketpair have no address, and no roles.
 */
static __noinline enum wake_reason direction_of_write(struct task_struct *writer)
{
	struct sock *socket = socket_of(writer, task_syscall(writer).arguments[0]);
	struct unix_sock *ours = (void *)socket, *theirs;

	if (!socket)
		return WOKEN_BY_HANDOFF;
	if (BPF_CORE_READ(socket, __sk_common.skc_family) != AF_UNIX)
		return BPF_CORE_READ(socket, sk_max_ack_backlog) ? WOKEN_BY_REPLY
								 : WOKEN_BY_REQUEST;
	if (!bpf_core_field_exists(ours->peer))
		return WOKEN_BY_REQUEST;
	theirs = (void *)BPF_CORE_READ(ours, peer);
	if (!theirs || BPF_CORE_READ(theirs, addr))
		return WOKEN_BY_REQUEST;
	return BPF_CORE_READ(ours, addr) ? WOKEN_BY_REPLY : WOKEN_BY_HANDOFF;
}

static __always_inline bool are_siblings(struct task_struct *a, struct task_struct *b)
{
	return same_name(a->comm, b->comm) && a->real_parent->tgid == b->real_parent->tgid;
}

/* The context of the wakeup that is under way on this CPU. */
struct wake_context {
	__u8 by_thread; /* also through the softirq that delivers its packets on loopback */
	__u8 by_timer;
	__u8 by_packet;
	__u8 is_unseen; /* an interrupt that has no hook */
	__u8 call;	/* the thread's */
};

static __always_inline struct wake_context
wake_context_of(const struct cpu_log *log, struct task_struct *current, bool by_interrupt)
{
	struct wake_context context = { .call = CLASS_NONE };
	__u32 source;

	if (!by_interrupt) {
		context.by_thread = true;
	} else if (log->hard_since_ns || log->soft_since_ns) {
		source = log->hard_since_ns ? log->hard_source : log->soft_source;
		context.by_timer =
			source == IRQ_TIMER || source == IRQ_SOFT_TIMER || source == IRQ_HRTIMER;
		context.by_packet = source == IRQ_NET_RX;
		context.by_thread = context.by_packet && log->soft_flags & INTERRUPT_IS_OWN_WORK;
	} else {
		/* With their hooks off, a softirq in a send is taken to deliver what was sent. */
		context.call = log->softirqs_are_paused ? task_call(current) : CLASS_NONE;
		context.by_thread = context.by_packet = context.call == CLASS_SEND ||
							context.call == CLASS_WRITE ||
							context.call == CLASS_CONNECT;
		context.is_unseen = !context.by_thread;
		context.call = context.by_thread ? context.call : CLASS_NONE;
		return context;
	}
	if (context.by_thread)
		context.call = task_call(current);
	return context;
}

/* Too slow for every wakeup. */
static __noinline enum wake_reason wake_reason_of(const struct wake_context *context,
						  struct task_struct *current,
						  struct task_struct *task)
{
	if (!context->by_thread)
		return context->by_timer ? WOKEN_BY_TIMER : WOKEN_BY_INTERRUPT;
	/* An interrupt that has no hook of ours. */
	if (!context->by_packet && !select_config.is_locked_down &&
	    in_interrupt(current, &config.preempt_count))
		return WOKEN_BY_INTERRUPT;
	if (current->flags & PF_EXITING)
		return WOKEN_BY_EXIT;
	if (context->call == CLASS_WRITE || context->call == CLASS_SEND)
		return select_config.is_locked_down ? WOKEN_BY_REQUEST
						    : direction_of_write(current);
	if (context->by_packet || context->call == CLASS_CONNECT)
		return WOKEN_BY_REQUEST;
	if (context->call == CLASS_SIGNAL)
		return are_siblings(current, task) ? WOKEN_BY_SIBLING : WOKEN_BY_SIGNAL;
	/* A kernel thread finishes I/O for others, and is no link of a chain. */
	return current->flags & PF_KTHREAD ? WOKEN_BY_INTERRUPT : WOKEN_BY_HANDOFF;
}
