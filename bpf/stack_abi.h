/* A thread's stacks as BPF hands them over: kernel addresses, and raw material for unwinding. */
#pragma once

#include "types.h"

#define STACK_KERNEL_DEPTH 64
#define STACK_CHUNK 1024 /* the user stack is copied in aligned pieces of this size */

/* The start of the kernel's struct pt_regs, which is ABI: ptrace shows it. */
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define STACK_REGISTERS 33
#define STACK_SP 31
#define STACK_PC 32
#else
#define STACK_REGISTERS 21
#define STACK_SP 19
#define STACK_PC 16
#endif

struct stack_head {
	__u64 kernel[STACK_KERNEL_DEPTH]; /* innermost first */
	__u64 registers[STACK_REGISTERS]; /* of user mode */
	__u64 user_base; /* the address that the first byte of the copy came from */
	__u32 user_size; /* bytes copied; 0 for a kernel thread */
	__u32 kernel_depth;
};

_Static_assert(sizeof(struct stack_head) == 8UL * (STACK_KERNEL_DEPTH + STACK_REGISTERS + 2),
	       "no padding");
