#include "explain/traffic.h"

#include <errno.h>

#include "explain/thresholds.h"

#define TRIM_PERIOD_NS (5 * NS_PER_S)

enum {
	STEPS_OF_A_REQUEST = 8192,
	STEPS_OF_A_BATCH = 256 * 1024,
	MOST_DEFERRED = 16384,
};

struct service *traffic_service(struct traffic *traffic, const struct identity *who)
{
	return interval_service(traffic->interval, who, traffic->opts.thread_keys);
}

/* NULL if there is no time for it. */
static const struct slices *split(struct traffic *traffic, const struct exchange *request,
				  bool *has_failed)
{
	long allowed = MIN(traffic->steps, STEPS_OF_A_REQUEST);
	struct past past = { &traffic->tracks, &traffic->source, .steps = allowed };

	if (allowed < STEPS_OF_A_REQUEST / 8)
		return NULL;
	traffic->slices.count = 0;
	split_request(&past, request, &traffic->slices);
	traffic->steps -= allowed - past.steps;
	*has_failed = past.has_failed;
	return traffic->slices.count ? &traffic->slices : NULL;
}

/*
 * A push that follows an acknowledgement looks like a request for which nobody did anything. If no
 * read was seen, a thread that was busy with others may have had no request waiting either.
 */
static bool may_be_a_push(const struct exchange *request, const struct slices *slices)
{
	uint64_t idle_ns = slices_ns(slices, IN_INTERNAL), seen_ns = 0, unknown_ns = 0;

	foreach (slice, slices) {
		bool is_behind_others = slice->key.part == IN_QUEUE && slice->key.detail == IN_WORK;

		if (slice->key.part == IN_UNKNOWN || (request->is_guessed && is_behind_others))
			unknown_ns += slice->ns;
		else
			seen_ns += slice->ns;
	}
	return is_most_of(idle_ns + unknown_ns / 2, seen_ns) &&
	       (is_most_of(idle_ns, seen_ns) || seen_ns < SLOW_REQUEST_NS);
}

static int add_to_demands(struct traffic *traffic, const struct identity *who,
			  const struct exchange *request, const struct slices *slices)
{
	const struct hash_map *demands = &traffic->interval->demands;
	const struct namer *names = traffic->source.names;

	for (uint64_t cgroup = demands->count ? who->cpu_cgroup : 0; cgroup;
	     cgroup = names->parent(names->context, cgroup)) {
		struct demand *demand = hash_map_find(demands, &cgroup);

		if (demand && demand_add_request(demand, request->start_ns,
						 slices ? slices_ns(slices, IN_WORK) : 0))
			return -ENOMEM;
	}
	return 0;
}

/* Such as one that a busy event loop had parked, while its calls were not seen. */
static bool is_mostly_unseen(const struct exchange *request, const struct slices *slices)
{
	uint64_t unseen_ns = 0;

	for (size_t i = 0; slices && i < slices->count; i++)
		unseen_ns += was_before_we_looked(&slices->items[i]) ? slices->items[i].ns : 0;
	return request->is_unwatched &&
	       (!slices || is_most_of(unseen_ns, span_length(exchange_span(request))));
}

/* Its process has lately had a request of about that length that was seen to be one. */
static bool is_one_of_many(const struct exchange *request, const struct process *process)
{
	return request->is_unwatched && !request->is_doubted && !process->pushes &&
	       process->explained.end_ns + VOUCHED_NS > request->end_ns &&
	       span_length(exchange_span(request)) <=
		       UNUSUAL_FACTOR * span_length(process->explained);
}

/* Returns 1 if the request needs more trust than it has, and else 0 or -ENOMEM. */
static int count_request(struct traffic *traffic, const struct exchange *request, enum trust trust)
{
	const struct traffic_opts *opts = &traffic->opts;
	struct track *writer = tracks_find(&traffic->tracks, request->writer);
	uint64_t ns = span_length(exchange_span(request));
	bool is_wanted = opts->on_request && ns >= opts->min_ns, has_failed = false;
	const struct slices *slices = NULL;
	struct service *service;

	if (!writer || !writer->who.is_selected)
		return 0;
	/* Where its thread waits for input may be known by then. */
	if (request->is_guessed && trust == TRUST_NOT_YET)
		return 1;
	service = traffic_service(traffic, &writer->who);
	if (service && (is_wanted || latencies_want_split(&service->requests, ns, request->weight)))
		slices = split(traffic, request, &has_failed);
	if (!service || has_failed)
		return -ENOMEM;
	if (request->is_news || request->has_turns)
		trust = TRUST_NONE;
	if (trust != TRUST_FULL && ns >= SLOW_REQUEST_NS &&
	    (!slices || may_be_a_push(request, slices)) &&
	    !is_one_of_many(request, writer->process)) {
		writer->process->pushes |= request->is_news || request->has_turns;
		service->doubtful += trust == TRUST_NONE;
		return trust == TRUST_NOT_YET;
	}
	service->workers += writer->counted_in != traffic->start_ns;
	writer->counted_in = traffic->start_ns;
	service->replied_ns = MAX(service->replied_ns, request->end_ns);
	if (slices && ns >= SLOW_REQUEST_NS && !request->is_unwatched)
		writer->process->explained = exchange_span(request);
	/* The parts of such a request are taken from those of its length that were watched. */
	if (latencies_add(&service->requests, ns, request->weight,
			  is_mostly_unseen(request, slices) ? NULL : slices) ||
	    add_to_demands(traffic, &writer->who, request, slices))
		return -ENOMEM;
	traffic->interval->lost_requests += is_wanted && !slices;
	return is_wanted && slices
		       ? opts->on_request(&(struct ended_request){ request, &writer->who, slices },
					  opts->context)
		       : 0;
}

static int count_call(struct traffic *traffic, const struct exchange *call)
{
	const struct track *caller =
		tracks_find(&traffic->tracks, call->is_guessed ? call->reader : call->writer);
	const struct track *backend =
		tracks_find(&traffic->tracks, call->served ? call->served->writer : call->answerer);
	uint64_t ns = span_length(exchange_span(call));
	struct peer_calls *calls;
	struct service *service;

	if (!caller || !caller->who.is_selected)
		return 0;
	service = traffic_service(traffic, &caller->who);
	calls = service ? service_calls(service, &call->peer) : NULL;
	if (!calls)
		return -ENOMEM;
	calls->sum_ns += call->weight * ns;
	if (backend)
		calls->backend = backend->who;
	return latencies_add(&calls->latencies, ns, call->weight, NULL);
}

static int take_exchange(const struct connection *connection, struct exchange *exchange,
			 void *context)
{
	struct traffic *traffic = context;
	enum trust trust = connection_trust(connection);
	int result;

	if (exchange->is_call)
		return count_call(traffic, exchange);
	if (exchange->is_guessed && trust == TRUST_FULL && !connection->is_closed)
		trust = TRUST_NOT_YET;
	if (trust == TRUST_NOT_YET && traffic->deferred.count == MOST_DEFERRED)
		trust = exchange->is_unwatched ? TRUST_NONE : TRUST_FULL;
	result = count_request(traffic, exchange, trust);
	if (result <= 0)
		return result;
	if (!vector_push(&traffic->deferred, ((struct deferred){ connection->socket, exchange })))
		return -ENOMEM;
	exchange_keep(exchange);
	return 0;
}

/* A stream that only comes in, such as a log, may well be read in batches. */
static int take_unread(struct connection *connection, const struct exchange *unread, void *context)
{
	struct traffic *traffic = context;
	const struct track *reader = tracks_find(&traffic->tracks, unread->reader);
	uint64_t ns = span_length(exchange_span(unread));
	const struct slices *slices = NULL;
	bool has_failed = false;
	struct service *service;

	if (!reader || !reader->who.is_selected)
		return 0;
	service = traffic_service(traffic, &reader->who);
	if (!service)
		return -ENOMEM;
	reader->process->pushes |= connection->has_sent;
	service->streams += connection->counted_in != traffic->start_ns;
	connection->counted_in = traffic->start_ns;
	if (!connection->has_sent)
		return 0;
	if (latencies_want_split(&service->unread, ns, unread->weight))
		slices = split(traffic, unread, &has_failed);
	return has_failed ? -ENOMEM : latencies_add(&service->unread, ns, unread->weight, slices);
}

void traffic_init(struct traffic *traffic, const struct traffic_opts *opts,
		  const struct blame_source *source)
{
	const struct connection_sink sink = { take_exchange, take_unread, traffic };

	*traffic = (struct traffic){ *opts, *source, tracks_empty(source->logs),
				     .steps = STEPS_OF_A_BATCH };
	traffic->connections = connections_empty(&traffic->tracks, sink, opts->tick_ns);
}

void traffic_release(struct traffic *traffic)
{
	foreach (deferred, &traffic->deferred)
		exchange_drop(deferred->request);
	free(traffic->deferred.items);
	free(traffic->slices.items);
	connections_release(&traffic->connections);
	tracks_release(&traffic->tracks);
}

static bool is_in_doubt(const struct traffic *traffic, const struct exchange *request)
{
	const struct track *writer = tracks_find(&traffic->tracks, request->writer);

	return request->is_guessed || (writer && writer->process->pushes);
}

/* Those that ended by `ended_ns` count, unless their connection has given cause for doubt. */
static int settle_deferred(struct traffic *traffic, uint64_t ended_ns)
{
	size_t kept = 0;
	int result = 0;

	foreach (deferred, &traffic->deferred) {
		struct exchange *request = deferred->request;
		const struct connection *connection = connections_find(
			&traffic->connections, deferred->socket, request->tag, true);
		enum trust trust = connection ? connection_trust(connection) : TRUST_FULL;

		if (result || (trust == TRUST_NOT_YET && request->end_ns > ended_ns)) {
			traffic->deferred.items[kept++] = *deferred;
			continue;
		}
		if (trust == TRUST_NOT_YET)
			trust = is_in_doubt(traffic, request) ? TRUST_NONE : TRUST_FULL;
		result = count_request(traffic, request, trust);
		exchange_drop(request);
	}
	traffic->deferred.count = kept;
	return result;
}

int traffic_tend(struct traffic *traffic, uint64_t now_ns)
{
	int result = connections_finish(&traffic->connections,
					span_ending_at(now_ns, SILENCE_NS).start_ns);

	if (!result)
		result = settle_deferred(traffic, span_ending_at(now_ns, DEFERRED_NS).start_ns);
	if (tracks_are_full(&traffic->tracks) || now_ns > traffic->trimmed_ns + TRIM_PERIOD_NS)
		tracks_trim(&traffic->tracks, now_ns);
	if (now_ns > traffic->trimmed_ns + TRIM_PERIOD_NS) {
		connections_trim(&traffic->connections, now_ns);
		traffic->trimmed_ns = now_ns;
	}
	traffic->steps = STEPS_OF_A_BATCH;
	return result;
}

int traffic_flush(struct traffic *traffic)
{
	int result = connections_finish(&traffic->connections, UINT64_MAX);

	return result ? result : settle_deferred(traffic, UINT64_MAX);
}
