/* What the shim's semaphores and condition variables share. */
#pragma once

#include "client/spin.h"

#if defined(__x86_64__)
#define FIRST_VERSION "GLIBC_2.2.5"
#define COND_VERSION "GLIBC_2.3.2"
#define HAS_OLD_COND 1
#elif defined(__aarch64__)
#define FIRST_VERSION "GLIBC_2.17"
#define COND_VERSION "GLIBC_2.17"
#else
#error "the shim needs to know this architecture's symbol versions"
#endif

/* Exports a function as "name@VERSION", or "name@@VERSION" for the default. */
#define EXPORT_AS(function, symbol) __asm__(".symver " #function ", " symbol)
#define EXPORTED __attribute__((visibility("default")))

/*
 * Where the C library keeps an attribute in an opaque object. It is found by comparing objects made
 * with and without the attribute, because the layouts change between releases.
 */
struct attribute_bit {
	size_t offset;
	unsigned char mask; /* 0: not found */
};

INTERNAL struct attribute_bit shim_find_bit(const void *without, const void *with, size_t size);

static inline bool shim_bit_set(const void *object, struct attribute_bit bit)
{
	return __atomic_load_n((const unsigned char *)object + bit.offset, __ATOMIC_RELAXED) &
	       bit.mask;
}

/* The C library's own function. There is no way on without it, so a missing one aborts. */
INTERNAL void *shim_next(const char *name, const char *version);

/* The C library answers a bad clock or time with its own error. */
static inline bool shim_deadline_ok(clockid_t clock, const struct timespec *deadline)
{
	return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
	       deadline->tv_nsec >= 0 && deadline->tv_nsec < 1000000000;
}
