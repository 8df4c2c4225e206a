/* The events of a connection that was accepted: requests come, and replies leave. */
#include <errno.h>

#include "explain/claims.h"
#include "explain/steps.h"
#include "explain/thresholds.h"
#include "explain/unseen_starts.h"

#define LEAST_RTO_NS (200 * NS_PER_MS) /* Linux's */

int request_arrived(const struct step *step)
{
	struct connection *connection = step->connection;
	const struct exchange *pending = connection->exchange;

	connection->is_back_to_back =
		connection->has_sent && step->now_ns < connection->sent_ns + NEAR_NS;
	if (!connection->unread_ns)
		connection->unread_ns = step->now_ns;
	if (pending && !pending->end_ns && !pending->read_ns)
		return 0;
	/* The clock starts again. More of one message, as a body after its header, is usual. */
	if (pending && !pending->end_ns && step->now_ns > pending->read_ns + NEAR_NS) {
		if (pending->start_ns <
		    connection->sent_ns + step->event->rtt_us * NS_PER_US + NEAR_NS)
			connection->restarts++;
		else
			connection->doubts++;
	}
	return step_begin(step, step->now_ns) ? 0 : -ENOMEM;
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
					 .weight =
						 sampling_weigh(&step->all->sampling, step->now_ns),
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

int request_read(const struct step *step)
{
	struct connection *connection = step->connection;
	struct exchange *request;

	if (connection->unread_ns && is_stream(connection) && stream_read(step))
		return -ENOMEM;
	connection->unread_ns = 0;
	if (!connection->exchange && (step->is_first || !connection->exchanges) &&
	    !step_begin(step, unseen_arrival_ns(step)))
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
	return step_mark(step, MARK_READ);
}

/* A request that was read before we looked shows by the socket's stamp, if that has one. */
static int begin_before_we_looked(const struct step *step)
{
	const struct tracks *tracks = step->all->tracks;
	struct connection *connection = step->connection;
	uint64_t start_ns = 0;
	struct exchange *request;

	if (connection->protocol == PROTOCOL_UNIX)
		start_ns = in_hand_since(tracks, connection, step->thread, step->now_ns);
	else if (step->event->flags & SOCKET_IS_UNANSWERED && has_stamp(step->event))
		start_ns = stamped_ns(step);
	connection->is_back_to_back = false;
	if (!start_ns)
		return 0;
	request = step_begin(step, start_ns);
	if (!request)
		return -ENOMEM;
	request->is_guessed = connection->exchanges < PROVING_EXCHANGES;
	request->read_ns = queued_until(
		tracks->unwatched.end_ns, step->thread,
		(struct time_span){ start_ns - MIN(start_ns, step->all->tick_ns), step->now_ns });
	request->reader = step->event->kernel_tid;
	return 0;
}

/* A reply that first left in the last gap is sent again. It had waited for a timeout at least. */
static int begin_resent(const struct step *step)
{
	struct connection *connection = step->connection;
	uint64_t start_ns = stamped_ns(step);
	struct exchange *request;

	if (step->event->step != SOCKET_SENT ||
	    (step->event->flags & (SOCKET_BY_TIMER | SOCKET_HAS_UNREAD)) != SOCKET_BY_TIMER ||
	    step->event->retransmits == connection->retransmits || !connection->exchanges ||
	    !step->all->tracks->unwatched.end_ns ||
	    start_ns < step->all->tracks->unwatched.start_ns)
		return 0;
	request = step_begin(step, start_ns);
	if (!request)
		return -ENOMEM;
	request->reader = request->writer = connection->thread;
	request->read_ns = request->written_ns =
		MAX(start_ns,
		    span_ending_at(step->now_ns, LEAST_RTO_NS + step->event->rtt_us * NS_PER_US)
			    .start_ns);
	exchange_hold(request, (struct time_span){ request->written_ns, step->now_ns },
		      HOLD_RETRANSMISSION);
	return step_extend(step, false);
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

/* The server asks whether its client is alive, which said so at once the last time. */
static bool looks_like_a_heartbeat(const struct step *step, const struct exchange *request)
{
	const struct connection *connection = step->connection;

	if (!(step->event->flags & SOCKET_TURNS_ARE_TINY) || !may_only_beat(connection) ||
	    step->now_ns < request->start_ns + LEAST_HEARTBEAT_NS)
		return false;
	return request->start_ns < request->seen_since_ns ||
	       (connection->has_sent &&
		request->start_ns < connection->sent_ns + LONGEST_ROUND_TRIP_NS);
}

static int reply_written(const struct step *step, struct exchange *request)
{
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
			    (looks_like_a_heartbeat(step, request) ||
			     was_signalled_while_idle(writer, request, step->now_ns));
	writer->serves = true;
	writer->process->replied_ns = step->now_ns;
	claim_calls(step->all->tracks, request, writer, step->now_ns);
	request->written_ns = step->now_ns;
	request->writer = writer->kernel_tid;
	return step_mark(step, MARK_REPLY);
}

/* Only the first of a burst of late replies wakes a Unix client. The rest are not multiplied. */
static void spare_burst(const struct step *step)
{
	struct exchange *request = step->connection->exchange;

	if (!request || !step->thread || step->connection->protocol != PROTOCOL_UNIX ||
	    step->thread->late_ns + NEAR_NS < step->now_ns ||
	    request->start_ns + SLOW_REQUEST_NS > step->now_ns)
		return;
	request->weight = 1;
	step->thread->late_ns = step->now_ns;
}

int reply_sent(const struct step *step)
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
	else if (reply_written(step, connection->exchange))
		return -ENOMEM;
	if (step_extend(step, is_turn))
		return -ENOMEM;
	spare_burst(step);
	return 0;
}

static bool follows_a_reply(const struct step *step)
{
	const struct marks *marks = &step->thread->marks;

	return marks->count > 1 && marks->items[marks->count - 2].type == MARK_REPLY &&
	       marks->items[marks->count - 2].time_ns + NEAR_NS > step->now_ns;
}

/* Of a request whose read was not seen. */
static uint64_t unseen_read_ns(const struct step *step, struct time_span waited, uint64_t looked_ns)
{
	/* A stamp is good to a tick. One of a burst of replies did not wake the thread itself. */
	waited.start_ns = follows_a_reply(step)
				  ? waited.start_ns + STAMP_TICKS * step->all->tick_ns
				  : waited.start_ns - MIN(waited.start_ns, step->all->tick_ns);
	return queued_until(looked_ns, step->thread, waited);
}

/* Of a request that nothing has shown but its late reply. */
static int begin_at_reply(const struct step *step, struct time_span waited, uint64_t looked_ns)
{
	struct connection *connection = step->connection;
	struct exchange *request;

	request = step_begin(step, waited.start_ns);
	if (!request)
		return -ENOMEM;
	request->seen_since_ns = looked_ns;
	request->is_guessed = connection->exchanges < PROVING_EXCHANGES;
	request->reader = step->event->kernel_tid;
	request->read_ns = unseen_read_ns(step, waited, looked_ns);
	return reply_written(step, request) ?: step_extend(step, false);
}

static void count_once(struct exchange *request, const struct step *step)
{
	request->weight = 1;
	request->is_late = true;
	if (step->event->silent_us)
		request->silent_since_ns =
			span_ending_at(step->now_ns, step->event->silent_us * NS_PER_US).start_ns;
}

static int take_unwatched(const struct step *step, struct time_span waited)
{
	struct connection *connection = step->connection;
	const struct mark gap = { step->now_ns, NULL, MARK_UNWATCHED };

	/* A packet is seen again at each device that it passes. */
	if (step->now_ns < connection->sent_ns + NEAR_NS)
		return 0;
	connection->sent_ns = connection->scanned_ns = step->now_ns;
	connection->suspected_ns = 0;
	if (begin_at_reply(step, waited, step->now_ns))
		return -ENOMEM;
	connection->exchange->is_unwatched = true;
	connection->exchange->is_doubted = connection->doubts || connection->restarts;
	count_once(connection->exchange, step);
	return finish_exchange(step->all, connection, false)
		       ?: tracks_add_mark(step->all->tracks, &step->thread->marks, gap);
}

/* If its SOCKET_SENT has just shown a request, that is proof enough. */
static bool shows_unix_request(const struct step *step, struct time_span waited)
{
	const struct connection *connection = step->connection;
	bool has_asked = connection->is_back_to_back || step->event->flags & SOCKET_IS_UNANSWERED;

	if (step->all->lacks_unix || connection->has_had_turns)
		return false;
	return (connection->exchange && connection->exchange->end_ns + NEAR_NS > step->now_ns) ||
	       was_awaited(has_asked, step->thread, waited);
}

/* Without an arrival, a Unix request's start was a scan's or a block's, and those come too late. */
static void begin_with_clients_sleep(const struct step *step, struct time_span slept)
{
	struct exchange *request = step->connection->exchange;

	if (request->first_step == SOCKET_ARRIVED || request->start_ns <= slept.start_ns)
		return;
	request->start_ns = slept.start_ns;
	if (request->first_step == SOCKET_SENT)
		request->read_ns =
			unseen_read_ns(step, slept, step->all->seen_since_ns) ?: slept.start_ns;
}

int late_reply_sent(const struct step *step)
{
	struct time_span waited = span_ending_at(step->now_ns, step->event->waited_us * NS_PER_US);
	struct connection *connection = step->connection;
	bool is_unix = connection->protocol == PROTOCOL_UNIX;
	bool began_unseen = waited.start_ns < step->all->seen_since_ns;

	if (!step->thread || !connection->is_accepted ||
	    (is_unix && !shows_unix_request(step, waited)))
		return 0;
	step->thread->late_ns = step->now_ns;
	if (step->event->time_ns < step->all->tracks->unwatched.end_ns)
		return take_unwatched(step, waited);
	if (!connection->exchange && began_unseen &&
	    begin_at_reply(step, waited, step->all->seen_since_ns))
		return -ENOMEM;
	if (!connection->exchange || connection->exchange->end_ns + NEAR_NS < step->now_ns ||
	    connection->turns)
		return 0;
	if (is_unix && began_unseen)
		begin_with_clients_sleep(step, waited);
	count_once(connection->exchange, step);
	return 0;
}
