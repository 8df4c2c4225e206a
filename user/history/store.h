/* Adds lines and traces to a history's directory, and keeps it within its size. It may block. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HISTORY_MIN_SIZE (UINT64_C(64) << 10)

struct store;

/* `dir_fd` stays the caller's. NULL without memory. */
struct store *store_new(int dir_fd, uint64_t max_size);
void store_free(struct store *store); /* accepts NULL */

/*
 * These return 0 or a negative errno, and keep all of their bytes or none. -EMSGSIZE: the bytes
 * would take more than a quarter of the history.
 */
int store_add_lines(struct store *store, const char *text, size_t size, uint64_t realtime_ns);
int store_add_trace(struct store *store, const char *bytes, size_t size, uint64_t realtime_ns);
