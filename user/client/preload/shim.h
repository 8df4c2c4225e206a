/* What the shim's wrappers share. */
#pragma once

#include <errno.h>

#include "client/preload/libc.h"
#include "client/spin.h"

/* Exports a function as "name@VERSION", or "name@@VERSION" for the default. */
#define EXPORT_AS(function, symbol) __asm__(".symver " #function ", " symbol)
#define EXPORTED __attribute__((visibility("default")))

/* Exports a function under a name that glibc has in one version, and which any version matches. */
#define EXPORTED_AS(name) __asm__(name) EXPORTED

/*
 * For the frames between a program and a system call. A kernel that guards against speculation
 * leaves the return stack empty, so each of them would cost a mispredicted return.
 */
#define ALWAYS_INLINE inline __attribute__((always_inline))

#define SHIM_NS_PER_S INT64_C(1000000000)

/*
 * Where the C library keeps an attribute in an opaque object. It is found by comparing objects made
 * with and without the attribute, because the layouts change between releases.
 */
struct attribute_bit {
	size_t offset;
	unsigned char mask; /* 0: not found */
};

struct shim {
	/* While this is false, every wait goes straight to the C library. */
	_Atomic bool active;
	struct attribute_bit sem_shared;
	struct attribute_bit cond_shared;
	struct attribute_bit cond_monotonic;
};

extern INTERNAL struct shim shim_state;

static inline bool shim_is_active(void)
{
	return atomic_load_explicit(&shim_state.active, memory_order_acquire);
}

static inline bool shim_bit_set(const void *object, struct attribute_bit bit)
{
	return __atomic_load_n((const unsigned char *)object + bit.offset, __ATOMIC_RELAXED) &
	       bit.mask;
}

static inline int shim_fail(int error)
{
	errno = error;
	return -1;
}

/* The C library answers a bad clock or time with its own error. */
static inline bool shim_deadline_ok(clockid_t clock, const struct timespec *deadline)
{
	return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
	       deadline->tv_nsec >= 0 && deadline->tv_nsec < SHIM_NS_PER_S;
}

/* Whether a call with this relative timeout, or with none, may sleep. */
static inline bool shim_timeout_blocks(const struct timespec *timeout)
{
	return !timeout || (shim_deadline_ok(CLOCK_MONOTONIC, timeout) && timeout->tv_sec >= 0 &&
			    (timeout->tv_sec || timeout->tv_nsec));
}

/* Keeps the spin within a relative timeout. */
static inline void shim_limit_budget(struct wait *wait, const struct timespec *timeout)
{
	if (timeout && !timeout->tv_sec && timeout->tv_nsec < wait->budget_ns)
		wait->budget_ns = (uint32_t)timeout->tv_nsec;
}

/* What a lost spin has left of a relative timeout. */
INTERNAL struct timespec shim_time_left(const struct wait *wait, struct timespec timeout);
