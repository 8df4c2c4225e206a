/*
 * common_flags and common_preempt_count. The kernel fills them in only after BPF has run, so they
 * are worked out here as tracing_gen_ctx() does.
 */
#pragma once

#include "compat.bpf.h"
#include "hist_abi.h"

/* Set by user space before any bytecode needs it. */
struct preempt_count_layout hist_preempt_layout;

enum {
	PREEMPT_DEPTH_BITS = 0xff,
	BH_DISABLED_BITS = 0xfe00,
	LOWEST_PLAIN_HARDIRQ_BIT = 0x10000,
	MOST_SHOWN_DEPTH = 0xf,
};

struct task_struct___migration {
	unsigned short migration_disabled;
} __attribute__((preserve_access_index));

static __always_inline __u32 lowest_hardirq_bit(void)
{
	__u32 bits = hist_preempt_layout.interrupt_bits & ~SOFTIRQ_OFFSET;

	return bits & -bits;
}

/* Both architectures keep "needs no reschedule" in a bit above the count. */
static __always_inline __u32 read_preempt_count(struct task_struct *current, bool *needs_resched)
{
#ifdef __TARGET_ARCH_arm64
	__u64 count = current->thread_info.preempt_count;

	*needs_resched = !(count >> 32);
	return count;
#else
	/* The kernels that moved the hardirq bits up made the count 64 bits wide. */
	bool is_wide = lowest_hardirq_bit() != LOWEST_PLAIN_HARDIRQ_BIT;
	__u64 count = 0;

	if (has_group_scheduling()) {
		/* Read as a plain number, to which the verifier lets us add an unknown offset. */
		void *run_queue = BPF_CORE_READ(current, se.cfs_rq, rq);

		bpf_probe_read_kernel(&count, sizeof(count),
				      run_queue + hist_preempt_layout.offset);
	}
	*needs_resched = !(count >> (is_wide ? 63 : 31) & 1);
	return count & 0x7fffffff;
#endif
}

static __always_inline __u32 common_flags(void)
{
	struct task_struct *current = bpf_get_current_task_btf();
	__u32 hardirq_bits = 0xf * lowest_hardirq_bit();
	__u32 nmi_bits = hist_preempt_layout.interrupt_bits & ~hardirq_bits & ~SOFTIRQ_OFFSET;
	bool needs_resched;
	__u32 count = read_preempt_count(current, &needs_resched);

	if (bpf_core_field_exists(current->softirq_disable_cnt))
		count |= current->softirq_disable_cnt;
	return (count & hardirq_bits ? HIST_FLAG_HARDIRQ | HIST_FLAG_IRQS_OFF : 0) |
	       (count & nmi_bits ? HIST_FLAG_NMI | HIST_FLAG_IRQS_OFF : 0) |
	       (count & SOFTIRQ_OFFSET ? HIST_FLAG_SOFTIRQ : 0) |
	       (count & BH_DISABLED_BITS ? HIST_FLAG_BH_OFF : 0) |
	       (needs_resched ? HIST_FLAG_NEED_RESCHED | HIST_FLAG_PREEMPT_RESCHED : 0);
}

static __always_inline __u32 common_preempt_count(void)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct task_struct___migration *migration = (void *)current;
	bool needs_resched;
	__u32 depth = read_preempt_count(current, &needs_resched) & PREEMPT_DEPTH_BITS;
	__u32 pinned = 0;

	if (bpf_core_field_exists(migration->migration_disabled))
		pinned = migration->migration_disabled;
	/* One level is the tracepoint's own, on a kernel that counts them. */
	if (depth)
		depth--;
	/* And bpf_prog_run_array() disables migration around us. */
	if (pinned)
		pinned--;
	return (depth < MOST_SHOWN_DEPTH ? depth : MOST_SHOWN_DEPTH) |
	       (pinned < MOST_SHOWN_DEPTH ? pinned : MOST_SHOWN_DEPTH) << 4;
}
