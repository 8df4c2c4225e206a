/* What user space finds out about the kernel's preempt count, for compat.bpf.h. */
#pragma once

#include "types.h"

/* How to tell an interrupt from the thread that it interrupted. */
struct preempt_count_layout {
	__s32 offset;	      /* on x86, from the CPU's run queue; 0 if unknown */
	__u32 interrupt_bits; /* set while serving a softirq, a hardirq or an NMI */
};
