/* The events of the running kernel, and functions that can be probed. */
#pragma once

#include "hist/language/event.h"

/*
 * Opens "SUBSYSTEM/NAME", "SUBSYSTEM:NAME", "k[ret]probe:FUNCTION" or
 * "u[ret]probe:LIBRARY:FUNCTION". It attaches nothing. Fits struct event_source.
 */
int catalog_open(void *unused, const char *name, struct event **out, struct error *err);

bool catalog_is_probe(const char *name);

/* Calls `visit` with each "SUBSYSTEM/NAME" in tracefs, in order, until it returns nonzero. */
int catalog_each(int (*visit)(void *context, const char *name), void *context, struct error *err);
