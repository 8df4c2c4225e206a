/* Hangs a BPF program on an event. */
#pragma once

#include <sys/types.h>

#include "hist/language/event.h"

/*
 * `only` is the one process that matters, or 0: other processes are spared a uprobe's cost.
 * Returns a descriptor, which detaches when it is closed, or a negative errno.
 */
int attach_event(const struct event *event, int program_fd, uint64_t cookie, pid_t only,
		 struct error *err);
