#include "explain/service.h"

#include <errno.h>

void service_release(struct service *service)
{
	latencies_release(&service->requests);
	latencies_release(&service->unread);
	foreach (calls, &service->calls)
		latencies_release(&calls->latencies);
	free(service->calls.items);
}

struct peer_calls *service_calls(struct service *service, const struct peer *peer)
{
	static const struct peer others;

	foreach (calls, &service->calls)
		if (!memcmp(&calls->peer, peer, sizeof(*peer)))
			return calls;
	if (service->calls.count >= PEERS_KEPT && memcmp(peer, &others, sizeof(others)))
		return service_calls(service, &others);
	if (!vector_push(&service->calls, (struct peer_calls){ .peer = *peer }))
		return NULL;
	return &service->calls.items[service->calls.count - 1];
}

void open_requests_add(struct open_requests *into, const struct open_requests *from)
{
	struct open_requests sum = from->oldest_ns > into->oldest_ns ? *from : *into;

	sum.count = into->count + from->count;
	sum.stuck = into->stuck + from->stuck;
	sum.unproven = into->unproven + from->unproven;
	*into = sum;
}

int service_merge(struct service *into, const struct service *from)
{
	into->streams += from->streams;
	into->workers += from->workers;
	into->doubtful += from->doubtful;
	into->replied_ns = MAX(into->replied_ns, from->replied_ns);
	open_requests_add(&into->open, &from->open);
	foreach (added, &from->calls) {
		struct peer_calls *calls = service_calls(into, &added->peer);

		if (!calls || latencies_merge(&calls->latencies, &added->latencies))
			return -ENOMEM;
		calls->open += added->open;
		calls->sum_ns += added->sum_ns;
		if (added->backend.kernel_tid)
			calls->backend = added->backend;
	}
	return latencies_merge(&into->requests, &from->requests) ||
			       latencies_merge(&into->unread, &from->unread)
		       ? -ENOMEM
		       : 0;
}

bool service_is_seen(const struct service *service)
{
	return service->requests.count || service->open.count || service->streams;
}
