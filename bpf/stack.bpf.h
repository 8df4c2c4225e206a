/*
 * Takes the current thread's stacks. Programs built without frame pointers cannot be unwound in
 * the kernel, so this copies registers and stack for symbols/stacks.h to unwind.
 * Include it after vmlinux.h. It works in any tracing program, also with interrupts off.
 */
#pragma once

#include <bpf/bpf_helpers.h>

#include "stack_abi.h"

static __always_inline void stack_take_kernel(void *ctx, struct stack_head *head)
{
	long size = bpf_get_stack(ctx, head->kernel, sizeof(head->kernel), 0);

	head->kernel_depth = size > 0 ? size / sizeof(__u64) : 0;
}

/*
 * `copy` lies in a map value or a ring buffer record. `capacity` is a constant multiple of
 * STACK_CHUNK: 16 KiB holds most stacks whole, and a deeper one loses its outermost frames.
 */
static __always_inline void stack_take_user(struct stack_head *head, __u8 *copy,
					    const __u32 capacity)
{
	bpf_probe_read_kernel(head->registers, sizeof(head->registers),
			      (void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
	head->user_base = head->registers[STACK_SP] & ~(__u64)(STACK_CHUNK - 1);
	head->user_size = 0;
	if (!head->user_base)
		return;

	/*
	 * A page that cannot be read is not always the stack's end: a large buffer that was never
	 * touched has no pages either. It reads as zeros. The loop has no branch inside because
	 * clang would then enter it by a jump, which 6.1's verifier refuses as a "back-edge".
	 */
	__u32 size = 0;

	for (__u32 at = 0; at < capacity; at += STACK_CHUNK) {
		long failed = bpf_probe_read_user(copy + at, STACK_CHUNK,
						  (void *)(head->user_base + at)) >>
			      63;

		HIDE_VALUE(failed);
		size = (size & failed) | ((at + STACK_CHUNK) & ~failed);
	}
	head->user_size = size;
}
