#include "explain/connections.h"

#include <errno.h>

#include "explain/claims.h"
#include "explain/thresholds.h"
#include "explain/turns.h"
#include "explain/unseen_starts.h"

#define KEPT_NS (120 * NS_PER_S)
#define LEAST_RTO_NS (200 * NS_PER_MS) /* Linux's */

/* One event, with what it belongs to. */
struct step {
	struct connections *all;
	struct connection *connection;
	const struct socket_event *event;
	struct track *thread; /* NULL in an interrupt */
	uint64_t now_ns;
	bool is_first; /* that was seen of the connection since events were last missed */
};

struct connections connections_empty(struct tracks *tracks, struct connection_sink sink,
				     uint64_t tick_ns)
{
	return (struct connections){ .map = HASH_MAP_OF(struct connection, socket),
				     .tracks = tracks,
				     .sink = sink,
				     .tick_ns = tick_ns };
}

void connections_release(struct connections *connections)
{
	for (size_t i = 0; i < connections->map.count; i++)
		exchange_drop(((struct connection *)connections->map.items[i])->exchange);
	hash_map_release(&connections->map);
	free(connections->answered.items);
}

bool is_stream(const struct connection *connection)
{
	return connection->doubts >= STREAM_DOUBTS &&
	       connection->doubts > STREAM_SHARE * connection->exchanges;
}

enum trust connection_trust(const struct connection *connection)
{
	if (connection->doubts + connection->restarts > DOUBTFUL_SHARE * connection->exchanges)
		return TRUST_NONE;
	return connection->is_closed || connection->exchanges > TRUSTED_EXCHANGES ? TRUST_FULL
										  : TRUST_NOT_YET;
}

/* Beginning and ending. */

static void forget(struct connection *connection)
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

/* `is_confirmed`: the peer has moved on, and so had been waiting for all of the answer. */
static int finish(struct connections *all, struct connection *connection, bool is_confirmed)
{
	struct exchange *exchange = connection->exchange;
	int result = 0;

	if (exchange && exchange->end_ns) {
		if (connection->turns && !is_confirmed &&
		    (connection->turns > FEW_TURNS || connection->exchanges < PROVING_EXCHANGES))
			cut_to_first_answer(connection);
		connection->exchanges++;
		exchange->has_turns = connection->turns;
		exchange->is_on_stream = is_stream(connection);
		if (!exchange->is_on_stream)
			result = all->sink.on_exchange(connection, exchange, all->sink.context);
	}
	forget(connection);
	return result;
}

static int begin(const struct step *step, uint64_t start_ns)
{
	struct connection *connection = step->connection;

	if (finish(step->all, connection, true))
		return -ENOMEM;
	connection->exchange = exchange_new(step->event, start_ns);
	if (!connection->exchange)
		return -ENOMEM;
	connection->exchange->is_on_stream = is_stream(connection);
	connection->exchange->seen_since_ns = step->all->seen_since_ns;
	return 0;
}

static int mark(const struct step *step, enum mark_type type)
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

/* A part of the answer. Pushes that go on and on end the exchange, which is then NULL. */
static int extend(const struct step *step, bool is_new_turn)
{
	struct connection *connection = step->connection;
	struct exchange *exchange = connection->exchange;

	if (!connection->is_listed && !vector_push(&step->all->answered, connection))
		return -ENOMEM;
	connection->is_listed = true;
	if (!connection->turns)
		connection->first_end_ns = exchange->end_ns;
	if (is_new_turn && exchange->end_ns && connection->turns < UINT16_MAX)
		connection->turns++;
	exchange->end_ns = step->now_ns;
	if (connection->turns <= FEW_TURNS || step->now_ns < connection->first_end_ns + SILENCE_NS)
		return 0;
	connection->doubts += connection->turns;
	return finish(step->all, connection, false);
}

/* When a request came or a call left, by the socket's stamp; now, for a Unix socket. */
static uint64_t stamped_ns(const struct step *step)
{
	return span_ending_at(step->now_ns, step->event->ticks * step->all->tick_ns).start_ns;
}

static bool has_stamp(const struct socket_event *event)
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

static bool is_retransmission(const struct step *step)
{
	const struct socket_event *event = step->event;

	if (event->step == SOCKET_CONNECTING && !step->connection->has_sent)
		return event->retransmits;
	return (event->step == SOCKET_SENT || event->step == SOCKET_CONNECTING) &&
	       step->connection->has_sent && event->retransmits != step->connection->retransmits;
}

/* Whether the program has just written this, as against TCP having held it. */
static bool is_written_now(const struct step *step)
{
	const struct connection *connection = step->connection;

	if (!(step->event->flags & SOCKET_BY_THREAD) || is_retransmission(step))
		return false;
	return !connection->held_ns || connection->held_for == HOLD_NAGLE;
}

static void note_hold(const struct step *step)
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

static void note_sent(const struct step *step)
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

/* Requests. */

static int request_arrived(const struct step *step)
{
	struct connection *connection = step->connection;
	const struct exchange *pending = connection->exchange;

	connection->is_back_to_back =
		connection->has_sent && step->now_ns < connection->sent_ns + NEAR_NS;
	if (!connection->unread_ns)
		connection->unread_ns = step->now_ns;
	if (pending && !pending->end_ns && !pending->read_ns)
		return 0;
	/* The clock starts again. More of the same message, as a body after its header, is usual.
	 */
	if (pending && !pending->end_ns && step->now_ns > pending->read_ns + NEAR_NS) {
		if (pending->start_ns <
		    connection->sent_ns + step->event->rtt_us * NS_PER_US + NEAR_NS)
			connection->restarts++;
		else
			connection->doubts++;
	}
	return begin(step, step->now_ns);
}

/* A block that the request's arrival ended is where the thread waits for input. */
static void learn_input_wait(struct track *thread, const struct exchange *request)
{
	size_t count = absences_before(thread, request->read_ns);
	const struct absence *block = count ? &thread->absences.items[count - 1] : NULL;

	if (!block || block->activity != ACTIVITY_POLL || block->object == OBJECT_OUTPUT ||
	    (block->source != WAKE_BY_PACKET && block->source != WAKE_BY_THREAD) ||
	    block->left_ns > request->start_ns || block->woken_ns < request->start_ns ||
	    block->woken_ns > request->start_ns + NEAR_NS)
		return;
	thread->input_wait = wait_signature(block);
	thread->waits_in_epoll = block->object == OBJECT_LISTENER;
	if (thread->waits_in_epoll)
		thread->process->poll_wait = thread->input_wait;
}

static int stream_read(const struct step *step)
{
	struct connection *connection = step->connection;
	const struct connection_sink *sink = &step->all->sink;
	const struct exchange unread = { .peer = step->event->peer,
					 .reader = step->event->kernel_tid,
					 .writer = step->event->kernel_tid,
					 .start_ns = connection->unread_ns,
					 .read_ns = step->now_ns,
					 .written_ns = step->now_ns,
					 .end_ns = step->now_ns };

	return sink->on_stream(connection, &unread, sink->context);
}

/* Of bytes that are read, and whose arrival was not seen. */
static uint64_t unseen_arrival_ns(const struct step *step)
{
	if (step->connection->protocol != PROTOCOL_UNIX || !step->is_first)
		return stamped_ns(step);
	return suspected_since(step->all->tracks, step->connection, step->thread, step->now_ns)
		       ?: MIN(step->all->tracks->unwatched.end_ns ?: UINT64_MAX, step->now_ns);
}

static int request_read(const struct step *step)
{
	struct connection *connection = step->connection;
	struct exchange *request;

	if (connection->unread_ns && is_stream(connection) && stream_read(step))
		return -ENOMEM;
	connection->unread_ns = 0;
	if (!connection->exchange && (step->is_first || !connection->exchanges) &&
	    begin(step, unseen_arrival_ns(step)))
		return -ENOMEM;
	request = connection->exchange;
	if (!request || request->end_ns || !step->thread)
		return 0;
	if (!request->read_ns) {
		request->read_ns = step->now_ns;
		request->reader = connection->thread = step->thread->kernel_tid;
		step->thread->serves = step->thread->reads_requests = true;
		learn_input_wait(step->thread, request);
	}
	return mark(step, MARK_READ);
}

/* A request that was read before we looked shows by the socket's stamp, if that has one. */
static int begin_before_we_looked(const struct step *step)
{
	const struct tracks *tracks = step->all->tracks;
	struct connection *connection = step->connection;
	uint64_t start_ns = 0;

	if (connection->protocol == PROTOCOL_UNIX)
		start_ns = in_hand_since(tracks, connection, step->thread, step->now_ns);
	else if (step->event->flags & SOCKET_IS_UNANSWERED && has_stamp(step->event))
		start_ns = stamped_ns(step);
	connection->is_back_to_back = false;
	if (!start_ns)
		return 0;
	if (begin(step, start_ns))
		return -ENOMEM;
	connection->exchange->is_guessed = connection->exchanges < PROVING_EXCHANGES;
	connection->exchange->read_ns = queued_until(
		tracks, step->thread,
		(struct time_span){ start_ns - MIN(start_ns, step->all->tick_ns), step->now_ns });
	connection->exchange->reader = step->event->kernel_tid;
	return 0;
}

/* A reply that first left in the last gap is sent again. It had waited for a timeout at least. */
static int begin_resent(const struct step *step)
{
	struct connection *connection = step->connection;
	uint64_t start_ns = stamped_ns(step);

	if (step->event->step != SOCKET_SENT ||
	    (step->event->flags & (SOCKET_BY_TIMER | SOCKET_HAS_UNREAD)) != SOCKET_BY_TIMER ||
	    step->event->retransmits == connection->retransmits || !connection->exchanges ||
	    !step->all->tracks->unwatched.end_ns ||
	    start_ns < step->all->tracks->unwatched.start_ns)
		return 0;
	if (begin(step, start_ns))
		return -ENOMEM;
	connection->exchange->reader = connection->exchange->writer = connection->thread;
	connection->exchange->read_ns = connection->exchange->written_ns =
		MAX(start_ns,
		    span_ending_at(step->now_ns, LEAST_RTO_NS + step->event->rtt_us * NS_PER_US)
			    .start_ns);
	exchange_hold(connection->exchange,
		      (struct time_span){ connection->exchange->written_ns, step->now_ns },
		      HOLD_RETRANSMISSION);
	return extend(step, false);
}

/* Whether the writer has been at something else since the last part of the reply. */
static bool is_new_turn(const struct step *step)
{
	const struct exchange *request = step->connection->exchange;
	const struct mark *last = step->thread ? mark_before(step->thread, step->now_ns) : NULL;

	if (last && last->type == MARK_ANSWER)
		return false;
	return step->now_ns > request->end_ns + LONG_BLOCK_NS ||
	       (last && last->exchange != request);
}

/* As when a commit signals PostgreSQL's sender of the log. */
static bool was_signalled_while_idle(const struct track *writer, const struct exchange *request,
				     uint64_t now_ns)
{
	for (size_t i = absences_before(writer, now_ns); i; i--) {
		const struct absence *block = &writer->absences.items[i - 1];

		if (block->left_ns < request->read_ns || block->back_ns + LONG_BLOCK_NS < now_ns)
			break;
		if (block->source == WAKE_BY_SIGNAL && wait_signature(block) == writer->input_wait)
			return true;
	}
	return false;
}

static int reply_written(const struct step *step)
{
	struct exchange *request = step->connection->exchange;
	struct track *writer = step->thread;

	if (!writer)
		return 0;
	if (!request->read_ns) {
		request->read_ns = request->start_ns;
		request->reader = writer->kernel_tid;
	}
	writer->process->shares_requests |=
		writer->reads_requests && writer->kernel_tid != request->reader &&
		tracks_find(step->all->tracks, request->reader) &&
		tracks_find(step->all->tracks, request->reader)->process == writer->process;
	request->is_news |= !request->end_ns && step->now_ns > request->read_ns + SLOW_REQUEST_NS &&
			    was_signalled_while_idle(writer, request, step->now_ns);
	writer->serves = true;
	writer->process->replied_ns = step->now_ns;
	claim_calls(step->all->tracks, request, writer, step->now_ns);
	request->written_ns = step->now_ns;
	request->writer = writer->kernel_tid;
	return mark(step, MARK_REPLY);
}

static int reply_sent(const struct step *step)
{
	struct connection *connection = step->connection;
	bool is_written = is_written_now(step), is_turn;

	if (!connection->exchange && step->is_first && !is_written)
		return begin_resent(step);
	if (!connection->exchange && step->is_first && begin_before_we_looked(step))
		return -ENOMEM;
	if (!connection->exchange) {
		connection->doubts += is_written && connection->has_sent &&
				      step->now_ns > connection->sent_ns + LONG_BLOCK_NS;
		return 0;
	}
	/* The rest of an earlier reply, or bytes that cross those which have just come. */
	if (!connection->exchange->end_ns && (!is_written || connection->unread_ns)) {
		bool was_read_unseen = is_written && !(step->event->flags & SOCKET_HAS_UNREAD);

		connection->doubts += is_written && !was_read_unseen;
		if (!was_read_unseen && connection->has_sent)
			return 0;
		connection->unread_ns = 0;
		is_written = true;
	}
	is_turn = is_written && is_new_turn(step);
	if (!is_written)
		note_hold(step);
	else if (reply_written(step))
		return -ENOMEM;
	return extend(step, is_turn);
}

/* Calls. */

static int begin_call(const struct step *step)
{
	const struct mark *last = step->thread ? mark_before(step->thread, step->now_ns) : NULL;
	struct exchange *request = last && last->type == MARK_READ ? last->exchange : NULL;

	if (begin(step, step->now_ns))
		return -ENOMEM;
	step->connection->exchange->writer = step->connection->thread = step->event->kernel_tid;
	if (request && !request->first_call && !request->end_ns &&
	    step->now_ns < request->read_ns + CALL_SLACK_NS)
		request->first_call = exchange_keep(step->connection->exchange);
	return mark(step, MARK_CALL);
}

/* A request with the same stamp must come out earlier, so half a tick is taken off the call. */
static uint64_t unseen_call_ns(const struct step *step)
{
	const struct connection *connection = step->connection;
	const struct tracks *tracks = step->all->tracks;

	if (!tracks->unwatched.end_ns || step->event->step != SOCKET_ARRIVED ||
	    connection_trust(connection) == TRUST_NONE)
		return 0;
	if (connection->protocol == PROTOCOL_UNIX)
		return awaited_since(tracks, connection, step->now_ns);
	if (!has_stamp(step->event))
		return 0;
	return called_at(connection, (struct time_span){ stamped_ns(step) + step->all->tick_ns / 2,
							 step->now_ns });
}

/* It has no writer. Unless its start is known, it counts only as a part of a request. */
static int begin_call_before_we_looked(const struct step *step)
{
	uint64_t start_ns = unseen_call_ns(step);

	if (begin(step, start_ns ?: step->all->seen_since_ns))
		return -ENOMEM;
	step->connection->exchange->is_guessed = start_ns;
	return 0;
}

static int call_sent(const struct step *step)
{
	struct connection *connection = step->connection;
	const struct socket_event *event = step->event;
	struct exchange *call = connection->exchange;
	bool is_written = is_written_now(step);

	if (!call && step->is_first && is_retransmission(step)) {
		connection->sent_ns = step->all->seen_since_ns;
		if (begin_call_before_we_looked(step))
			return -ENOMEM;
	} else if (!call || call->end_ns) {
		return is_written ? begin_call(step) : 0;
	}
	if (!is_written) {
		note_hold(step);
		return 0;
	}
	if (step->now_ns < connection->sent_ns + 2 * NS_PER_US * event->rtt_us + LONG_BLOCK_NS)
		return 0;
	/* A resolver asks again when it gets no answer. */
	if (connection->protocol == PROTOCOL_UDP &&
	    step->now_ns < call->start_ns + LONGEST_RETRY_NS && call->writer == event->kernel_tid)
		return 0;
	connection->doubts++;
	return begin_call(step);
}

static int answer_read(const struct step *step)
{
	struct exchange *call = step->connection->exchange;
	struct track *reader = step->thread;
	bool is_first = call && !call->reader;

	if (!call || !call->end_ns || !reader)
		return 0;
	call->read_ns = step->now_ns;
	call->reader = reader->kernel_tid;
	if (is_first && tracks_add_mark(step->all->tracks, &reader->process->answers,
					(struct mark){ step->now_ns, call, MARK_ANSWER }))
		return -ENOMEM;
	return mark(step, MARK_ANSWER);
}

/* On loopback an answer arrives in the system call that sent it. */
static void find_backend(const struct step *step, struct exchange *call)
{
	const struct mark *last = step->thread ? mark_before(step->thread, step->now_ns + 1) : NULL;

	if (step->event->flags & SOCKET_FROM_THREAD)
		call->answerer = step->event->kernel_tid;
	if (call->served || !last || last->type != MARK_REPLY || last->exchange->tag != call->tag)
		return;
	/* A call from before we looked has no true start. Once claimed, it might lead back to
	 * itself. */
	if (call->writer ? last->exchange->start_ns >= call->start_ns
			 : !call->is_claimed && last->time_ns >= call->start_ns)
		call->served = exchange_keep(last->exchange);
}

static int answer_arrived(const struct step *step)
{
	struct connection *connection = step->connection;
	struct exchange *call = connection->exchange;
	struct step as_read = *step;

	if (!call && step->is_first && connection->protocol != PROTOCOL_UDP) {
		if (begin_call_before_we_looked(step))
			return -ENOMEM;
		call = connection->exchange;
	}
	if (!call) {
		connection->doubts +=
			!step->is_first && step->now_ns > connection->last_ns + LONG_BLOCK_NS;
		return 0;
	}
	find_backend(step, call);
	if (extend(step, step->now_ns > call->end_ns + LONG_BLOCK_NS))
		return -ENOMEM;
	if (connection->protocol != PROTOCOL_UDP)
		return 0;
	/* Its read is not seen, so it is taken to be the sender's, at once. */
	as_read.thread = connection->exchange ? tracks_find(step->all->tracks, call->writer) : NULL;
	return answer_read(&as_read) || finish(step->all, connection, true) ? -ENOMEM : 0;
}

/* A caller that closes has waited as long as it would, and a request may have waited with it. */
static int call_closed(const struct step *step)
{
	struct exchange *call = step->connection->exchange;
	int result = 0;

	if (call && !call->end_ns && step->now_ns > step->connection->sent_ns + LONG_BLOCK_NS) {
		call->end_ns = step->now_ns;
		result = answer_read(step);
		if (!step->connection->exchanges) {
			forget(step->connection);
			return result;
		}
	}
	return result ? result : finish(step->all, step->connection, true);
}

/* Events. */

static int take_sent(const struct step *step)
{
	const struct socket_event *event = step->event;
	struct connection *connection = step->connection;
	int result;

	/* A packet is seen again at each device that it passes. */
	if (event->step == SOCKET_SENT && connection->protocol == PROTOCOL_TCP &&
	    connection->has_sent && event->sent == connection->sent)
		return 0;
	result = connection->is_accepted ? reply_sent(step) : call_sent(step);
	note_sent(step);
	connection->is_closed |= event->flags & SOCKET_IS_CLOSING;
	return result;
}

static int take_step(const struct step *step)
{
	struct connection *connection = step->connection;
	bool is_awaiting = connection->exchange && !connection->exchange->end_ns;

	switch (step->event->step) {
	case SOCKET_ARRIVED:
		return connection->is_accepted ? request_arrived(step) : answer_arrived(step);
	case SOCKET_READ:
		return connection->is_accepted ? request_read(step) : answer_read(step);
	case SOCKET_PEER_CLOSED:
		connection->is_closed = true;
		if (is_awaiting)
			return connection->is_accepted ? 0 : answer_arrived(step);
		return connection->is_accepted && !connection->held_ns
			       ? finish(step->all, connection, true)
			       : 0;
	case SOCKET_CLOSED:
		connection->is_closed = true;
		if (is_awaiting && connection->is_accepted)
			forget(connection);
		return connection->is_accepted ? 0 : call_closed(step);
	default:
		return take_sent(step);
	}
}

struct connection *connections_find(const struct connections *connections, uint64_t socket,
				    uint32_t tag, bool is_accepted)
{
	struct connection *connection = hash_map_find(&connections->map, &socket);

	return connection && connection->is_accepted == is_accepted &&
			       (!tag || !connection->tag || tag == connection->tag)
		       ? connection
		       : NULL;
}

int connections_add(struct connections *connections, const struct socket_event *event,
		    struct connection **out)
{
	struct connection *connection = hash_map_find(&connections->map, &event->socket);

	*out = NULL;
	if (!connection && connections->map.count >= MAX_CONNECTIONS) {
		connections->refused++;
		return 0;
	}
	if (!connection)
		connection = hash_map_find_or_add(&connections->map, &event->socket);
	if (!connection)
		return -ENOMEM;
	connection->is_closed = true;
	if (finish(connections, connection, true))
		return -ENOMEM;
	*connection = (struct connection){ .socket = event->socket,
					   .tag = event->tag,
					   .protocol = event->peer.protocol,
					   .is_accepted = event->flags & SOCKET_IS_ACCEPTED,
					   .is_listed = connection->is_listed };
	*out = connection;
	return 0;
}

int connections_take(struct connections *connections, const struct socket_event *event)
{
	struct step step = { connections, .event = event, .now_ns = event->time_ns };
	struct connection *connection = connections_find(connections, event->socket, event->tag,
							 event->flags & SOCKET_IS_ACCEPTED);
	int result;

	/* The hooks come back one by one, and until the last they show only a part. */
	if (event->time_ns < connections->tracks->unwatched.end_ns)
		return 0;
	if ((!connection || connection->protocol != event->peer.protocol) &&
	    connections_add(connections, event, &connection))
		return -ENOMEM;
	if (!connection)
		return 0;
	if (event->kernel_tid) {
		step.thread =
			tracks_find_or_add(connections->tracks, event->kernel_tid, event->thread);
		if (!step.thread)
			return -ENOMEM;
	}
	step.connection = connection;
	step.now_ns = MAX(step.now_ns, connection->last_ns);
	step.is_first = connection->last_ns < connections->seen_since_ns;
	if (step.is_first) {
		connection->left_open_ns = connection->exchange && !connection->exchange->end_ns
						   ? connection->exchange->start_ns
						   : 0;
		forget(connection);
		connection->has_sent = false;
		connection->held_ns = connection->unread_ns = 0;
	}
	if (connection->exchange && connection->exchange->end_ns && !connection->held_ns &&
	    step.now_ns > connection->exchange->end_ns + SILENCE_NS && !is_retransmission(&step) &&
	    finish(connections, connection, false))
		return -ENOMEM;
	result = take_step(&step);
	connection->last_ns = step.now_ns;
	connection->suspected_ns = 0;
	return result;
}

int connections_finish(struct connections *connections, uint64_t answered_ns)
{
	size_t kept = 0;
	int result = 0;

	foreach (each, &connections->answered) {
		struct connection *connection = *each;
		const struct exchange *exchange = connection->exchange;
		bool is_answered = exchange && exchange->end_ns;

		connection->is_listed =
			is_answered && (result || exchange->end_ns > answered_ns ||
					(connection->held_ns && answered_ns != UINT64_MAX));
		if (connection->is_listed)
			connections->answered.items[kept++] = connection;
		else if (is_answered)
			result = finish(connections, connection, connection->is_closed);
	}
	connections->answered.count = kept;
	return result;
}

int connections_pause(struct connections *connections, uint64_t now_ns)
{
	connections->seen_since_ns = now_ns;
	return connections_finish(connections, UINT64_MAX)
		       ?: tracks_stop_watching(connections->tracks, now_ns);
}

void connections_resume(struct connections *connections, uint64_t now_ns)
{
	connections->seen_since_ns = connections->tracks->unwatched.end_ns = now_ns;
}

static bool release_if_quiet(void *item, void *context)
{
	struct connection *connection = item;
	const struct time_span *kept = context;
	uint64_t last_ns = MAX(connection->last_ns, connection->scanned_ns);

	if (connection->is_listed || last_ns + SILENCE_NS > kept->end_ns ||
	    (last_ns > kept->start_ns && (!connection->is_closed || connection->exchange)))
		return false;
	forget(connection);
	return true;
}

void connections_trim(struct connections *connections, uint64_t now_ns)
{
	bool is_crowded = connections->map.count > MAX_CONNECTIONS / 4 * 3;
	struct time_span kept = span_ending_at(now_ns, is_crowded ? KEPT_NS / 12 : KEPT_NS);

	hash_map_remove_if(&connections->map, release_if_quiet, &kept);
}
