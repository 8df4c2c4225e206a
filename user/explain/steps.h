/* What one event does to its connection. Each function that gives an int returns 0 or -ENOMEM. */
#pragma once

#include "explain/connections.h"

/* One event, with what it belongs to. */
struct step {
	struct connections *all;
	struct connection *connection;
	const struct socket_event *event;
	struct track *thread; /* NULL in an interrupt */
	uint64_t now_ns;
	bool is_first; /* that was seen of the connection since events were last missed */
};

/* On either side: steps.c */

void forget_exchange(struct connection *connection);

/* `is_confirmed`: the peer has moved on, and so had been waiting for all of the answer. */
int finish_exchange(struct connections *all, struct connection *connection, bool is_confirmed);

/* Ends the last exchange. Returns the new one, or NULL without memory. */
struct exchange *step_begin(const struct step *step, uint64_t start_ns);

int step_mark(const struct step *step, enum mark_type type);

/* A part of the answer. Pushes that go on and on end the exchange, which is then NULL. */
int step_extend(const struct step *step, bool is_new_turn);

/* When a request came or a call left, by the socket's stamp; now, for a Unix socket. */
uint64_t stamped_ns(const struct step *step);

bool has_stamp(const struct socket_event *event);
bool is_retransmission(const struct step *step);

/* Whether the program has just written this, as against TCP having held it. */
bool is_written_now(const struct step *step);

void note_hold(const struct step *step);
void note_sent(const struct step *step);

/* On the side that accepted: request_steps.c */

int request_arrived(const struct step *step);
int request_read(const struct step *step);
int reply_sent(const struct step *step);

/* Such a reply is seen in pauses too, so its request stands only for itself. */
int late_reply_sent(const struct step *step);

/* On the side that connected: call_steps.c */

int call_sent(const struct step *step);
int answer_read(const struct step *step);
int answer_arrived(const struct step *step);

/* A caller that closes has waited as long as it would, and a request may have waited with it. */
int call_closed(const struct step *step);
