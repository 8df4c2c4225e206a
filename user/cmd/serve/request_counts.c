#include "cmd/serve/request_counts.h"

static void add_open(struct open_count *into, struct open_count from)
{
	if (from.scan > into->scan)
		*into = (struct open_count){ .scan = from.scan };
	if (from.scan < into->scan)
		return;
	into->count += from.count;
	into->oldest_ns = MAX(into->oldest_ns, from.oldest_ns);
}

void request_counts_add(struct request_counts *counts, const struct service *service, uint64_t scan)
{
	uint64_t part_ns[PARTS];

	counts->is_served |= service->requests.count || service->open.count;
	counts->has_called |= service->calls.count > 0;
	foreach (band, &service->requests.bands) {
		uint32_t log2 = MAX(log2_of_fine(band->index), REQUESTS_FIRST_LOG2);

		counts->buckets[MIN(log2 - REQUESTS_FIRST_LOG2, REQUESTS_BUCKETS - 1)] +=
			band->count;
	}
	latencies_parts(&service->requests, part_ns);
	for (int part = 0; part < PARTS; part++)
		counts->part_ns[part] += part_ns[part];
	add_open(&counts->open,
		 (struct open_count){ scan, service->open.count, service->open.oldest_ns });
}

void request_counts_move(struct request_counts *into, struct request_counts *from, uint64_t now_ns)
{
	into->is_served |= from->is_served;
	into->has_called |= from->has_called;
	for (int i = 0; i < REQUESTS_BUCKETS; i++)
		into->buckets[i] += from->buckets[i];
	for (int part = 0; part < PARTS; part++)
		into->part_ns[part] += from->part_ns[part];
	add_open(&into->open, from->open);
	culprits_move(&into->peers, &from->peers, from->call_ns, from->calls, now_ns);
	*from = (struct request_counts){ 0 };
}
