/* Finds a group's dispatcher from who wakes whom. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct dispatcher_candidate {
	uint32_t tid;
	uint32_t pid;
	uint64_t wakeups; /* that it gave to others of the group */
};

/*
 * The thread that wakes the others most. A near tie goes to a main thread, and then to the oldest.
 * Returns 0 if there are too few wakeups to tell.
 */
uint32_t elect_dispatcher(const struct dispatcher_candidate *candidates, size_t count,
			  uint32_t incumbent);
