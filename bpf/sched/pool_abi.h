/*
 * The row allocator: a bitmap, in words of 64 rows that each have a cache line. Every CPU goes
 * through the words in an order of its own, so even a fork storm has no line that all CPUs write.
 *
 * A row goes round three states. A CPU allocates it by setting its bit in `taken` with an atomic
 * OR, and owns it if the bit was clear. When its thread is done with all of its rows, it sets the
 * newest one's bit in `retired`; that OR is a full barrier, and pairs with the acquire load in
 * pool_next(), so user space then sees the rows' last values. User space reads and zeroes them, and
 * clears `retired` before `taken`, so the next owner finds neither old data nor an old bit. A CPU
 * that has found every word full does not look again until `generation` has moved on.
 */
#pragma once

#include "types.h"

enum {
	WORD_ROWS = 64
};

/* Bit B of word W is row W * WORD_ROWS + B + 1. The CPUs set bits, and user space clears them. */
struct pool_word {
	__u64 taken;
	__u64 retired; /* a thread's newest row: none of its rows will be written again */
} __attribute__((aligned(CACHE_LINE)));

/* One for each CPU. */
struct pool_cursor {
	__u32 generation; /* the pool's, when it began its round */
	__u32 passed;	  /* words that it has found full since */
	__s32 budget; /* set by user space: rows that it may take or retire before it notifies */
} __attribute__((aligned(CACHE_LINE)));

struct pool_control {
	__u32 generation; /* raised by user space when it has freed rows */
	__u32 doorbell_armed;
} __attribute__((aligned(CACHE_LINE)));
