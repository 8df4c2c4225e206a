#include "history/minute.h"

#include "lines/history.h"
#include "lines/usual.h"

enum {
	MOST_SERVICES = 2048
};

struct summed_service {
	char workload[WORKLOAD_NAME_BYTES];
	bool is_service; /* and no bare process */
	struct latencies requests;
};

struct minute_sums minute_empty(void)
{
	return (struct minute_sums){ .services = HASH_MAP_OF(struct summed_service, workload) };
}

void minute_release(struct minute_sums *minute)
{
	for (size_t i = 0; i < minute->services.count; i++)
		latencies_release(&((struct summed_service *)minute->services.items[i])->requests);
	hash_map_release(&minute->services);
	*minute = minute_empty();
}

static int add_report(struct minute_sums *minute, const struct report *report)
{
	const struct identity *who = &report->summary.parts.items[0]->who;
	struct workload workload = workload_of(report->reports->opts.names, who);
	bool is_service = workload_is_service(&workload, who->process);
	char name[WORKLOAD_NAME_BYTES] = { 0 };
	struct summed_service *service;

	memcpy(name, workload.name, strnlen(workload.name, sizeof(name) - 1));
	/* Bare processes leave half of the room to services. */
	if (minute->services.count >= MOST_SERVICES / (is_service ? 1 : 2) &&
	    !hash_map_find(&minute->services, name)) {
		minute->left_out++;
		return 0;
	}
	service = hash_map_find_or_add(&minute->services, name);
	if (!service)
		return -ENOMEM;
	service->is_service = is_service;
	return latencies_merge(&service->requests, &report->summary.service.requests);
}

int minute_add(struct minute_sums *minute, const struct reports *reports)
{
	minute->span = span_union(minute->span, interval_span(reports->interval));
	minute->unseen_ns += reports->interval->unseen_ns;
	for (size_t i = 0; i < reports->count; i++) {
		const struct summary *summary = &reports->items[i]->summary;

		if (summary->service.requests.count && summary->parts.count &&
		    add_report(minute, reports->items[i]))
			return -ENOMEM;
	}
	return 0;
}

static int write_line(const struct minute_sums *minute, const struct summed_service *service,
		      FILE *out, const struct namer *names)
{
	struct peer_text unused;
	struct outline outline;
	struct json json;

	if (outline_of(&service->requests, names, &outline, &unused))
		return -ENOMEM;
	json = history_line_begin(out, "usual", minute->span);
	json_string(&json, "workload", service->workload);
	outline_json(&json, &outline, 1 - (double)minute->unseen_ns / span_length(minute->span));
	json_end_line(&json);
	return 0;
}

int minute_write(struct minute_sums *minute, FILE *out, struct rations *rations,
		 const struct namer *names)
{
	int left_out = minute->left_out;

	foreach_in_map (const struct summed_service, service, &minute->services) {
		struct ration *ration = &rations->items[LINES_OF_USUAL][service->is_service];
		long start = ftell(out);

		if (!ration_allows(ration, minute->span.end_ns))
			left_out++;
		else if (write_line(minute, service, out, names))
			return -ENOMEM;
		ration_charge(ration, ftell(out) - start, minute->span.end_ns);
	}
	minute_release(minute);
	return left_out;
}
