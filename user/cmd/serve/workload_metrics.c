#include "cmd/serve/workload_metrics.h"

#include <inttypes.h>

#include "base/text.h"
#include "cmd/serve/exposition.h"
#include "cmd/serve/workload_totals.h"

#define RUN "wakelat_workload_run_seconds_total"
#define WAIT "wakelat_workload_wait_seconds_total"
#define BEHIND "wakelat_workload_behind_seconds_total"
#define STALLS "wakelat_workload_stalls_total"
#define LOST "wakelat_lost_total"

static const char *const victim_labels[] = { "workload", "namespace", "pod", "container" };
static const char *const culprit_labels[] = { "culprit_workload", "culprit_namespace",
					      "culprit_pod", "culprit_container" };

/*
 * Empty labels are written too. Under honor_labels, they keep Prometheus from filling in the pod
 * that serve itself runs in.
 */
static const char *format_labels(struct label_text *out, const char *const names[4],
				 const char *packed)
{
	struct labels labels = { out->text, sizeof(out->text), 0 };
	struct workload workload = { .namespace = "", .pod = "", .container = "" };

	if (packed)
		workload = workload_of_labels(packed);
	labels_add(&labels, names[0], workload.name, WHOLE_STRING);
	labels_add_plain(&labels, names[1], workload.namespace, WHOLE_STRING);
	labels_add_plain(&labels, names[2], workload.pod, WHOLE_STRING);
	labels_add_plain(&labels, names[3], workload.container, WHOLE_STRING);
	return out->text;
}

const char *workload_labels(struct label_text *out, const char *packed)
{
	return format_labels(out, victim_labels, packed);
}

static void print_run(const char *packed, const void *counted, void *out)
{
	const struct workload_counts *counts = counted;
	struct label_text victim;

	fprintf(out, RUN "{%s} %s\n", workload_labels(&victim, packed),
		exposition_seconds(counts->run_ns).text);
}

/* Every cause is there from the start, as rate() misses the first value of a new series. */
static void print_waits(const char *packed, const void *counted, void *out)
{
	const struct workload_counts *counts = counted;
	struct label_text victim;

	workload_labels(&victim, packed);
	for (int cause = 0; cause < CAUSES; cause++)
		fprintf(out, WAIT "{%s,cause=\"%s\"} %s\n", victim.text, cause_names[cause],
			exposition_seconds(counts->wait_ns[cause]).text);
}

static void print_stalls(const char *packed, const void *counted, void *out)
{
	const struct workload_counts *counts = counted;
	struct label_text victim;

	workload_labels(&victim, packed);
	for (int cause = 0; cause < CAUSES; cause++)
		fprintf(out, STALLS "{%s,cause=\"%s\"} %" PRIu64 "\n", victim.text,
			cause_names[cause], counts->stalls[cause]);
}

static void print_pair(FILE *out, const char *victim, const char *packed, uint64_t ns)
{
	struct label_text culprit;

	fprintf(out, BEHIND "{%s,%s} %s\n", victim, format_labels(&culprit, culprit_labels, packed),
		exposition_seconds(ns).text);
}

static void print_culprits(const char *packed, const void *counted, void *out)
{
	const struct culprits *culprits = &((const struct workload_counts *)counted)->culprits;
	struct label_text victim;

	workload_labels(&victim, packed);
	for (int i = 0; i < CULPRIT_SLOTS; i++)
		if (culprits->slots[i].rank.is_listed)
			print_pair(out, victim.text, culprits->slots[i].who->labels,
				   culprits->slots[i].ns);
	print_pair(out, victim.text, NULL, culprits->other_ns);
}

void workload_metrics_print(FILE *out, struct label_sets *sets)
{
	exposition_describe(out, RUN, "counter", "Time that a workload's threads were on a CPU.");
	label_sets_visit(sets, print_run, out);
	exposition_describe(out, WAIT, "counter",
			    "Time that they waited for a CPU, by cause, with waits that go on.");
	label_sets_visit(sets, print_waits, out);
	exposition_describe(out, BEHIND, "counter",
			    "Their waiting time from contention, by who held the CPU.");
	label_sets_visit(sets, print_culprits, out);
	exposition_describe(out, STALLS, "counter",
			    "Their waits of at least --stall, by each one's leading cause.");
	label_sets_visit(sets, print_stalls, out);
	exposition_single(out, "wakelat_workloads", "gauge",
			  "Workloads that have series, besides \"other\".",
			  label_sets_listed(sets));
}

void workload_losses_print(FILE *out, const struct workload_losses *losses)
{
	const struct {
		const char *what;
		uint64_t count;
	} counts[] = {
		{ "long_waits", losses->long_waits },
		{ "records", losses->records },
		{ "slow_requests", losses->slow_requests },
		{ "connections", losses->connections },
		{ "history_lines", losses->history.lines },
		{ "history_writes", losses->history.writes },
		{ "history_traces", losses->history.traces },
	};

	exposition_describe(out, LOST, "counter", "What could not be read or written in time.");
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		fprintf(out, LOST "{what=\"%s\"} %" PRIu64 "\n", counts[i].what, counts[i].count);
}
