/* Walks a copy of a stack by the call frame information that libdw decodes. Pure. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "stack_abi.h"

#define UNWIND_DEPTH 256

struct unwind_input {
	const struct stack_head *head;
	const uint8_t *copy; /* head->user_size bytes */
	bool at_entry; /* stopped at a function's first instruction: its caller needs no rules */
	/* The rules for the code at an address, which we free; or NULL to try the frame pointer. */
	Dwarf_Frame *(*rules_at)(uint64_t address, void *context);
	void *context;
};

struct unwound {
	size_t depth;
	bool is_whole; /* it ends at the thread's first function */
	struct unwound_frame {
		uint64_t address;
		bool is_return; /* then the call is the instruction before it */
	} frames[UNWIND_DEPTH]; /* innermost first */
};

void unwind(const struct unwind_input *input, struct unwound *out);
