/*
 * When a request or call began whose start fell into a gap in the sockets' events. Scans and
 * threads' tracks go on through a gap, and TCP has stamps. Each function errs towards a shorter
 * exchange, and returns 0 if there is no evidence of one: what comes first after a gap may be a
 * push.
 */
#pragma once

#include "explain/connections.h"

/* A Unix socket's request, by the scans. `thread` serves the connection, and may be NULL. */
uint64_t suspected_since(const struct tracks *tracks, const struct connection *connection,
			 const struct track *thread, uint64_t now_ns);

/* The same, also by the thread that has just written. */
uint64_t in_hand_since(const struct tracks *tracks, const struct connection *connection,
		       const struct track *writer, uint64_t now_ns);

/* If `writer` has not been idle since the request came, that had queued. Returns until when. */
uint64_t queued_until(uint64_t looked_ns, const struct track *writer, struct time_span request);

/* Whether a Unix client, which `writer` has just woken, had slept for the answer to a request. */
bool was_awaited(bool has_asked, const struct track *writer, struct time_span slept);

/* Of a call whose answer has arrived, on a Unix socket. */
uint64_t awaited_since(const struct tracks *tracks, const struct connection *connection,
		       uint64_t now_ns);

/* The same for TCP, whose socket last sent at the start of `stamped`. */
uint64_t called_at(const struct connection *connection, struct time_span stamped);
