/* A request on a socket that was accepted, or a call on one that was connected. */
#pragma once

#include "explain/parts.h"

enum {
	HOLDS_KEPT = 3
};

/* Threads are named by the kernel's tids. Times that have not come yet are 0. */
struct exchange {
	uint32_t references;
	uint32_t tag; /* as in its socket's events */
	struct peer peer;
	uint32_t reader;   /* of the request; or of the call's answer */
	uint32_t writer;   /* of the reply; or of the call */
	uint32_t answerer; /* of a call, if it is on this machine */
	bool is_call;
	bool is_claimed; /* a call, by a request */
	bool is_on_stream;
	bool is_of_many;     /* a call, of a request that made a series of them */
	bool is_in_a_series; /* a call, at which its request's series is mixed up with another's */
	bool is_guessed;     /* its start was not seen, and only a stamp or a block shows it */
	bool is_news;	     /* its reply may be a heartbeat, or was set off by another program */
	bool has_turns;	     /* its thread was at other things between the parts of the reply */
	bool is_left;	     /* its connection has ended it, or given it up */
	bool is_late;	     /* its reply was, so it is known whether its writer was silent */
	bool is_unwatched;   /* only its late reply was seen */
	bool is_doubted;     /* and its connection has had turns that no request takes */
	uint8_t first_step;  /* enum socket_step, of the event that first showed it */
	uint8_t hold_count;
	uint16_t call_count; /* that a request has claimed */
	uint32_t weight;     /* how many it stands for */

	uint64_t seen_since_ns;	  /* sockets have been watched without a break from then */
	uint64_t silent_since_ns; /* its writer had sent nothing from then, until the reply; or 0 */
	uint64_t start_ns;
	uint64_t read_ns;    /* a request's first read; the last read of a call's answer */
	uint64_t written_ns; /* the last write that the program, and not TCP, was the limit of */
	uint64_t end_ns;     /* so far */

	struct hold {
		struct time_span span;
		enum hold_reason reason;
	} holds[HOLDS_KEPT];

	/*
	 * Each is a reference, or NULL. They make no cycle, as a request's calls began after it
	 * did, and a call's request no sooner than the call. find_backend() has the one exception.
	 */
	struct exchange *earlier_call; /* a request's last call; a call's predecessor */
	struct exchange *first_call;   /* that its reader made straight after reading a request */
	struct exchange *served;       /* a call, as the request of a backend on this machine */

	struct exchange *next_unused; /* only within exchange_drop() */
};

/* It has one reference. NULL without memory. */
struct exchange *exchange_new(const struct socket_event *event, uint64_t start_ns);

/* Both accept NULL. */
struct exchange *exchange_keep(struct exchange *exchange);
void exchange_drop(struct exchange *exchange);

/* Holds come in the order of time. When there are too many, the last one grows. */
void exchange_hold(struct exchange *exchange, struct time_span span, enum hold_reason reason);

static inline struct time_span exchange_span(const struct exchange *exchange)
{
	return (struct time_span){ exchange->start_ns, MAX(exchange->start_ns, exchange->end_ns) };
}
