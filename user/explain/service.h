/* The requests and calls of some threads, in an interval. */
#pragma once

#include "explain/latencies.h"

enum {
	PEERS_KEPT = 64 /* calls to further ones are summed under a peer of all zeros */
};

struct peer_calls {
	struct peer peer;
	struct identity backend; /* all zeros for another machine */
	uint64_t open;
	uint64_t sum_ns;
	struct latencies latencies; /* without parts */
};

/* Those that were seen to await their answer when the interval ended. */
struct open_requests {
	uint64_t count;
	uint64_t stuck;	   /* of those, open for UNANSWERED_NS */
	uint64_t unproven; /* bytes with no answer, and no evidence that one is owed */
	/* Of the oldest. */
	uint64_t oldest_ns;
	bool is_older;		  /* than that, as it was open before we looked */
	bool reader_is_elsewhere; /* no thread waits for its socket */
	bool has_call;
	struct peer peer; /* of the call that it waits for */
	uint32_t pid;
	uint32_t reader; /* the kernel's tid, or 0 */
};

/* All zeros is empty. */
struct service {
	struct identity who; /* only as much of it as the reports tell apart; the key of a map */
	struct latencies requests;
	struct latencies unread; /* the bytes of streams */
	uint64_t streams;
	uint64_t workers;  /* threads that answered */
	uint64_t doubtful; /* turns of bytes that were left out, as they may have been no request */
	uint64_t replied_ns;
	struct open_requests open;
	VECTOR(struct peer_calls) calls;
};

void service_release(struct service *service);

/* Finds or adds; NULL without memory. */
struct peer_calls *service_calls(struct service *service, const struct peer *peer);

void open_requests_add(struct open_requests *into, const struct open_requests *from);

/* Returns 0 or -ENOMEM. */
int service_merge(struct service *into, const struct service *from);

/* Whether any request was seen, ended or open, or any stream. */
bool service_is_seen(const struct service *service);
