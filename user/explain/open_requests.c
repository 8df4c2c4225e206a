#include "explain/open_requests.h"

#include <errno.h>

#include "explain/thresholds.h"
#include "explain/unseen_starts.h"

enum {
	CALLS_LOOKED_AT = 256
};

/* The samples of one process. */
struct owner {
	struct traffic *traffic;
	const struct file_sample *const *first;
	const struct file_sample *const *calls; /* the accepted ones come before these */
	const struct file_sample *const *end;
};

/* Bytes that have come and got no answer. */
struct pending {
	const struct file_sample *sample;
	const struct connection *connection; /* may be NULL */
	const struct exchange *request;	     /* NULL if it came before we looked */
	uint64_t since_ns;		     /* 0 if there are none */
	bool is_older;
};

static uint64_t stamp_ns(const struct traffic *traffic, const struct file_sample *sample,
			 uint32_t ticks)
{
	return MAX(span_ending_at(sample->time_ns, ticks * traffic->opts.tick_ns).start_ns, 1);
}

static bool is_accepted(const struct file_sample *sample)
{
	return sample->role == FILE_LISTENER || sample->flags & SOCKET_IS_ACCEPTED;
}

static struct connection *connection_of(const struct traffic *traffic,
					const struct file_sample *sample)
{
	return connections_find(&traffic->connections, sample->socket, sample->tag,
				is_accepted(sample));
}

/* PostgreSQL, on a lock, sleeps in another epoll set than the one that has its client. */
static bool reader_is_elsewhere(const struct file_sample *sample)
{
	return !(sample->flags & SOCKET_IS_AWAITED) &&
	       (!(sample->flags & SOCKET_IS_POLLED) || sample->flags & SOCKET_OWNER_SLEEPS);
}

static bool looks_suspect(const struct file_sample *sample)
{
	if (sample->role == FILE_LISTENER)
		return sample->backlog;
	return sample->flags & SOCKET_IS_ACCEPTED &&
	       (sample->flags & SOCKET_HAS_UNREAD ||
		(reader_is_elsewhere(sample) && sample->flags & SOCKET_PEER_AWAITS));
}

static int by_socket(const void *left, const void *right)
{
	const struct file_sample *a = *(const struct file_sample *const *)left;
	const struct file_sample *b = *(const struct file_sample *const *)right;

	if (a->socket != b->socket)
		return COMPARE(a->socket, b->socket);
	return a->who.is_selected != b->who.is_selected
		       ? COMPARE(b->who.is_selected, a->who.is_selected)
		       : COMPARE(b->who.kernel_tid, a->who.kernel_tid);
}

static int by_process(const void *left, const void *right)
{
	const struct file_sample *a = *(const struct file_sample *const *)left;
	const struct file_sample *b = *(const struct file_sample *const *)right;

	return a->who.kernel_tid != b->who.kernel_tid
		       ? COMPARE(a->who.kernel_tid, b->who.kernel_tid)
		       : COMPARE(is_accepted(b), is_accepted(a));
}

/* Of several processes that have a socket, the youngest is likeliest to use it. */
static void keep_one_owner(file_samples *samples)
{
	size_t kept = 0;

	vector_sort(samples, by_socket);
	foreach (sample, samples)
		if (!kept || samples->items[kept - 1]->socket != (*sample)->socket)
			samples->items[kept++] = *sample;
	samples->count = kept;
	vector_sort(samples, by_process);
}

/* Whether no stamp will say later that it was waiting now. */
static bool needs_scans(const struct traffic *traffic, const struct file_sample *sample)
{
	return sample->peer.protocol == PROTOCOL_UNIX ||
	       (sample->peer.protocol == PROTOCOL_TCP && !is_accepted(sample) &&
		traffic->tracks.unwatched.end_ns);
}

static bool looks_waiting(const struct file_sample *sample)
{
	if (sample->peer.protocol == PROTOCOL_UNIX)
		return looks_suspect(sample);
	return sample->flags & SOCKET_AWAITS_ANSWER && sample->flags & SOCKET_WAS_ANSWERED;
}

int note_suspects(struct traffic *traffic, file_samples *samples)
{
	keep_one_owner(samples);
	foreach (each, samples) {
		const struct file_sample *sample = *each;
		const struct socket_event event = { .socket = sample->socket,
						    .tag = sample->tag,
						    .peer = sample->peer,
						    .flags = is_accepted(sample)
								     ? SOCKET_IS_ACCEPTED
								     : 0 };
		bool is_waiting = looks_waiting(sample);
		struct connection *connection;
		const struct track *thread;

		if (!sample->who.is_selected || !needs_scans(traffic, sample))
			continue;
		connection = connection_of(traffic, sample);
		if (!connection && is_waiting &&
		    connections_add(&traffic->connections, &event, &connection))
			return -ENOMEM;
		if (!connection || connection->last_ns >= traffic->connections.seen_since_ns)
			continue;
		thread =
			tracks_find(&traffic->tracks, connection->thread ?: sample->who.kernel_tid);
		if (!is_waiting)
			connection->suspected_ns = 0;
		else if (!suspected_since(&traffic->tracks, connection, thread, sample->time_ns))
			connection->suspected_ns = sample->time_ns;
		if (is_waiting || sample->peer.protocol == PROTOCOL_UNIX)
			connection->scanned_ns = sample->time_ns;
	}
	return 0;
}

static struct pending pending_on(const struct traffic *traffic, const struct file_sample *sample)
{
	const struct connection *connection = connection_of(traffic, sample);
	struct pending pending = { sample, .connection = connection };

	if (connection && connection->last_ns >= traffic->connections.seen_since_ns) {
		if (connection->exchange && !connection->exchange->end_ns) {
			pending.request = connection->exchange;
			pending.since_ns = pending.request->start_ns;
		}
	} else if (sample->flags & SOCKET_IS_CLOSING) {
		/* Its client left before we looked, and the socket may just have been leaked. */
	} else if (sample->peer.protocol == PROTOCOL_TCP) {
		pending.since_ns = stamp_ns(traffic, sample, sample->input_ticks);
	} else if (connection && connection->suspected_ns < sample->time_ns) {
		pending.since_ns = connection->suspected_ns;
		pending.is_older = true;
	}
	return pending;
}

/* Such as a log or an upload. */
static bool only_comes_in(const struct pending *pending)
{
	const struct connection *connection = pending->connection;
	uint16_t flags = pending->sample->flags;

	if (connection && connection->doubts && !connection->exchanges)
		return true;
	return flags & SOCKET_HAS_UNREAD && flags & SOCKET_WAS_READ &&
	       !(flags & SOCKET_WAS_ANSWERED);
}

/* The thread that read it has touched nothing else, and has not been idle, since. */
static bool is_in_hand(const struct traffic *traffic, const struct pending *pending)
{
	const struct exchange *request = pending->request;
	const struct track *reader =
		request ? tracks_find(&traffic->tracks, request->reader) : NULL;
	const struct mark *mark = reader ? mark_before(reader, UINT64_MAX) : NULL;

	if (!mark || mark->exchange != request || pending->sample->flags & SOCKET_IS_AWAITED ||
	    reader->process->shares_requests)
		return false;
	for (size_t i = absences_before(reader, mark->time_ns); i < reader->absences.count; i++)
		if (is_idle_block(reader, &reader->absences.items[i], mark))
			return false;
	return true;
}

/* 0 if the socket awaits no answer. */
static uint64_t awaiting_since(const struct traffic *traffic, const struct file_sample *sample)
{
	const struct connection *connection = connection_of(traffic, sample);

	if (sample->role != FILE_CONNECTION || is_accepted(sample) ||
	    sample->flags & SOCKET_IS_CLOSING)
		return 0;
	if (connection && connection->last_ns >= traffic->connections.seen_since_ns)
		return connection->exchange && !connection->exchange->end_ns &&
				       !is_stream(connection)
			       ? connection->exchange->start_ns
			       : 0;
	return sample->flags & SOCKET_AWAITS_ANSWER
		       ? stamp_ns(traffic, sample, sample->output_ticks)
		       : 0;
}

/* A call that the process made just after the bytes came, or NULL. */
static const struct peer *call_for(const struct owner *owner, const struct pending *pending)
{
	const struct exchange *request = pending->request;
	const struct track *reader =
		request ? tracks_find(&owner->traffic->tracks, request->reader) : NULL;
	const struct mark *mark = reader ? mark_before(reader, UINT64_MAX) : NULL;
	uint64_t slack_ns = request ? CALL_SLACK_NS
				    : CALL_SLACK_NS + STAMP_TICKS * owner->traffic->opts.tick_ns;
	uint64_t read_ns = request ? request->read_ns : pending->since_ns;

	if (request && request->first_call && !request->first_call->end_ns)
		return &request->first_call->peer;
	if (mark && mark->type == MARK_CALL && !mark->exchange->end_ns && !reader->waits_in_epoll &&
	    reader_is_elsewhere(pending->sample))
		return &mark->exchange->peer;
	for (const struct file_sample *const *each = owner->calls;
	     each < owner->end && each < owner->calls + CALLS_LOOKED_AT; each++) {
		uint64_t since_ns = awaiting_since(owner->traffic, *each);

		if (since_ns &&
		    since_ns + (request ? 0 : owner->traffic->opts.tick_ns) >= read_ns &&
		    since_ns <= read_ns + slack_ns)
			return &(*each)->peer;
	}
	return NULL;
}

/* An acknowledgement follows a reply at once, and is shorter than a request. */
static bool may_be_acknowledgement(const struct traffic *traffic, const struct pending *pending)
{
	const struct file_sample *sample = pending->sample;

	if (pending->connection && connection_trust(pending->connection) == TRUST_NONE)
		return true;
	if (pending->connection && connection_trust(pending->connection) == TRUST_FULL &&
	    !may_only_beat(pending->connection))
		return false;
	return sample->flags & SOCKET_ENDS_SHORT &&
	       (sample->output_ticks - MIN(sample->output_ticks, sample->input_ticks)) *
			       traffic->opts.tick_ns <
		       LONGEST_ROUND_TRIP_NS;
}

static bool was_answered_before(const struct pending *pending)
{
	return pending->sample->flags & SOCKET_WAS_ANSWERED ||
	       (pending->connection && pending->connection->exchanges);
}

static bool waits_like_a_client(const struct traffic *traffic, const struct pending *pending)
{
	return pending->since_ns && pending->sample->role == FILE_CONNECTION &&
	       was_answered_before(pending) && !may_be_acknowledgement(traffic, pending);
}

/* It has answered nobody for a second, while several that it used to answer are waiting. */
static bool has_fallen_silent(const struct owner *owner)
{
	const struct traffic *traffic = owner->traffic;
	const struct identity *who = &(*owner->first)->who;
	const struct process *process = hash_map_find(
		&traffic->tracks.processes, &(struct process_key){ who->cgroup, who->pid });
	uint64_t replied_ns = process ? process->replied_ns : 0;
	size_t waiting = 0;

	for (const struct file_sample *const *each = owner->first; each < owner->calls; each++)
		if ((*each)->flags & SOCKET_WAS_ANSWERED)
			replied_ns =
				MAX(replied_ns, stamp_ns(traffic, *each, (*each)->output_ticks));
	if (replied_ns + UNANSWERED_NS > (*owner->first)->time_ns)
		return false;
	for (const struct file_sample *const *each = owner->first; each < owner->calls; each++) {
		struct pending pending = pending_on(traffic, *each);

		waiting += waits_like_a_client(traffic, &pending) &&
			   pending.since_ns + UNANSWERED_NS > replied_ns;
	}
	return waiting >= SEVERAL_WAITING;
}

static struct open_requests open_on(const struct owner *owner, const struct file_sample *sample,
				    bool is_silent)
{
	struct pending pending = pending_on(owner->traffic, sample);
	struct open_requests open = { .pid = sample->who.pid, .is_older = pending.is_older };
	const struct peer *call;

	if (!pending.since_ns || pending.since_ns > sample->time_ns || only_comes_in(&pending))
		return (struct open_requests){ 0 };
	call = sample->flags & SOCKET_HAS_UNREAD || sample->role == FILE_LISTENER
		       ? NULL
		       : call_for(owner, &pending);
	if (sample->role != FILE_LISTENER && !(sample->flags & SOCKET_HAS_UNREAD) &&
	    !reader_is_elsewhere(sample) && !is_in_hand(owner->traffic, &pending) &&
	    !(call && !may_be_acknowledgement(owner->traffic, &pending)) &&
	    !(is_silent && waits_like_a_client(owner->traffic, &pending)))
		return (struct open_requests){ .unproven = 1 };
	open.count = sample->role == FILE_LISTENER ? sample->backlog : 1;
	open.oldest_ns = MAX(sample->time_ns - pending.since_ns, 1);
	open.stuck = open.oldest_ns >= UNANSWERED_NS ? open.count : 0;
	open.reader = pending.request ? pending.request->reader : 0;
	open.reader_is_elsewhere = sample->role == FILE_LISTENER || reader_is_elsewhere(sample);
	open.has_call = call;
	if (call)
		open.peer = *call;
	return open;
}

/* A peer that has never answered has calls only if the sender waits for it. */
static int count_open_call(struct traffic *traffic, struct service *service,
			   const struct file_sample *sample)
{
	const struct connection *connection = connection_of(traffic, sample);
	struct peer_calls *calls;

	if (!awaiting_since(traffic, sample) ||
	    !(sample->flags & SOCKET_WAS_ANSWERED || (connection && connection->exchanges) ||
	      (sample->flags & SOCKET_IS_AWAITED && !(sample->flags & SOCKET_IS_POLLED)) ||
	      (service->open.has_call &&
	       !memcmp(&service->open.peer, &sample->peer, sizeof(sample->peer)))))
		return 0;
	calls = service_calls(service, &sample->peer);
	if (calls)
		calls->open++;
	return calls ? 0 : -ENOMEM;
}

static int count_owner(const struct owner *owner)
{
	struct service *service = traffic_service(owner->traffic, &(*owner->first)->who);
	bool is_silent = has_fallen_silent(owner);

	if (!service)
		return -ENOMEM;
	for (const struct file_sample *const *each = owner->first; each < owner->calls; each++) {
		struct open_requests open = open_on(owner, *each, is_silent);

		open_requests_add(&service->open, &open);
	}
	for (const struct file_sample *const *each = owner->calls; each < owner->end; each++)
		if (count_open_call(owner->traffic, service, *each))
			return -ENOMEM;
	return 0;
}

int count_open_requests(struct traffic *traffic, const file_samples *samples)
{
	const struct file_sample *const *end =
		samples->count ? samples->items + samples->count : NULL;

	for (struct owner owner = { traffic, .end = samples->items }; end && owner.end < end;) {
		const struct identity *who = &(*owner.end)->who;

		owner.first = owner.calls = owner.end;
		for (; owner.end < end && (*owner.end)->who.kernel_tid == who->kernel_tid;
		     owner.end++)
			owner.calls += is_accepted(*owner.end);
		if (who->is_selected && count_owner(&owner))
			return -ENOMEM;
	}
	return 0;
}
