/* Made-up requests, already split. */
#pragma once

#include "unit/made_up_facts.h"

static inline void add_requests(struct latencies *latencies, uint64_t count, struct slice *items,
				size_t slice_count)
{
	const struct slices slices = { items, slice_count, slice_count };
	uint64_t ns = 0;

	foreach (slice, &slices)
		ns += slice->ns;
	while (count--)
		assert_int_equal(latencies_add(latencies, ns, 1, &slices), 0);
}

static inline struct peer random_peer(uint64_t *seed)
{
	return (struct peer){ { 1, next_random(seed) % 2 }, 80, PROTOCOL_TCP };
}

static inline struct chain random_chain(uint64_t ns, uint64_t *seed)
{
	struct chain chain = { next_random(seed) % (MAX_LINKS + 1), .ns = ns };

	for (uint32_t i = 0; i < chain.length; i++) {
		struct link *link = &chain.links[i];

		link->who = next_random(seed) % 2 ? identity("holder", 1 + i, 1 + i)
						  : identity("app", 1000, 0);
		link->ns = ns >> i;
		link->activity = next_random(seed) % LINK_STATES;
		link->cause = next_random(seed) % CAUSES;
		link->is_shared = next_random(seed) % 2;
		link->behind = holder_key_of(&link->who, false);
		link->peer = random_peer(seed);
	}
	return chain;
}

static inline struct slice random_slice(unsigned int part, uint64_t ns, uint64_t *seed)
{
	struct slice slice = {
		.key.part = part,
		.ns = ns,
		.longest = span_ending_at(START_NS + next_random(seed) % SPAN_NS, ns),
		.thread = identity("app", 1000, 0),
	};

	slice.chain = random_chain(ns, seed);
	if (part == IN_BACKEND || part == IN_NETWORK)
		slice.key.peer = random_peer(seed);
	if (part == IN_NETWORK)
		slice.key.detail = next_random(seed) % HOLD_REASONS;
	if (part == IN_QUEUE)
		slice.key.detail = IN_WORK + next_random(seed) % (PARTS - IN_WORK);
	return slice;
}

static inline void add_random_requests(struct latencies *latencies, uint64_t *seed)
{
	struct slice slices[2];

	for (size_t i = 0; i < ARRAY_SIZE(slices); i++) {
		unsigned int part = next_random(seed) % PARTS;
		uint64_t ns = next_random(seed) % (400 * MS);

		slices[i] = random_slice(part, 1 + (ns >> next_random(seed) % 8), seed);
	}
	add_requests(latencies, 1 + next_random(seed) % 5, slices, ARRAY_SIZE(slices));
}

/* Any mixture of ended requests, streams and open requests. */
static inline void random_service(struct service *service, uint64_t *seed)
{
	for (uint64_t count = next_random(seed) % 4; count; count--)
		add_random_requests(next_random(seed) % 4 ? &service->requests : &service->unread,
				    seed);
	service->workers = next_random(seed) % 3;
	if (next_random(seed) % 4)
		return;
	service->open.count = service->open.stuck = 1 + next_random(seed) % 3;
	service->open.oldest_ns = UNANSWERED_NS + next_random(seed) % SPAN_NS;
	service->open.is_older = next_random(seed) % 2;
	service->open.has_call = next_random(seed) % 2;
	service->open.peer = random_peer(seed);
	service->open.pid = 1000 + next_random(seed) % 3;
}
