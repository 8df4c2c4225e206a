/* Turns the stacks that bpf/stack.bpf.h takes into named frames. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "stack_abi.h"
#include "symbols/kernel.h"
#include "symbols/unwind.h"
#include "symbols/user.h"

/* The strings are raw bytes, and last until the next user_symbols_update(). */
struct named_frame {
	const char *
		module; /* "libc.so.6", "kernel", "ext4", "[jit]"; NULL if no file holds the code */
	const char *function; /* mangled; NULL if it has no name */
	uint64_t offset;      /* in the function; else the address in the module; else in memory */
	bool is_kernel;
	bool is_jit;
};

struct named_stack {
	size_t depth;
	bool is_cut;						      /* outer frames are missing */
	struct named_frame frames[STACK_KERNEL_DEPTH + UNWIND_DEPTH]; /* innermost first */
};

struct stack_source {
	const struct stack_head *head;
	const uint8_t *copy; /* head->user_size bytes; with NULL, only the kernel's frames */
	uint32_t pid;
	uint64_t time_ns;
	bool at_entry; /* the user thread stood at the first instruction of a function */
};

/* The kernel's frames, then the thread's own. `kernel` may be NULL if there are none. */
void stacks_name(const struct kernel_symbols *kernel, struct user_symbols *user,
		 const struct stack_source *source, struct named_stack *out);

/* A return address belongs to the function of the call before it, which may have ended there. */
struct named_frame stacks_name_kernel(const struct kernel_symbols *kernel, uint64_t address,
				      bool is_return);
struct named_frame stacks_name_user(struct user_symbols *user, uint32_t pid, uint64_t time_ns,
				    uint64_t address, bool is_return);
