/* The scheduler's hooks, which find the waits. */
#include "checks.bpf.h"
#include "disks.bpf.h"
#include "files.bpf.h"
#include "hot_causes.bpf.h"
#include "hot_path.bpf.h"
#include "interrupts.bpf.h"
#include "roles_requests.bpf.h"
#include "scan.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/*
 * An account has no room for time that no hook saw, and attaching can take long on a busy machine.
 * So with causes, the hooks all begin at one moment, when user space has attached the last.
 */
static __always_inline bool is_too_early(void)
{
	return config.to_causes && unlikely(!READ_ONCE(opened_ns));
}

static __always_inline void switch_threads(void *ctx, struct thread *out, struct thread *in,
					   bool preempted, struct task_struct *prev,
					   struct task_struct *next, __u64 now_ns)
{
	if (config.to_causes)
		logs_on_switch(prev, out, next, in, preempted, now_ns);
	if (out)
		switch_out(ctx, out, prev, preempted, now_ns);
	if (in)
		switch_in(in, next, now_ns);
	if (config.to_roles && !out)
		roles_on_handover(true, prev, next, now_ns);
	else if (config.to_roles && !in)
		roles_on_handover(false, prev, next, now_ns);
}

/*
 * The hooks below attach in the order in which they first appear. The switch comes first, so that
 * no wakeup is stamped whose end could go unseen, and sched_waking before the wakeup.
 */

/*
 * on_switch_default and on_wakeup_default stand in for their namesakes with the default keys and
 * size, on the whole machine. They read no setting, which spares each event a cache line and a
 * page. on_switch_causes and on_wakeup_causes stand in where hot_causes.bpf.h may be used.
 */

static __always_inline struct thread *default_slot(const struct task_struct *task)
{
	return task->pid ? array_lookup(&threads, (__u32)task->pid % FEWEST_THREAD_ENTRIES) : NULL;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch_default, __u64 preempted, struct task_struct *prev, struct task_struct *next)
{
	__u64 now_ns = bpf_ktime_get_ns();
	struct thread *slot = default_slot(prev);

	if (slot)
		hot_path_switch_out(slot, prev, preempted, now_ns);
	slot = default_slot(next);
	if (slot)
		hot_path_switch_in(slot, next, now_ns, name_difference(slot->comm, next->comm));
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch_causes, __u64 preempted, struct task_struct *prev, struct task_struct *next)
{
	struct thread *out, *in;
	__u64 now_ns;

	if (is_too_early())
		return 0;
	now_ns = bpf_ktime_get_ns();
	out = thread_of(prev, false);
	in = thread_of(next, true);
	logs_on_switch(prev, out, next, in, preempted, now_ns);
	if (out && !hot_causes_switch_out(out, prev, preempted, now_ns))
		slow_causes_switch_out(ctx, out, prev, preempted, now_ns);
	if (in && !hot_causes_switch_in(in, next, now_ns))
		slow_causes_switch_in(in, next, now_ns);
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, __u64 preempted, struct task_struct *prev, struct task_struct *next)
{
	struct thread *out = primary_slot(prev), *in = primary_slot(next);
	__u64 now_ns;

	/* Hidden from clang, which would test both pointers with an OR: the verifier refuses. */
	barrier_var(out);
	if (!out && !config.to_causes) {
		barrier_var(in);
		if (!in)
			return 0;
	}
	if (is_too_early())
		return 0;
	now_ns = bpf_ktime_get_ns();
	if (!config.takes_hot_path) {
		out = thread_from(out, prev, false);
		in = thread_from(in, next, true);
		switch_threads(ctx, out, in, preempted, prev, next, now_ns);
		return 0;
	}
	if (out)
		hot_path_switch_out(out, prev, preempted, now_ns);
	if (in)
		hot_path_switch_in(in, next, now_ns, !row_fits(in->row, in->comm, in, next));
	return 0;
}

/* Loaded only when the waker or its time is wanted. It runs in the waker's context. */
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	const struct cpu_log *log = config.to_causes ? this_cpu_log() : NULL;
	struct thread *thread;
	bool by_interrupt;

	if (is_too_early())
		return 0;
	thread = thread_being_woken(task);
	if (!thread && !config.to_causes)
		return 0;
	by_interrupt = is_in_interrupt(log, bpf_get_current_task_btf());
	logs_on_wakeup(task, thread, by_interrupt, false);
	if (!thread || thread->state == THREAD_WAITING)
		return 0;
	if (config.stamp_waking)
		thread->waking_ns = bpf_ktime_get_ns();
	note_waker(ctx, thread, task, by_interrupt);
	if (log)
		note_block_end(ctx, thread, task, log, by_interrupt);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup_default, struct task_struct *task)
{
	__u64 now_ns = bpf_ktime_get_ns();
	struct thread *slot = default_slot(task);

	if (slot)
		hot_path_wakeup(slot, task, now_ns);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup_causes, struct task_struct *task)
{
	struct thread *thread;
	__u64 now_ns;

	if (is_too_early())
		return 0;
	now_ns = bpf_ktime_get_ns();
	thread = thread_of(task, false);
	if (thread && !hot_causes_wakeup(thread, task, now_ns))
		slow_causes_wakeup(thread, task, now_ns);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, struct task_struct *task)
{
	struct thread *thread = primary_slot(task);
	__u64 now_ns;

	if (!thread || is_too_early())
		return 0;
	now_ns = bpf_ktime_get_ns();
	if (config.takes_hot_path)
		hot_path_wakeup(thread, task, now_ns);
	else
		slow_path_wakeup(thread, task, now_ns);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_wakeup_new, struct task_struct *task)
{
	struct thread *thread;

	if (is_too_early())
		return 0;
	remove_thread(task->pid);
	thread = thread_of(task, false);
	logs_on_wakeup(task, thread, false, true);
	if (thread) {
		note_waker(ctx, thread, task, false);
		note_birth(thread);
		wake(thread, task, bpf_ktime_get_ns());
	}
	return 0;
}

/* Loaded only for the causes. A migration that places a wakeup comes before the wait. */
SEC("tp_btf/sched_migrate_task")
int BPF_PROG(on_migration, struct task_struct *task, unsigned int destination)
{
	struct thread *thread = thread_find(task);

	if (thread && thread->state == THREAD_WAITING && task_cpu(task) != destination)
		causes_on_migration(thread, task, destination);
	return 0;
}

/* The entry that the thread had under its own tid. */
static __always_inline void leave_old_tid(const struct task_struct *task, int old_tid)
{
	struct thread *thread = array_lookup(&threads, thread_search(old_tid));
	struct time_account *account;

	if (!is_entry_of(thread, task))
		return;
	/* It has been switched under its new tid, so this entry's last run has no seen end. */
	if (thread_find(task)) {
		rows_on_departure(thread, thread->since_ns);
		account = config.to_causes ? account_of(thread) : NULL;
		if (account)
			account->activity = ACTIVITY_UNKNOWN;
	}
	remove_thread(old_tid);
}

/* A thread that calls exec takes over its leader's tid, and goes on in a new entry from here. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_tid)
{
	struct thread *thread;

	if (is_too_early())
		return 0;
	if (old_tid == task->pid) {
		thread = config.to_causes ? thread_find(task) : NULL;
		if (thread)
			identity_refresh(thread, task);
		return 0;
	}
	leave_old_tid(task, old_tid);
	thread = thread_of(task, false);
	if (thread && thread->state == THREAD_UNSEEN)
		start_running(thread, task, bpf_ktime_get_ns());
	return 0;
}

/* For a thread whose last switch did not reach us. */
SEC("tp_btf/sched_process_free")
int BPF_PROG(on_free, struct task_struct *task)
{
	if (thread_find(task))
		remove_thread(task->pid);
	return 0;
}
