/* The same for an interval's services and disks. Requests are saved as they were split. */
#pragma once

#include "programs/facts_codec.h"

/* Makes room for what a vector is about to be read into. */
#define ROOM(vector, key)                                                                          \
	do {                                                                                       \
		size_t wanted = 0;                                                                 \
                                                                                                   \
		for (struct field list = field_member(codec->in, key), item = { 0 };               \
		     !codec->out && field_next(list, &item);)                                      \
			wanted++;                                                                  \
		must(codec->out || !wanted ||                                                      \
		     ((vector)->items = calloc(wanted, sizeof(*(vector)->items))));                \
		(vector)->capacity += wanted;                                                      \
	} while (0)

static void code_peer(struct codec *codec, struct peer *peer)
{
	uint64_t high = peer->address[0], low = peer->address[1];

	code_uint(codec, "address_0", &high);
	code_uint(codec, "address_1", &low);
	peer->address[0] = high;
	peer->address[1] = low;
	NUMBER(peer, port);
	NUMBER(peer, protocol);
	if (peer->protocol == PROTOCOL_UNIX)
		code_label_of(codec, "path", LABEL_PATH, high);
}

static void code_holder_key(struct codec *codec, const char *key, struct holder_key *who)
{
	struct holder holder = { *who, 0 };

	if (codec->out ? *who->comm : field_member(codec->in, key).at != NULL)
		code_object(codec, key, code_holder, &holder);
	*who = holder.key;
}

static void code_link(struct codec *codec, void *value)
{
	struct link *link = value;

	code_someone(codec, "who", &link->who);
	NUMBER(link, ns);
	NUMBER(link, activity);
	NUMBER(link, cause);
	NUMBER(link, is_shared);
	code_holder_key(codec, "behind", &link->behind);
	code_peer(codec, &link->peer);
}

static void code_holdup(struct codec *codec, void *value)
{
	struct holdup *holdup = value;
	struct slice *slice = &holdup->slice;
	size_t links = slice->chain.length, recent = MIN(holdup->incidents, RECENT_INCIDENTS);

	NUMBER(slice, key.part);
	code_holder_key(codec, "who", &slice->key.who);
	code_peer(codec, &slice->key.peer);
	NUMBER(slice, key.detail);
	if (slice->key.part == IN_DISK || slice->key.part == IN_KERNEL_LOCK)
		code_label_of(codec, "label",
			      slice->key.part == IN_DISK ? LABEL_SYSCALL : LABEL_LOCK,
			      slice->key.detail);
	NUMBER(slice, key.root_state);
	NUMBER(slice, ns);
	NUMBER(slice, thread_ns);
	code_object(codec, "longest", code_span, &slice->longest);
	code_someone(codec, "thread", &slice->thread);
	code_array(codec, "chain", ARRAY_OF(slice->chain.links, &links, code_link, true));
	slice->chain.length = links;
	NUMBER(slice, chain.ns);
	NUMBER(holdup, requests);
	NUMBER(holdup, worst_ns);
	NUMBER(holdup, incidents);
	NUMBER(holdup, incident_ns);
	code_array(codec, "recent", ARRAY_OF(holdup->recent, &recent, code_span, true));
}

static void code_band(struct codec *codec, void *value)
{
	struct band *band = value;

	NUMBER(band, index);
	NUMBER(band, count);
	NUMBER(band, sum_ns);
	NUMBER(band, seen_count);
	NUMBER(band, seen_ns);
	NUMBER(band, split_count);
	ROOM(&band->ns, "ns");
	band->ns.count = codec->out ? band->ns.count : band->ns.capacity;
	code_wholes(codec, "ns", band->ns.items, band->ns.count);
}

static void code_latencies(struct codec *codec, void *value)
{
	struct latencies *latencies = value;

	NUMBER(latencies, count);
	NUMBER(latencies, max_ns);
	ROOM(&latencies->bands, "bands");
	code_array(codec, "bands", VECTOR_OF(&latencies->bands, code_band));
	ROOM(&latencies->holdups, "holdups");
	code_array(codec, "holdups", VECTOR_OF(&latencies->holdups, code_holdup));
}

static void code_calls(struct codec *codec, void *value)
{
	struct peer_calls *calls = value;

	code_peer(codec, &calls->peer);
	code_someone(codec, "backend", &calls->backend);
	NUMBER(calls, open);
	NUMBER(calls, sum_ns);
	code_object(codec, "latencies", code_latencies, &calls->latencies);
}

static void code_service(struct codec *codec, void *value)
{
	struct service *service = value;

	code_object(codec, "who", code_identity, &service->who);
	code_object(codec, "requests", code_latencies, &service->requests);
	code_object(codec, "unread", code_latencies, &service->unread);
	NUMBER(service, streams);
	NUMBER(service, workers);
	NUMBER(service, doubtful);
	NUMBER(service, replied_ns);
	NUMBER(service, open.count);
	NUMBER(service, open.stuck);
	NUMBER(service, open.unproven);
	NUMBER(service, open.oldest_ns);
	NUMBER(service, open.is_older);
	NUMBER(service, open.reader_is_elsewhere);
	NUMBER(service, open.has_call);
	code_peer(codec, &service->open.peer);
	NUMBER(service, open.pid);
	NUMBER(service, open.reader);
	ROOM(&service->calls, "calls");
	code_array(codec, "calls", VECTOR_OF(&service->calls, code_calls));
}

static void code_disk(struct codec *codec, void *value)
{
	struct disk_traffic *traffic = value;

	code_comm(codec, "disk", traffic->disk);
	code_object(codec, "who", code_identity, &traffic->who);
	NUMBER(traffic, bytes);
	NUMBER(traffic, count);
}
