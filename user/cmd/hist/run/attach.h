/* Attaches a BPF program to an event. */
#pragma once

#include "cmd/hist/language/event.h"
#include "probe/uprobes.h"

/*
 * For an event of tracefs, or a kprobe. Returns a descriptor, which detaches when it is closed, or
 * a negative errno.
 */
int attach_event(const struct event *event, int program_fd, uint64_t cookie, struct error *err);

/* For an EVENT_UPROBE. uprobes_detach() undoes it. */
int attach_function(const struct event *event, struct uprobes *uprobes,
		    const struct bpf_program *program, uint64_t cookie, struct error *err);
