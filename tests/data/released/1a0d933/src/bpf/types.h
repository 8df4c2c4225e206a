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

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* From the optimiser, which would turn arithmetic into a branch, or drop a check of bounds. */
#define HIDE_VALUE(value) __asm__("" : "+r"(value))
