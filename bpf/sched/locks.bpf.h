/* The hooks that tell a wait for a sleeping lock of the kernel from any other block. */
#pragma once

#include "entries.bpf.h"
#include "memory.h"

enum {
	LCB_F_SPIN = 1 << 0,
	LCB_F_READ = 1 << 1,
	LCB_F_WRITE = 1 << 2,
	LCB_F_MUTEX = 1 << 5,
	LOCK_OWNER_FLAGS = 7,
	RWSEM_READER_OWNED = 1,
};

static __always_inline bool is_own_mmap_lock(const struct task_struct *task, __u64 lock)
{
	const struct mm_struct___memory *memory = ((const struct task_struct___memory *)task)->mm;

	return memory && (__u64)&memory->mmap_lock == lock;
}

SEC("tp_btf/contention_end")
int BPF_PROG(on_lock_taken, __u64 lock)
{
	struct thread *thread = thread_find(bpf_get_current_task_btf());
	struct time_account *account = thread ? account_of(thread) : NULL;
	const struct timeline *timeline;

	if (!account || likely(!account->awaits_kernel_lock))
		return 0;
	timeline = array_lookup(&timelines, thread->index);
	if (timeline && timeline->kernel_lock == lock)
		account->awaits_kernel_lock = false;
	return 0;
}

SEC("tp_btf/contention_begin")
int BPF_PROG(on_lock_awaited, __u64 lock, unsigned int flags)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct thread *thread = flags & LCB_F_SPIN ? NULL : thread_find(current);
	struct time_account *account = thread ? account_of(thread) : NULL;
	struct timeline *timeline;

	if (!account)
		return 0;
	timeline = array_lookup(&timelines, thread->index);
	if (!timeline)
		return 0;
	timeline->kernel_lock = lock;
	timeline->lock_flags = flags;
	timeline->lock_name = is_own_mmap_lock(current, lock) ? LOCK_IS_MMAP_LOCK : LOCK_IS_UNNAMED;
	account->awaits_kernel_lock = true;
	return 0;
}

/* The kernel's tid of a mutex's owner or an rwsem's writer; else 0. */
static __always_inline __u32 kernel_lock_owner(const struct thread *thread)
{
	const struct timeline *timeline = array_lookup(&timelines, thread->index);
	__u64 lock, owner = 0;

	if (!timeline || select_config.is_locked_down)
		return 0;
	lock = timeline->kernel_lock;
	if (timeline->lock_flags == LCB_F_MUTEX && bpf_core_field_exists(struct mutex, owner))
		owner = BPF_CORE_READ((struct mutex *)lock, owner.counter);
	if ((timeline->lock_flags == LCB_F_READ || timeline->lock_flags == LCB_F_WRITE) &&
	    bpf_core_field_exists(struct rw_semaphore, owner)) {
		owner = BPF_CORE_READ((struct rw_semaphore *)lock, owner.counter);
		owner = owner & RWSEM_READER_OWNED ? 0 : owner;
	}
	return BPF_CORE_READ((struct task_struct *)(owner & ~LOCK_OWNER_FLAGS), pid);
}
