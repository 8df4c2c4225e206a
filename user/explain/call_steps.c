/* The events of a connection that the program made: calls leave, and answers come. */
#include <errno.h>

#include "explain/steps.h"
#include "explain/thresholds.h"
#include "explain/unseen_starts.h"

static int begin_call(const struct step *step)
{
	const struct mark *last = step->thread ? mark_before(step->thread, step->now_ns) : NULL;
	struct exchange *request = last && last->type == MARK_READ ? last->exchange : NULL;
	struct exchange *call;

	call = step_begin(step, step->now_ns);
	if (!call)
		return -ENOMEM;
	call->writer = step->connection->thread = step->event->kernel_tid;
	if (request && !request->first_call && !request->end_ns &&
	    step->now_ns < request->read_ns + CALL_SLACK_NS)
		request->first_call = exchange_keep(call);
	return step_mark(step, MARK_CALL);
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
	struct exchange *call;

	call = step_begin(step, start_ns ?: step->all->seen_since_ns);
	if (!call)
		return -ENOMEM;
	call->is_guessed = start_ns;
	return 0;
}

int call_sent(const struct step *step)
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
	if (step->now_ns <
	    connection->sent_ns + ANSWER_ROUND_TRIPS * NS_PER_US * event->rtt_us + LONG_BLOCK_NS)
		return 0;
	/* A resolver asks again when it gets no answer. */
	if (call && connection->protocol == PROTOCOL_UDP &&
	    step->now_ns < call->start_ns + LONGEST_RETRY_NS && call->writer == event->kernel_tid)
		return 0;
	connection->doubts++;
	return begin_call(step);
}

int answer_read(const struct step *step)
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
	return step_mark(step, MARK_ANSWER);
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

int answer_arrived(const struct step *step)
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
	if (step_extend(step, step->now_ns > call->end_ns + LONG_BLOCK_NS))
		return -ENOMEM;
	if (connection->protocol != PROTOCOL_UDP)
		return 0;
	/* Its read is not seen, so it is taken to be the sender's, at once. */
	as_read.thread = connection->exchange ? tracks_find(step->all->tracks, call->writer) : NULL;
	return answer_read(&as_read) || finish_exchange(step->all, connection, true) ? -ENOMEM : 0;
}

int call_closed(const struct step *step)
{
	struct exchange *call = step->connection->exchange;
	int result = 0;

	if (call && !call->end_ns && step->now_ns > step->connection->sent_ns + LONG_BLOCK_NS) {
		call->end_ns = step->now_ns;
		result = answer_read(step);
		if (!step->connection->exchanges) {
			forget_exchange(step->connection);
			return result;
		}
	}
	return result ? result : finish_exchange(step->all, step->connection, true);
}
