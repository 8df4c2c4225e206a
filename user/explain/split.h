/*
 * Splits a request's latency into parts. It walks back from the reply: through the thread that
 * wrote it, to whoever gave that thread the work, across the request's calls, and so on to the
 * arrival.
 *
 * What cannot be known: which request a thread is working on. It is taken to be the one that the
 * thread last read, or else the one that it next answers. And where a request waits inside the
 * program, with no thread of its own, the time is `internal`.
 */
#pragma once

#include "explain/holders.h"

/*
 * Fills the empty `slices`, which then add up to the request's latency. What `past->steps` do not
 * reach is unknown. Check `past->has_failed` afterwards.
 */
void split_request(struct past *past, const struct exchange *request, struct slices *slices);
