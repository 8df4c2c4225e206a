/* Where in a function's first instructions a uprobe is safe and cheap. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ENTRY_CODE_SIZE 1024 /* how much of a function is worth showing to entry_choose() */

struct entry {
	size_t skip;	  /* bytes from the start; what is skipped leaves the stack alone */
	bool is_emulated; /* the kernel need not single-step it, which costs a second trap */
};

/* For x86-64 code. False if there is no place that every call passes exactly once. */
bool entry_choose(const uint8_t *code, size_t size, struct entry *out);
