/*
 * Threads that spin on condition variables. The C library does not know a spinner, so it claims a
 * slot in a wait bucket, found by the variable's address, and a signal looks there first.
 *
 * A slot is one word. Its owner claims it (FREE to the address) while it still holds the program's
 * mutex, so any signal that follows a change of the predicate sees it. A signal takes it with one
 * compare-and-swap (the address to SIGNALLED), which the spinner's acquiring load pairs with. Only
 * the owner frees it.
 *
 * A spinner that gives up must become the C library's waiter with no gap that a signal could fall
 * into. The program's mutex cannot close the gap, as a signal may be sent without it. So the owner
 * takes the slot's own lock, marks the slot MOVING, and waits in the C library with that lock,
 * which the library releases once it knows the waiter. A signal that finds its variable MOVING
 * takes the lock and drops it, marks the slot PARKED for later signals, and goes on to the C
 * library.
 *
 * A signal thus blocks only on a waiter of the same variable, as it may in glibc. That matters to a
 * garbage collector, which suspends threads anywhere and then signals its own. So that the lock
 * cannot pass to another variable's waiter meanwhile, the signal pins the slot and then looks at
 * the word again, and a claim looks at the pins after it has stored the word. Both are sequentially
 * consistent, so one sees the other.
 */
#pragma once

#include <pthread.h>

#include "client/link.h"

struct slot_lock;

struct spinner {
	_Atomic uintptr_t *slot;
	struct slot_lock *lock;
	uintptr_t key;
};

/* False if the bucket is full, or spinning has been retired. */
INTERNAL bool shim_spinner_claim(struct spinner *spinner, const void *cond);

/* Frees a slot that never began to move. True if a signal came first, which is then consumed. */
INTERNAL bool shim_spinner_leave(const struct spinner *spinner);

/*
 * Returns the locked mutex to wait with in the C library; shim_spinner_end_move() follows that
 * wait. Returns NULL if a signal came first, and has then freed the slot.
 */
INTERNAL pthread_mutex_t *shim_spinner_begin_move(const struct spinner *spinner);
INTERNAL void shim_spinner_end_move(const struct spinner *spinner);

/* Signals one spinner or all. True if that is the end of it, and the C library has no part. */
INTERNAL bool shim_spinners_signal(const void *cond, bool all);

/*
 * On return every waiter is the C library's, and will be from now on. One that was spinning wakes
 * spuriously.
 */
INTERNAL void shim_spinners_retire(void);

/* After fork(), when the threads in the slots are gone. */
INTERNAL void shim_spinners_reset(void);

static inline bool spinner_signalled(const struct spinner *spinner)
{
	return atomic_load_explicit(spinner->slot, memory_order_acquire) != spinner->key;
}

/* Nobody else writes a signalled slot. */
static inline void spinner_free_signalled(const struct spinner *spinner)
{
	atomic_store_explicit(spinner->slot, 0, memory_order_release);
}
