#include "explain/connections.h"

#include <errno.h>

#include "explain/steps.h"
#include "explain/thresholds.h"

#define KEPT_NS (120 * NS_PER_S)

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
			       ? finish_exchange(step->all, connection, true)
			       : 0;
	case SOCKET_CLOSED:
		connection->is_closed = true;
		if (is_awaiting && connection->is_accepted)
			forget_exchange(connection);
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
	if (finish_exchange(connections, connection, true))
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

	/* A few more come before the hooks learn of a pause. */
	if (event->time_ns < connections->tracks->unwatched.end_ns &&
	    event->step != SOCKET_LATE_REPLY)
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
	if (event->step == SOCKET_LATE_REPLY)
		return late_reply_sent(&step);
	step.is_first = connection->last_ns < connections->seen_since_ns;
	if (step.is_first) {
		connection->left_open_ns = connection->exchange && !connection->exchange->end_ns
						   ? connection->exchange->start_ns
						   : 0;
		forget_exchange(connection);
		connection->has_sent = false;
		connection->held_ns = connection->unread_ns = 0;
	}
	if (connection->exchange && connection->exchange->end_ns && !connection->held_ns &&
	    step.now_ns > connection->exchange->end_ns + SILENCE_NS && !is_retransmission(&step) &&
	    finish_exchange(connections, connection, false))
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
			result = finish_exchange(connections, connection, connection->is_closed);
	}
	connections->answered.count = kept;
	return result;
}

int connections_pause(struct connections *connections, uint64_t now_ns)
{
	connections->seen_since_ns = now_ns;
	sampling_cut(&connections->sampling, now_ns);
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
	forget_exchange(connection);
	return true;
}

void connections_trim(struct connections *connections, uint64_t now_ns)
{
	bool is_crowded = connections->map.count > MAX_CONNECTIONS / 4 * 3;
	struct time_span kept = span_ending_at(now_ns, is_crowded ? KEPT_NS / 12 : KEPT_NS);

	hash_map_remove_if(&connections->map, release_if_quiet, &kept);
}
