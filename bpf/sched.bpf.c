/*
 * Finds the waits. A thread is asleep, waiting or running; each wait that ends goes to the sinks
 * that `config` turns on, and the verifier removes the code of the others.
 */
#include "causes.bpf.h"
#include "roles.bpf.h"
#include "rows.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Drops the entry of a thread that has died or left the selection. */
__noinline int forget_thread(__u32 kernel_tid)
{
	struct thread *thread = element(&threads, thread_search(kernel_tid));

	/* A dead thread's entry can be found from two CPUs, once its tid is in use again. */
	if (!thread || !__sync_lock_test_and_set(&thread->task, 0))
		return 0;
	if (config.to_roles)
		roles_on_forget(thread);
	if (run_clock_is_running(thread->run))
		rows_on_departure(thread, bpf_ktime_get_ns());
	rows_retire(thread);
	causes_drop_stack(thread);
	thread_vacate(thread, kernel_tid);
	return 0;
}

enum {
	TABLE_FULL = -1,
	NOT_SELECTED = -2,
};

static __always_inline bool is_entry_of(const struct thread *thread, const struct task_struct *task)
{
	return thread && thread->task == (__u64)task;
}

static __noinline int admit_thread(struct task_struct *task)
{
	int index = thread_search(task->pid);
	struct thread *thread = element(&threads, index);

	if (is_entry_of(thread, task))
		return index;
	/* Left by a thread whose death was not seen, or that traded tids in an exec. */
	if (thread)
		forget_thread(task->pid);
	if (!select_by_identity(task))
		return NOT_SELECTED;
	index = thread_claim(task->pid);
	thread = element(&threads, index);
	if (thread) {
		thread->task = (__u64)task;
		thread->pid = task_pid(task);
		thread->tid = task_tid(task);
	}
	return index;
}

/* The entry of a selected thread, or NULL. A wait that `ends` with no room for one is dropped. */
static __always_inline struct thread *thread_of(struct task_struct *task, bool ends)
{
	__u32 kernel_tid = task->pid;
	struct thread *thread;
	int index;

	if (!kernel_tid || select_rejects_at_once(task))
		return NULL;
	thread = element(&threads, thread_index(kernel_tid, 0));
	if (!thread)
		return NULL;
	if (!select_by_state(task)) {
		if (unlikely(thread->kernel_tid == kernel_tid || thread->displaced))
			forget_thread(kernel_tid);
		return NULL;
	}
	if (likely(is_entry_of(thread, task)))
		return thread;
	index = admit_thread(task);
	if (ends && index == TABLE_FULL)
		count_lost(1, 0);
	return element(&threads, index);
}

/* How often the kernel has switched the task out. It counts before it calls sched_switch. */
static __always_inline __u32 departures(const struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* We saw neither end of `missed` waits, nor when the thread's last run ended. */
static __noinline void count_missed(struct thread *thread, __u32 missed)
{
	rows_on_departure(thread, thread->since_ns);
	if (thread->state != THREAD_UNSEEN)
		count_lost(0, missed);
}

static __always_inline void begin_wait(struct thread *thread, const struct task_struct *task,
				       enum wait_kind kind, __u64 now_ns)
{
	thread->state = THREAD_WAITING;
	thread->kind = kind;
	thread->since_ns = now_ns;
	if (config.name_waker && kind == WAIT_PREEMPTED)
		thread->waker = (struct waker){ .type = WAKER_NONE };
	if (config.to_causes)
		causes_on_wait_start(thread, task);
}

static __always_inline void note_waker(struct thread *thread, struct task_struct *task)
{
	struct task_struct *current;
	struct thread *waker;

	if (!config.name_waker && !config.to_roles)
		return;
	current = bpf_get_current_task_btf();
	if (in_interrupt(current, &config.preempt_count)) {
		if (config.name_waker)
			thread->waker = (struct waker){ .type = WAKER_INTERRUPT };
		return;
	}
	if (config.name_waker) {
		copy_name(thread->waker.comm, current->comm);
		thread->waker.pid = task_pid(current);
		thread->waker.type = WAKER_TASK;
	}
	if (config.to_roles && current != task) {
		waker = element(&threads, thread_search(current->pid));
		if (waker)
			roles_on_waking(waker);
	}
}

/* Should the next sched_waking not reach us, this one must not stand in for it. */
static __always_inline void forget_waking(struct thread *thread)
{
	if (config.stamp_waking)
		thread->waking_ns = 0;
	if (config.name_waker)
		thread->waker = (struct waker){ .type = WAKER_NONE };
	causes_drop_stack(thread);
}

static __always_inline void wake(struct thread *thread, struct task_struct *task)
{
	__u64 now_ns;

	if (unlikely(thread->state == THREAD_UNSEEN) && !task_is_on_cpu(task)) {
		thread->state = THREAD_ASLEEP;
		thread->arrivals = departures(task);
	}
	/* It never left its CPU, or it was preempted on its way to sleep and is waiting already. */
	if (thread->state != THREAD_ASLEEP) {
		if (thread->state == THREAD_RUNNING)
			forget_waking(thread);
		return;
	}
	now_ns = bpf_ktime_get_ns();
	/* sched_waking can come while the thread is still on its way off the CPU. */
	if (config.stamp_waking && thread->waking_ns && thread->waking_ns < thread->since_ns)
		thread->waking_ns = thread->since_ns;
	begin_wait(thread, task, WAIT_WOKEN, now_ns);
	if (config.to_roles)
		roles_on_runnable(thread, task, true);
}

static __always_inline void depart(struct thread *thread, struct task_struct *task, bool preempted,
				   __u64 now_ns)
{
	__u32 count = departures(task);
	/* Not sched_switch's prev_state, which is stale when a signal has cancelled the sleep. */
	__u32 state = task->__state;
	bool runnable = preempted || state == TASK_RUNNING;

	if (unlikely(count != thread->arrivals)) {
		if (thread->state == THREAD_UNSEEN)
			rows_on_first_departure(thread, task, now_ns);
		count_missed(thread, count - thread->arrivals);
		thread->arrivals = count;
	}
	rows_on_departure(thread, now_ns);
	if (runnable) {
		begin_wait(thread, task, WAIT_PREEMPTED, now_ns);
	} else {
		thread->state = THREAD_ASLEEP;
		thread->since_ns = now_ns;
	}
	if (config.to_roles)
		roles_on_runnable(thread, task, runnable);
	if (unlikely(state == TASK_DEAD))
		forget_thread(task->pid);
}

static __always_inline void arrive(struct thread *thread, struct task_struct *task,
				   struct task_struct *prev, __u64 now_ns)
{
	__u32 count = departures(task);
	bool whole = thread->state == THREAD_WAITING && count == thread->arrivals;

	if (unlikely(!whole)) {
		count_missed(thread, count - thread->arrivals);
		count_lost(0, 1);
	}
	if (select_this_cpu()) {
		bool wanted = config.kinds == ALL_KINDS || config.kinds & KIND_BIT(thread->kind);

		rows_on_arrival(thread, task, now_ns, whole && wanted);
		if (config.to_roles && whole)
			roles_on_wait(thread, task, now_ns);
		if (config.to_causes && whole)
			causes_on_wait(thread, task, prev, now_ns);
	}
	forget_waking(thread);
	thread->arrivals = count + 1;
	thread->state = THREAD_RUNNING;
	thread->since_ns = now_ns;
}

/*
 * Programs attach in this order. The switch comes first, so that no wakeup is stamped whose end
 * could go unseen.
 */

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *prev, struct task_struct *next)
{
	struct thread *leaving = thread_of(prev, false);
	struct thread *arriving = thread_of(next, true);
	__u64 now_ns;

	/* Hidden from clang, which would test both pointers with an OR: the verifier refuses. */
	barrier_var(leaving);
	if (!leaving && !config.to_causes) {
		barrier_var(arriving);
		if (!arriving)
			return 0;
	}
	now_ns = bpf_ktime_get_ns();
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
	return 0;
}

/*
 * The thread may be in a switch on another CPU just now, so its entry is made or dropped here only
 * if it is fast asleep.
 */
static __always_inline struct thread *thread_being_woken(struct task_struct *task)
{
	struct thread *thread;

	if (select_rejects_at_once(task))
		return NULL;
	thread = element(&threads, thread_index(task->pid, 0));
	if (likely(is_entry_of(thread, task)))
		return thread;
	if (task_is_asleep(task))
		return thread_of(task, false);
	thread = element(&threads, thread_search(task->pid));
	return is_entry_of(thread, task) ? thread : NULL;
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
int BPF_PROG(on_wakeup, struct task_struct *task)
{
	struct thread *thread = thread_of(task, false);

	if (thread)
		wake(thread, task);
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
		wake(thread, task);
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
	thread = element(&threads, thread_search(old_tid));
	if (is_entry_of(thread, task))
		forget_thread(old_tid);
	return 0;
}

/* For a thread whose last switch did not reach us. */
SEC("tp_btf/sched_process_free")
int BPF_PROG(on_free, struct task_struct *task)
{
	struct thread *thread = element(&threads, thread_search(task->pid));

	if (is_entry_of(thread, task))
		forget_thread(task->pid);
	return 0;
}
