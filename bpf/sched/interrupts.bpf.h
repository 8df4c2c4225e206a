/* The hooks that log hard and soft interrupts. They are loaded only for the causes. */
#pragma once

#include "blocks.bpf.h"

enum {
	/* A softirq that starts this soon after an interrupt was raised by it. */
	SOFTIRQ_FOLLOWS_NS = 10000,
	/* One that a system call starts and that runs this long is working off a backlog. */
	LONGEST_OWN_SOFTIRQ_NS = 100000,
	HOLDER_STACK_PERIOD_NS = 50000000,
	LONG_RUN_STACK_NS = 6000000,
};

static __always_inline void log_interrupt(struct cpu_log *log, struct interrupt_entry done)
{
	__u64 number = log->counts[LOG_INTERRUPTS];
	struct interrupt_entry *entry = log_entry(&interrupt_log, LOG_INTERRUPTS, number);

	if (!entry)
		return;
	*entry = done;
	entry->kernel_tid = log->running_tid;
	if (!(done.flags & INTERRUPT_IS_OWN_WORK))
		log->last_foreign_end_ns = done.end_ns;
	log_publish(log, LOG_INTERRUPTS, number);
}

static __always_inline int hard_begin(__u32 source)
{
	struct cpu_log *log = this_cpu_log();

	if (log) {
		log->hard_source = source;
		log->hard_since_ns = bpf_ktime_get_ns();
	}
	return 0;
}

/* Each long run gets a sample, however soon after the last. */
static __always_inline void sample_stack(void *ctx, struct cpu_log *log, __u64 running_ns,
					 __u64 now_ns)
{
	bool is_long = running_ns >= LONG_RUN_STACK_NS;

	if (now_ns - log->stack_ns < HOLDER_STACK_PERIOD_NS &&
	    (!is_long || now_ns - log->stack_ns <= running_ns - LONG_RUN_STACK_NS))
		return;
	log->stack_ns = now_ns;
	send_current_stack(ctx, is_long ? STACK_OF_LONG_RUN : STACK_OF_HOLDER, now_ns, 0);
}

/* The timer also finds what a thread that never leaves its CPU would not show. */
static __always_inline __u16 sample_holder(void *ctx, struct cpu_log *log, __u64 now_ns)
{
	struct task_struct *current = bpf_get_current_task_btf();

	log->steal = task_cpu_steal_ns(current) >> STEAL_SHIFT;
	if (!log->counts[LOG_SWITCHES] && !log->running_tid) {
		log->running_tid = current->pid;
		log->first.steal = log->steal;
	}
	if (!accounts_config.for_findings || !current->pid)
		return 0;
	if (causes_config.with_block_stacks)
		sample_stack(ctx, log, task_running_ns(current), now_ns);
	return task_in_memory_stall(current) ? INTERRUPT_IN_RECLAIM : 0;
}

static __always_inline int hard_end(void *ctx, bool may_be_timer)
{
	struct cpu_log *log = this_cpu_log();
	struct interrupt_entry done = { 0 };

	if (!log || !log->hard_since_ns)
		return 0;
	done.end_ns = bpf_ktime_get_ns();
	done.ns = elapsed(log->hard_since_ns, done.end_ns);
	done.source = log->hard_source;
	log->hard_since_ns = 0;
	if (log->soft_is_writing)
		return 0;
	log->nested_ns += done.ns;
	if (may_be_timer && done.source == IRQ_TIMER)
		done.flags = sample_holder(ctx, log, done.end_ns);
	log_interrupt(log, done);
	return 0;
}

SEC("tp_btf/irq_handler_exit")
int BPF_PROG(on_device_end)
{
	return hard_end(ctx, true);
}

SEC("tp_btf/irq_handler_entry")
int BPF_PROG(on_device, int irq)
{
	return hard_begin((__u32)irq % IRQ_FIRST_SPECIAL);
}

/*
 * A timer that expires shows which interrupt is the timer's. That is a device's on arm64 and under
 * Xen, and under Hyper-V it has no tracepoint, so each expiry stands for it.
 */

SEC("tp_btf/hrtimer_expire_exit")
int BPF_PROG(on_hrtimer_end)
{
	const struct cpu_log *log = this_cpu_log();

	return log && unlikely(log->timer_lacks_hook) ? hard_end(ctx, true) : 0;
}

SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(on_hrtimer, struct hrtimer *timer)
{
	struct cpu_log *log = this_cpu_log();

	if (!log || READ_BITS(timer, is_soft))
		return 0;
	log->timer_lacks_hook = !log->hard_since_ns;
	log->hard_source = IRQ_TIMER;
	return log->hard_since_ns ? 0 : hard_begin(IRQ_TIMER);
}

/* x86 has tracepoints of its own for the interrupts that no device sends. */

SEC("tp_btf/local_timer_exit")
int BPF_PROG(on_timer_end)
{
	return hard_end(ctx, true);
}

SEC("tp_btf/local_timer_entry")
int BPF_PROG(on_timer)
{
	return hard_begin(IRQ_TIMER);
}

SEC("tp_btf/call_function_exit")
int BPF_PROG(on_calls_end)
{
	return hard_end(ctx, false);
}

SEC("tp_btf/call_function_entry")
int BPF_PROG(on_calls)
{
	return hard_begin(IRQ_FUNCTION_CALL);
}

SEC("tp_btf/call_function_single_exit")
int BPF_PROG(on_call_end)
{
	return hard_end(ctx, false);
}

SEC("tp_btf/call_function_single_entry")
int BPF_PROG(on_call)
{
	return hard_begin(IRQ_FUNCTION_CALL);
}

/* These two run with interrupts on. */

SEC("tp_btf/softirq_exit")
int BPF_PROG(on_softirq_end)
{
	struct cpu_log *log = this_cpu_log();
	struct interrupt_entry done;

	if (!log || !log->soft_since_ns)
		return 0;
	WRITE_ONCE(log->soft_is_writing, true);
	barrier();
	done.end_ns = bpf_ktime_get_ns();
	done.ns = elapsed(log->soft_since_ns, done.end_ns);
	done.nested_ns = log->nested_ns < done.ns ? log->nested_ns : done.ns;
	done.kernel_tid = 0;
	done.source = log->soft_source;
	done.flags = done.ns < LONGEST_OWN_SOFTIRQ_NS ? log->soft_flags : 0;
	log->soft_since_ns = 0;
	log_interrupt(log, done);
	barrier();
	WRITE_ONCE(log->soft_is_writing, false);
	return 0;
}

SEC("tp_btf/softirq_entry")
int BPF_PROG(on_softirq, unsigned int number)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct cpu_log *log = this_cpu_log();
	__u64 now_ns = bpf_ktime_get_ns();
	bool is_own;

	if (!log)
		return 0;
	log->soft_source = IRQ_FIRST_SOFT + number % 128;
	is_own = !(current->flags & PF_KTHREAD) &&
		 now_ns - log->last_foreign_end_ns > SOFTIRQ_FOLLOWS_NS;
	/* An interrupt that we did not see may have raised it. */
	if (unlikely(log->timer_lacks_hook) && is_own)
		is_own = task_syscall(current).number != NO_SYSCALL;
	log->soft_flags = is_own ? INTERRUPT_IS_OWN_WORK : 0;
	log->nested_ns = 0;
	log->soft_since_ns = now_ns;
	return 0;
}
