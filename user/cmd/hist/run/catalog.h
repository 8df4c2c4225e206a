/* The events of the running kernel, and functions that can be probed. */
#pragma once

#include "cmd/hist/language/event.h"
#include "probe/function.h"
#include "probe/selection.h"

/* It must outlive the events that it has opened. Start with all zeros but `selection`. */
struct catalog {
	const struct selection *selection; /* whose libraries are meant; may be NULL */
	VECTOR(struct definitions *) functions;
};

/*
 * Opens "SUBSYSTEM/NAME", "SUBSYSTEM:NAME", "k[ret]probe:FUNCTION" or
 * "u[ret]probe:LIBRARY:FUNCTION". It attaches nothing. Fits struct event_source.
 */
int catalog_open(void *catalog, const char *name, struct event **out, struct error *err);
void catalog_release(struct catalog *catalog);

bool catalog_is_probe(const char *name);

/* Calls `visit` with each "SUBSYSTEM/NAME" in tracefs, in order, until it returns nonzero. */
int catalog_each(int (*visit)(void *context, const char *name), void *context, struct error *err);
