/* The scheduler's hooks, which find the waits. */
#include "shortcut.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

static __always_inline void switch_threads(struct thread *leaving, struct thread *arriving,
					   bool preempted, struct task_struct *prev,
					   struct task_struct *next, __u64 now_ns)
{
	if (config.to_causes)
		causes_on_switch(prev, next, arriving, now_ns);
	if (leaving)
		depart(leaving, prev, preempted, now_ns);
	if (arriving)
		arrive(arriving, next, prev, now_ns);
	if (config.to_roles && !leaving)
		roles_on_handover(true, next, now_ns);
	else if (config.to_roles && !arriving)
		roles_on_handover(false, next, now_ns);
}

/*
 * Programs attach in the order in which their hooks first appear here. The switch comes first, so
 * that no wakeup is stamped whose end could go unseen, and sched_waking before the wakeup.
 */

/*
 * on_any_switch and on_any_wakeup stand in for their namesakes with the default keys and size, on
 * the whole machine. They read no setting, which spares each event a cache line and a page.
 */

static __always_inline struct thread *default_home_of(const struct task_struct *task)
{
	return task->pid ? array_lookup(&threads, (__u32)task->pid % FEWEST_THREAD_ENTRIES) : NULL;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_any_switch, __u64 preempted, struct task_struct *prev, struct task_struct *next)
{
	__u64 now_ns = bpf_ktime_get_ns();
	struct thread *home = default_home_of(prev);

	if (home)
		shortcut_depart(home, prev, preempted, now_ns);
	home = default_home_of(next);
	if (home)
		shortcut_arrive(home, next, prev, now_ns, name_difference(home->comm, next->comm));
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, __u64 preempted, struct task_struct *prev, struct task_struct *next)
{
	struct thread *leaving = home_of(prev), *arriving = home_of(next);
	__u64 now_ns;

	/* Hidden from clang, which would test both pointers with an OR: the verifier refuses. */
	barrier_var(leaving);
	if (!leaving && !config.to_causes) {
		barrier_var(arriving);
		if (!arriving)
			return 0;
	}
	now_ns = bpf_ktime_get_ns();
	if (!config.takes_shortcut) {
		leaving = thread_from(leaving, prev, false);
		arriving = thread_from(arriving, next, true);
		switch_threads(leaving, arriving, preempted, prev, next, now_ns);
		return 0;
	}
	if (leaving)
		shortcut_depart(leaving, prev, preempted, now_ns);
	if (arriving)
		shortcut_arrive(arriving, next, prev, now_ns,
				!row_fits(arriving->row, arriving->comm, arriving, next));
	return 0;
}

/* Loaded only when the waker or its time is wanted. It runs in the waker's context. */
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	struct thread *thread = thread_being_woken(task);

	if (!thread || thread->state == THREAD_WAITING)
		return 0;
	if (config.stamp_waking)
		thread->waking_ns = bpf_ktime_get_ns();
	note_waker(thread, task);
	causes_take_stack(ctx, thread);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_any_wakeup, struct task_struct *task)
{
	__u64 now_ns = bpf_ktime_get_ns();
	struct thread *home = default_home_of(task);

	if (home)
		shortcut_wake(home, task, now_ns);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, struct task_struct *task)
{
	struct thread *thread = home_of(task);
	__u64 now_ns;

	if (!thread)
		return 0;
	now_ns = bpf_ktime_get_ns();
	if (config.takes_shortcut)
		shortcut_wake(thread, task, now_ns);
	else
		wake_the_whole_way(thread, task, now_ns);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_birth, struct task_struct *task)
{
	struct thread *thread;

	forget_thread(task->pid);
	thread = thread_of(task, false);
	if (thread) {
		note_waker(thread, task);
		causes_take_stack(ctx, thread);
		wake(thread, task, bpf_ktime_get_ns());
	}
	return 0;
}

/* Loaded only for the causes. A move that places a wakeup comes before the wait. */
SEC("tp_btf/sched_migrate_task")
int BPF_PROG(on_move, struct task_struct *task, unsigned int destination)
{
	struct thread *thread = thread_of(task, false);

	if (thread && thread->state == THREAD_WAITING && task->thread_info.cpu != destination)
		causes_on_move(thread, task);
	return 0;
}

/* A thread that calls exec takes over its leader's tid, and leaves its entry behind. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_tid)
{
	struct thread *thread;

	if (old_tid == task->pid)
		return 0;
	thread = array_lookup(&threads, thread_search(old_tid));
	if (is_entry_of(thread, task))
		forget_thread(old_tid);
	return 0;
}

/* For a thread whose last switch did not reach us. */
SEC("tp_btf/sched_process_free")
int BPF_PROG(on_free, struct task_struct *task)
{
	struct thread *thread = array_lookup(&threads, thread_search(task->pid));

	if (is_entry_of(thread, task))
		forget_thread(task->pid);
	return 0;
}
