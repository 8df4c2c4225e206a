/*
 * Finds requests and calls in the events of sockets, from the turns that bytes take.
 *
 * Bytes alone do not say that an answer is owed. So a connection keeps count of what does not fit
 * requests and replies, and becomes a stream when that is much. Of a stream, only the time that its
 * bytes lie unread is measured.
 */
#pragma once

#include "explain/sampling.h"
#include "explain/tracks.h"

enum {
	MAX_CONNECTIONS = 128 * 1024
};

struct connection {
	uint64_t socket;
	struct exchange *exchange; /* that is under way, or may yet be extended; or NULL */
	uint32_t tag;
	uint8_t protocol;
	bool is_accepted;
	bool is_closed;
	bool has_sent;
	bool has_had_turns;
	bool is_listed;		 /* as answered */
	bool is_back_to_back;	 /* its last request came straight after a reply */
	uint8_t quick_exchanges; /* too quick for heartbeats; it stops once that is proof */

	uint32_t exchanges;
	uint32_t doubts;   /* turns that no request or call would take */
	uint32_t thread;   /* the kernel's tid of the last to read a request, or to make a call */
	uint32_t restarts; /* bytes that got no answer, and may have been acknowledgements */

	uint16_t sent; /* as in its last packet */
	uint16_t retransmits;
	uint16_t turns;	  /* later parts of the answer, after its thread had done something else */
	uint8_t held_for; /* enum hold_reason */
	uint64_t held_ns; /* since when written data has been waiting to leave; or 0 */
	uint64_t sent_ns;
	uint64_t first_end_ns; /* of the exchange, before the first of those turns */
	uint64_t unread_ns;    /* since when bytes have lain unread; or 0 */
	uint64_t last_ns;      /* of any event */
	uint64_t left_open_ns; /* the start of an exchange that was open as a gap began; or 0 */
	uint64_t suspected_ns; /* since when scans have shown it waiting, with no event; or 0 */
	uint64_t scanned_ns;   /* the last of those scans */
	uint64_t counted_in;   /* the start of the last interval in which it counted as a stream */
};

/* How sure it is that an exchange in which no thread did anything was a request at all. */
enum trust {
	TRUST_NONE,
	TRUST_NOT_YET,
	TRUST_FULL,
};

enum trust connection_trust(const struct connection *connection);
bool is_stream(const struct connection *connection);

/* Whether it may have had nothing but a handshake and heartbeats. */
bool may_only_beat(const struct connection *connection);

/* Each returns 0 or -ENOMEM. */
struct connection_sink {
	int (*on_exchange)(const struct connection *connection, struct exchange *exchange,
			   void *context);
	/* The bytes of a stream are read. `unread` ends there. */
	int (*on_stream)(struct connection *connection, const struct exchange *unread,
			 void *context);
	void *context;
};

struct connections {
	struct hash_map map;
	VECTOR(struct connection *) answered; /* may have an exchange that only lacks silence */
	struct tracks *tracks;
	struct connection_sink sink;
	uint64_t tick_ns;
	bool lacks_unix;	/* so late replies would be all that was seen of a Unix service */
	uint64_t seen_since_ns; /* events before this were not seen */
	struct sampling sampling;
	uint64_t refused; /* events of connections past MAX_CONNECTIONS */
};

struct connections connections_empty(struct tracks *tracks, struct connection_sink sink,
				     uint64_t tick_ns);
void connections_release(struct connections *connections);

/* The one at that address, if it is the same connection. Else NULL. */
struct connection *connections_find(const struct connections *connections, uint64_t socket,
				    uint32_t tag, bool is_accepted);

/* A new one in place of any other. `*out` is NULL past the limit. All return 0 or -ENOMEM. */
int connections_add(struct connections *connections, const struct socket_event *event,
		    struct connection **out);

/* Events come in the order of time, after the absences up to then. */
int connections_take(struct connections *connections, const struct socket_event *event);

/* Ends the exchanges that had been answered by `answered_ns`. */
int connections_finish(struct connections *connections, uint64_t answered_ns);

/* Events between these two are lost, or not looked at. */
int connections_pause(struct connections *connections, uint64_t now_ns);
void connections_resume(struct connections *connections, uint64_t now_ns);

/* Forgets those that have been closed, or quiet for long. */
void connections_trim(struct connections *connections, uint64_t now_ns);
