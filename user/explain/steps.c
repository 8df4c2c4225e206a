#include "explain/steps.h"

#include <errno.h>

#include "explain/thresholds.h"

/* Beginning and ending. */

void forget_exchange(struct connection *connection)
{
	if (connection->exchange)
		connection->exchange->is_left = true;
	exchange_drop(connection->exchange);
	connection->exchange = NULL;
	connection->turns = 0;
}

/* What came after the first answer was pushed, as to a subscriber. */
static void cut_to_first_answer(struct connection *connection)
{
	struct exchange *exchange = connection->exchange;

	exchange->end_ns = connection->first_end_ns;
	exchange->written_ns = MIN(exchange->written_ns, exchange->end_ns);
	exchange->read_ns = MIN(exchange->read_ns, exchange->end_ns);
}

int finish_exchange(struct connections *all, struct connection *connection, bool is_confirmed)
{
	struct exchange *exchange = connection->exchange;
	int result = 0;

	if (exchange && exchange->end_ns) {
		if (connection->turns && !is_confirmed &&
		    (connection->turns > FEW_TURNS || connection->exchanges < PROVING_EXCHANGES))
			cut_to_first_answer(connection);
		/* What would cast doubt on a connection is not seen in a pause. */
		connection->exchanges += !exchange->is_unwatched;
		connection->quick_exchanges +=
			may_only_beat(connection) &&
			span_length(exchange_span(exchange)) < LEAST_HEARTBEAT_NS;
		exchange->has_turns = connection->turns;
		connection->has_had_turns |= exchange->has_turns;
		exchange->is_on_stream = is_stream(connection);
		if (!exchange->is_on_stream)
			result = all->sink.on_exchange(connection, exchange, all->sink.context);
	}
	forget_exchange(connection);
	return result;
}

struct exchange *step_begin(const struct step *step, uint64_t start_ns)
{
	struct connection *connection = step->connection;

	if (finish_exchange(step->all, connection, true))
		return NULL;
	connection->exchange = exchange_new(step->event, start_ns);
	if (!connection->exchange)
		return NULL;
	connection->exchange->is_on_stream = is_stream(connection);
	connection->exchange->seen_since_ns = step->all->seen_since_ns;
	return connection->exchange;
}

int step_mark(const struct step *step, enum mark_type type)
{
	struct exchange *exchange = step->connection->exchange;
	struct marks *marks = step->thread ? &step->thread->marks : NULL;
	struct mark *last = marks && marks->count ? &marks->items[marks->count - 1] : NULL;

	if (!marks)
		return 0;
	if (last && last->exchange == exchange && last->type == type) {
		if (type == MARK_REPLY || type == MARK_ANSWER)
			last->time_ns = MAX(last->time_ns, step->now_ns);
		return 0;
	}
	return tracks_add_mark(step->all->tracks, marks,
			       (struct mark){ step->now_ns, exchange, type });
}

int step_extend(const struct step *step, bool is_new_turn)
{
	struct connection *connection = step->connection;
	struct exchange *exchange = connection->exchange;

	if (!connection->is_listed && !vector_push(&step->all->answered, connection))
		return -ENOMEM;
	connection->is_listed = true;
	if (!exchange->end_ns)
		exchange->weight = sampling_weigh(&step->all->sampling, step->now_ns);
	if (!connection->turns)
		connection->first_end_ns = exchange->end_ns;
	if (is_new_turn && exchange->end_ns && connection->turns < UINT16_MAX)
		connection->turns++;
	exchange->end_ns = step->now_ns;
	if (connection->turns <= FEW_TURNS || step->now_ns < connection->first_end_ns + SILENCE_NS)
		return 0;
	connection->doubts += connection->turns;
	return finish_exchange(step->all, connection, false);
}

uint64_t stamped_ns(const struct step *step)
{
	return span_ending_at(step->now_ns, step->event->ticks * step->all->tick_ns).start_ns;
}

bool has_stamp(const struct socket_event *event)
{
	return event->ticks > 1 && event->ticks < UINT16_MAX;
}

/* Sending, on either side. */

static enum hold_reason hold_reason_of(const struct socket_event *event)
{
	return event->flags & SOCKET_WINDOW_IS_FULL ? HOLD_WINDOW
	       : event->flags & SOCKET_HEEDS_NAGLE  ? HOLD_NAGLE
						    : HOLD_CONGESTION;
}

bool is_retransmission(const struct step *step)
{
	const struct socket_event *event = step->event;

	if (event->step == SOCKET_CONNECTING && !step->connection->has_sent)
		return event->retransmits;
	return (event->step == SOCKET_SENT || event->step == SOCKET_CONNECTING) &&
	       step->connection->has_sent && event->retransmits != step->connection->retransmits;
}

bool is_written_now(const struct step *step)
{
	const struct connection *connection = step->connection;

	if (!(step->event->flags & SOCKET_BY_THREAD) || is_retransmission(step))
		return false;
	return !connection->held_ns || connection->held_for == HOLD_NAGLE;
}

void note_hold(const struct step *step)
{
	const struct connection *connection = step->connection;
	struct time_span span = { connection->held_ns, step->now_ns };
	enum hold_reason reason = connection->held_for;

	if (!connection->held_ns) {
		span.start_ns = connection->sent_ns;
		reason = hold_reason_of(step->event);
	}
	if (is_retransmission(step))
		reason = HOLD_RETRANSMISSION;
	if (span.start_ns)
		exchange_hold(connection->exchange, span, reason);
}

void note_sent(const struct step *step)
{
	struct connection *connection = step->connection;
	const struct socket_event *event = step->event;

	connection->held_ns = event->flags & SOCKET_HAS_UNSENT ? step->now_ns : 0;
	connection->held_for = hold_reason_of(event);
	if (event->step == SOCKET_HELD)
		return;
	connection->has_sent = true;
	connection->sent = event->sent;
	connection->retransmits = event->retransmits;
	connection->sent_ns = step->now_ns;
}
