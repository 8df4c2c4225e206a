/* The fields of probes on functions. BPF gets a probe's registers, not a record. Pure. */
#pragma once

#include "cmd/hist/language/event.h"

/* A probe with the fields arg1 to arg6, or ret. `library` is NULL for the kernel. */
struct event *event_from_function(const char *library, const char *function, bool on_return);

/*
 * Makes an event that was read from its format file into a probe, if `definitions`, the text of
 * kprobe_events or uprobe_events, has a line for it. Returns whether it has.
 */
bool event_apply_probe(struct event *event, const char *definitions, bool in_user_space);
