/* Fixed-width types for the headers that the BPF programs and the loader share. */
#pragma once

#ifdef __bpf__
#include "vmlinux.h"
#else
#include <linux/types.h>
#include <stdbool.h>
#endif

enum {
	COMM_SIZE = 16,
	CACHE_LINE = 64,
};

/* Hides a value from the optimiser, which would turn the arithmetic that made it into a branch. */
#define KEEP_BRANCHLESS(value) __asm__("" : "+r"(value))
