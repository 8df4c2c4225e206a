#include "cmd/why/print_requests.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "cmd/why/print.h"
#include "explain/shares.h"

enum {
	PEERS_ON_A_SCREEN = 3,
	LEAST_PERCENT = 3,
	PEER_COLUMNS = 22,
};

static int print_group(FILE *out, const char *label, const struct latencies *latencies,
		       enum request_group group, const struct namer *names)
{
	int at = fprintf(out, "  %-10s", label);
	struct shares shares;

	shares_of_group(&shares, latencies, group, names);
	for (size_t i = 0; i < shares.count; i++) {
		const char *words = part_words(shares.items[i].part);
		double percent = 100.0 * shares.items[i].ns / shares.total_ns;

		if (percent < LEAST_PERCENT || at + (int)strlen(words) + 8 > TEXT_COLUMNS)
			break;
		at += fprintf(out, "   %s %.0f%%", words, percent);
	}
	fputc('\n', out);
	return string_pool_release(&shares.strings);
}

static void print_percentiles(FILE *out, const struct latencies *latencies)
{
	fprintf(out, "   p50 %s   p99 %s",
		format_duration(latencies_percentile(latencies, 500)).text,
		format_duration(latencies_percentile(latencies, 990)).text);
}

int latencies_print(FILE *out, const struct service *service, const struct namer *names)
{
	bool has_requests = service->requests.count || service->open.count;
	const struct latencies *latencies = has_requests ? &service->requests : &service->unread;

	if (!has_requests && !latencies->count)
		return 0;
	fprintf(out, "  %-10s", has_requests ? "latency" : "unread");
	if (latencies->count) {
		print_percentiles(out, latencies);
		fprintf(out, "   max %s", format_duration(latencies->max_ns).text);
	}
	if (service->open.count)
		fprintf(out, "   %" PRIu64 " open", service->open.count);
	if (service->open.oldest_ns > latencies->max_ns)
		fprintf(out, ", for up to %s", format_duration(service->open.oldest_ns).text);
	fputc('\n', out);
	if (!latencies->count)
		return 0;
	return print_group(out, "typical", latencies, TYPICAL, names) ||
			       print_group(out, "slowest", latencies, SLOWEST, names)
		       ? -ENOMEM
		       : 0;
}

void calls_print(FILE *out, const struct service *service, const struct namer *names)
{
	for (size_t i = 0; i < MIN(service->calls.count, PEERS_ON_A_SCREEN); i++) {
		const struct peer_calls *calls = &service->calls.items[i];
		char fitted[FITTED_SIZE(PEER_COLUMNS)];
		struct peer_text peer = peer_name(&calls->peer, names);

		fprintf(out, "  %-10s   %s   %" PRIu64, i ? "" : "calls",
			text_fit(fitted, sizeof(fitted), peer.text, WHOLE_STRING,
				 MIN(text_columns(peer.text, WHOLE_STRING), PEER_COLUMNS)),
			calls->latencies.count);
		if (calls->latencies.count)
			print_percentiles(out, &calls->latencies);
		if (calls->open)
			fprintf(out, "  %" PRIu64 " open", calls->open);
		fputc('\n', out);
	}
}

void request_print_heading(FILE *out)
{
	fprintf(out, "%-12s %-15s %7s %9s %-11s %4s %s\n", "TIME", "COMM", "TID", "LAT(us)", "PART",
		"", "CULPRIT");
}

int request_print(FILE *out, const struct ended_request *request, uint64_t realtime_ns,
		  const struct namer *names)
{
	char comm[FITTED_SIZE(COMM_SIZE)];
	const struct share *leader;
	struct shares shares;

	shares_of_request(&shares, request->slices, names);
	leader = shares.items;
	time_of_day_print(out, realtime_ns, true);
	fprintf(out, " %s %7" PRIu32 " %9" PRIu64 " %-11s %3.0f%%",
		text_fit(comm, sizeof(comm), request->who->comm, COMM_SIZE, COMM_SIZE - 1),
		request->who->tid, shares.total_ns / NS_PER_US, part_name(leader->part),
		100.0 * leader->ns / MAX(shares.total_ns, 1));
	if (leader->detail_name)
		fprintf(out, " %s", leader->detail);
	if (leader->peer) {
		fputc(' ', out);
		text_print(out, leader->peer, WHOLE_STRING, 0);
	}
	if (leader->who.comm) {
		fputc(' ', out);
		text_print(out, leader->who.comm, WHOLE_STRING, 0);
		fprintf(out, "[%" PRIu64 "]", leader->who.tid ? leader->who.tid : leader->who.pid);
	}
	fputc('\n', out);
	return string_pool_release(&shares.strings);
}
