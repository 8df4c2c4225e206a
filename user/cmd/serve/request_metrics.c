#include "cmd/serve/request_metrics.h"

#include <inttypes.h>

#include "base/text.h"
#include "cmd/serve/exposition.h"
#include "cmd/serve/workload_metrics.h"

struct family;

struct printing {
	FILE *out;
	const struct family *family;
	uint64_t scan; /* the latest */
	struct label_text labels;
};

struct family {
	const char *name;
	const char *type;
	const char *help;
	void (*print)(const struct printing *to, const struct request_counts *counts);
	bool is_of_calls;
};

static void print_histogram(const struct printing *to, const struct request_counts *counts)
{
	uint64_t sum_ns = 0;

	for (int part = 0; part < PARTS; part++)
		sum_ns += counts->part_ns[part];
	exposition_histogram(to->out, to->family->name, to->labels.text, counts->buckets,
			     REQUESTS_BUCKETS, REQUESTS_FIRST_LOG2, sum_ns);
}

/* Every part is there from the start, as rate() misses the first value of a new series. */
static void print_parts(const struct printing *to, const struct request_counts *counts)
{
	for (int part = 0; part < PARTS; part++)
		fprintf(to->out, "%s{%s,part=\"%s\"} %s\n", to->family->name, to->labels.text,
			part_name(part), exposition_seconds(counts->part_ns[part]).text);
}

/* A workload that the latest scan did not find has nothing open any more. */
static struct open_count open_now(const struct printing *to, const struct request_counts *counts)
{
	return counts->open.scan == to->scan ? counts->open : (struct open_count){ 0 };
}

static void print_open(const struct printing *to, const struct request_counts *counts)
{
	fprintf(to->out, "%s{%s} %" PRIu64 "\n", to->family->name, to->labels.text,
		open_now(to, counts).count);
}

static void print_oldest(const struct printing *to, const struct request_counts *counts)
{
	fprintf(to->out, "%s{%s} %s\n", to->family->name, to->labels.text,
		exposition_seconds(open_now(to, counts).oldest_ns).text);
}

static void print_peer(const struct printing *to, const char *peer, uint64_t value, bool is_time)
{
	char text[ESCAPED_SIZE(UNIX_PATH_SIZE) * 2];
	struct labels label = { text, sizeof(text), 0 };

	labels_add(&label, "peer", peer, WHOLE_STRING);
	fprintf(to->out, "%s{%s,%s} ", to->family->name, to->labels.text, text);
	if (is_time)
		fprintf(to->out, "%s\n", exposition_seconds(value).text);
	else
		fprintf(to->out, "%" PRIu64 "\n", value);
}

static void print_peers(const struct printing *to, const struct culprits *peers, bool is_time)
{
	for (const struct culprit_slot *slot = peers->slots; slot < peers->slots + CULPRIT_SLOTS;
	     slot++)
		if (slot->rank.is_listed)
			print_peer(to, slot->who->labels, is_time ? slot->ns : slot->count,
				   is_time);
	print_peer(to, NULL, is_time ? peers->other_ns : peers->other_count, is_time);
}

static void print_calls(const struct printing *to, const struct request_counts *counts)
{
	print_peers(to, &counts->peers, false);
}

static void print_call_time(const struct printing *to, const struct request_counts *counts)
{
	print_peers(to, &counts->peers, true);
}

static void print_workload(const char *packed, const void *counted, void *context)
{
	const struct request_counts *counts = &((const struct workload_counts *)counted)->requests;
	struct printing *to = context;

	if (to->family->is_of_calls ? !counts->has_called : !counts->is_served)
		return;
	workload_labels(&to->labels, packed);
	to->family->print(to, counts);
}

void request_metrics_print(FILE *out, struct workload_totals *totals)
{
	static const struct family families[] = {
		{ "wakelat_workload_request_seconds", "histogram",
		  "From a request's arrival until its reply has left.", print_histogram, false },
		{ "wakelat_workload_request_part_seconds_total", "counter",
		  "The requests' time, by what they were in.", print_parts, false },
		{ "wakelat_workload_open_requests", "gauge",
		  "Requests that are seen to await their answer.", print_open, false },
		{ "wakelat_workload_oldest_request_seconds", "gauge",
		  "The age of the oldest of those.", print_oldest, false },
		{ "wakelat_workload_calls_total", "counter",
		  "Its own calls that were answered, by peer.", print_calls, true },
		{ "wakelat_workload_call_seconds_total", "counter", "The time that those took.",
		  print_call_time, true },
	};
	const struct unseen_shares unseen = workload_totals_unseen(totals);
	struct printing to = { out, .scan = workload_totals_scans(totals) };

	for (to.family = families; to.family < families + ARRAY_SIZE(families); to.family++) {
		exposition_describe(out, to.family->name, to.family->type, to.family->help);
		label_sets_visit(workload_totals_sets(totals), print_workload, &to);
	}
	exposition_describe(out, "wakelat_seen_share", "gauge",
			    "The share of the time for which it was watched, lately.");
	fprintf(out, "wakelat_seen_share{what=\"requests\"} %.3g\n", 1 - unseen.requests);
	fprintf(out, "wakelat_seen_share{what=\"softirqs\"} %.3g\n", 1 - unseen.softirqs);
}
