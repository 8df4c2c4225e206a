/*
 * When an exchange began whose start was not seen, on a Unix socket, which has no stamp. What the
 * threads did is known also while the sockets are not watched. Each function returns a time by
 * which it had begun, or 0.
 */
#pragma once

#include "explain/connections.h"

/* By the scans. `thread` serves the connection, and may be NULL. */
uint64_t suspected_since(const struct tracks *tracks, const struct connection *connection,
			 const struct track *thread, uint64_t now_ns);

/* For a reply that is the first event since the sockets are watched again. */
uint64_t in_hand_since(const struct tracks *tracks, const struct connection *connection,
		       const struct track *writer, uint64_t now_ns);

/* The same reply, on any socket: if its thread has not been idle since the request came, that had
 * queued. Returns until when, or 0. */
uint64_t queued_until(const struct tracks *tracks, const struct track *writer,
		      struct time_span request);

/* For an answer that is the first such event. */
uint64_t awaited_since(const struct tracks *tracks, const struct connection *connection,
		       uint64_t now_ns);
