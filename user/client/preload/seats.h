/*
 * Where threads spin on condition variables. The C library does not know a spinner, so it takes a
 * seat in a table, under the variable's address, and a signal looks there first.
 */
#pragma once

#include <pthread.h>

#include "client/link.h"

#define SEATS_PER_BENCH 7

struct bench {
	_Alignas(64) _Atomic uintptr_t seats[SEATS_PER_BENCH];
	_Atomic uint32_t movers; /* threads that left a seat for the C library's wait */

	/*
	 * A mover holds this from before it leaves its seat until the C library has it as a waiter.
	 * The program's own mutex cannot do that: a signal may be sent without it.
	 */
	_Alignas(64) pthread_mutex_t door;
};

struct seat {
	struct bench *bench;
	_Atomic uintptr_t *word;
	uintptr_t key;
};

/* False if the bench is full. */
INTERNAL bool shim_seat_take(struct seat *seat, const void *cond);

/* Gives the seat up. True if a signal came first: the caller has then consumed it. */
INTERNAL bool shim_seat_leave(const struct seat *seat);

/* Signals one spinner or all. True if that is the end of it, and the C library has no part. */
INTERNAL bool shim_seats_signal(const void *cond, bool all);

INTERNAL void shim_seats_reset(void);

static inline bool seat_signalled(const struct seat *seat)
{
	return atomic_load_explicit(seat->word, memory_order_acquire) != seat->key;
}
