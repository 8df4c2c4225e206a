/*
 * Which calls a request made. No payload says so. They are those that lie within the request, and
 * lead up to its reply one after another. Each call is given to one request.
 */
#pragma once

#include "explain/tracks.h"

enum {
	MOST_CALLS = 4096 /* of one request; the time of further ones goes by its threads' blocks */
};

/* `writer` writes to the request at `now_ns`, which is not in its written_ns yet. */
void claim_calls(const struct tracks *tracks, struct exchange *request, const struct track *writer,
		 uint64_t now_ns);
