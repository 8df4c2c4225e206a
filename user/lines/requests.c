#include "lines/requests.h"

#include <errno.h>

#include "explain/shares.h"
#include "explain/unseen.h"

static void share_json(struct json *json, const struct share *share)
{
	json_begin_object(json, NULL);
	json_string(json, "part", part_name(share->part));
	json_uint(json, "ns", share->ns);
	if (share->who.comm) {
		json_string(json, "comm", share->who.comm);
		json_uint(json, "pid", share->who.pid);
		json_string(json, "workload", share->who.workload);
	}
	if (share->detail_name)
		json_string(json, share->detail_name, share->detail);
	if (share->peer)
		json_string(json, "peer", share->peer);
	json_end_object(json);
}

/* Releases them. */
static int shares_json(struct json *json, const char *key, struct shares *shares)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < shares->count; i++)
		share_json(json, &shares->items[i]);
	json_end_array(json);
	return string_pool_release(&shares->strings);
}

static int latencies_json(struct json *json, const struct latencies *latencies,
			  const struct namer *names)
{
	static const char *const groups[GROUPS] = { "typical", "slowest" };
	int result = 0;

	json_uint(json, "count", latencies->count);
	json_uint(json, "p50_ns", latencies_percentile(latencies, 500));
	json_uint(json, "p90_ns", latencies_percentile(latencies, 900));
	json_uint(json, "p99_ns", latencies_percentile(latencies, 990));
	json_uint(json, "max_ns", latencies->max_ns);
	json_begin_array(json, "fine");
	foreach (band, &latencies->bands)
		if (band->count)
			json_bucket(json, fine_bounds(band->index).low,
				    fine_bounds(band->index).high, band->count);
	json_end_array(json);
	for (int group = 0; group < GROUPS; group++) {
		struct shares shares;

		shares_of_group(&shares, latencies, group, names);
		result = shares_json(json, groups[group], &shares) ? -ENOMEM : result;
	}
	return result;
}

static int service_json(struct json *json, const struct service *service,
			const struct interval *interval, const struct namer *names)
{
	int result;

	json_begin_object(json, "requests");
	result = latencies_json(json, &service->requests, names);
	json_uint(json, "open", service->open.count);
	json_uint(json, "oldest_open_ns", service->open.oldest_ns);
	json_uint(json, "streams", service->streams);
	json_double(json, "seen_share", interval_seen_share(interval));
	if (service->unread.count) {
		json_begin_object(json, "unread");
		result = latencies_json(json, &service->unread, names) ? -ENOMEM : result;
		json_end_object(json);
	}
	json_end_object(json);
	return result;
}

static void calls_json(struct json *json, const struct service *service, const struct namer *names)
{
	json_begin_array(json, "calls");
	foreach (calls, &service->calls) {
		json_begin_object(json, NULL);
		json_string(json, "peer", peer_name(&calls->peer, names).text);
		if (calls->backend.kernel_tid)
			json_string(json, "workload", workload_of(names, &calls->backend).name);
		else
			json_null(json, "workload");
		json_uint(json, "count", calls->latencies.count);
		json_uint(json, "open", calls->open);
		json_uint(json, "p50_ns", latencies_percentile(&calls->latencies, 500));
		json_uint(json, "p99_ns", latencies_percentile(&calls->latencies, 990));
		json_end_object(json);
	}
	json_end_array(json);
}

int requests_json(struct json *json, const struct summary *summary, const struct interval *interval,
		  const struct namer *names)
{
	struct unseen_list unseen = unseen_of(summary, interval);
	int result = 0;

	if (service_is_seen(&summary->service))
		result = service_json(json, &summary->service, interval, names);
	else
		json_null(json, "requests");
	calls_json(json, &summary->service, names);
	json_double(json, "cpus_used", summary_cpus_used(summary));
	json_begin_array(json, "unseen");
	for (size_t i = 0; i < unseen.count; i++)
		json_string(json, NULL, unseen.items[i]);
	json_end_array(json);
	return result;
}

int request_line_write(FILE *out, const struct ended_request *request, uint64_t realtime_ns,
		       const char *trace, const struct namer *names)
{
	struct json json = json_begin_line(out, "request", 1);
	const struct exchange *exchange = request->exchange;
	struct shares shares;
	int result;

	json_time(&json, "time", realtime_ns);
	json_uint(&json, "end_ns", exchange->end_ns);
	json_uint(&json, "latency_ns", span_length(exchange_span(exchange)));
	json_name(&json, "comm", request->who->comm, COMM_SIZE);
	json_uint(&json, "pid", request->who->pid);
	json_uint(&json, "tid", request->who->tid);
	json_string(&json, "workload", workload_of(names, request->who).name);
	json_string(&json, "peer", peer_name(&exchange->peer, names).text);
	json_string(&json, "part", part_name(slices_leader(request->slices)->key.part));
	if (trace)
		json_string(&json, "trace", trace);
	shares_of_request(&shares, request->slices, names);
	result = shares_json(&json, "parts", &shares);
	json_end_line(&json);
	return result;
}
