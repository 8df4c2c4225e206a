/*
 * The pool of rows. They lie on shelves of 64, and each CPU goes through the shelves in an order of
 * its own, so that even a fork storm has no cache line that all CPUs write.
 */
#pragma once

#include "types.h"

enum {
	SHELF_ROWS = 64
};

/* Bit B of shelf S is row S * SHELF_ROWS + B + 1. The CPUs set bits, and the loader clears them. */
struct shelf {
	__u64 taken;
	__u64 retired; /* a thread's newest row: none of its rows will be written again */
} __attribute__((aligned(CACHE_LINE)));

/* One for each CPU. */
struct pool_visitor {
	__u32 restocks;	 /* the pool's count when it began its round */
	__u32 passed;	 /* shelves that it has found full since */
	__s32 allowance; /* set by the loader: rows that it may take or retire before it rings */
} __attribute__((aligned(CACHE_LINE)));

struct pool_control {
	__u32 restocks; /* raised by the loader when it has put rows back */
	__u32 doorbell_armed;
} __attribute__((aligned(CACHE_LINE)));
