#include "cmd/serve/exporter.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/files.h"
#include "cli/command.h"
#include "cmd/serve/metrics.h"
#include "cmd/serve/group_reader.h"
#include "cmd/serve/http.h"
#include "cmd/serve/request_metrics.h"
#include "cmd/serve/usage.h"
#include "cmd/serve/workload_metrics.h"
#include "cmd/serve/workload_totals.h"
#include "sys/workload_paths.h"

#define LEAST_PATIENCE_NS (5 * NS_PER_S)

struct exporter {
	struct exporter_opts opts;
	int listener;
	struct http *http;
	struct group_reader *groups;
	bool groups_failing;
	uint64_t map_bytes;
	_Atomic uint64_t updated_ns;
	pthread_mutex_t lock; /* of what follows; never held across I/O */
	struct label_sets *series;
	struct workload_totals *workloads; /* NULL without causes */
	uint64_t dropped;
	uint64_t discarded;
	struct workload_losses losses;
};

static int open_exporter(struct exporter *exporter, struct error *err)
{
	int result = group_reader_new(exporter->opts.pin_dir, &exporter->groups, err);

	if (result)
		return result;
	exporter->series = series_new(exporter->opts.max_series);
	if (exporter->opts.with_causes)
		exporter->workloads = workload_totals_new(exporter->opts.max_series,
							  exporter->opts.hides_processes);
	if (!exporter->series || (exporter->opts.with_causes && !exporter->workloads))
		return error_no_memory(err);
	exporter->listener = address_listen(&exporter->opts.address, err);
	return MIN(exporter->listener, 0);
}

int exporter_new(const struct exporter_opts *opts, struct exporter **out, struct error *err)
{
	struct exporter *exporter = malloc(sizeof(*exporter));
	int result;

	if (!exporter)
		return error_no_memory(err);
	*exporter = (struct exporter){ .opts = *opts,
				       .listener = -1,
				       .lock = PTHREAD_MUTEX_INITIALIZER };
	result = open_exporter(exporter, err);
	if (result)
		exporter_free(exporter);
	else
		*out = exporter;
	return result;
}

void exporter_free(struct exporter *exporter)
{
	if (!exporter)
		return;
	http_stop(exporter->http);
	close_if_open(exporter->listener);
	group_reader_free(exporter->groups);
	label_sets_free(exporter->series);
	workload_totals_free(exporter->workloads);
	free(exporter);
}

const union address *exporter_address(const struct exporter *exporter)
{
	return &exporter->opts.address;
}

static void render_groups(FILE *out, struct exporter *exporter)
{
	const struct decision_entry *entries = NULL;
	/* Taken first: a delay after the reading must not make a renewed lease look expired. */
	uint64_t now_ns = monotonic_ns();
	struct error err;
	int count = group_reader_read(exporter->groups, &entries, &err);

	if (count < 0 && !exporter->groups_failing)
		note("the metrics lack the governed groups: %s", err.text);
	exporter->groups_failing = count < 0;
	metrics_print_groups(out, entries, count, now_ns);
}

static struct series_snapshot *take_snapshot(struct exporter *exporter)
{
	struct series_snapshot *snapshot;

	pthread_mutex_lock(&exporter->lock);
	snapshot = series_snapshot(exporter->series);
	if (snapshot) {
		snapshot->limit = exporter->opts.max_series;
		snapshot->dropped = exporter->dropped;
		snapshot->discarded = exporter->discarded;
	}
	pthread_mutex_unlock(&exporter->lock);
	return snapshot;
}

/* `out` is memory. These lines are too few to be worth a snapshot. */
static void render_workloads(FILE *out, struct exporter *exporter)
{
	pthread_mutex_lock(&exporter->lock);
	workload_metrics_print(out, workload_totals_sets(exporter->workloads));
	if (exporter->opts.with_requests)
		request_metrics_print(out, exporter->workloads);
	workload_losses_print(out, &exporter->losses);
	pthread_mutex_unlock(&exporter->lock);
}

static int render(FILE *out, void *context)
{
	struct exporter *exporter = context;
	struct series_snapshot *snapshot = take_snapshot(exporter);

	if (!snapshot)
		return -ENOMEM;
	metrics_print_waits(out, &exporter->opts.keys, snapshot);
	free(snapshot);
	if (exporter->workloads)
		render_workloads(out, exporter);
	render_groups(out, exporter);
	usage_print(out, exporter->map_bytes);
	return 0;
}

static bool is_healthy(void *context)
{
	struct exporter *exporter = context;
	uint64_t patience_ns = MAX(3 * exporter->opts.interval_ns, LEAST_PATIENCE_NS);

	return monotonic_ns() < exporter->updated_ns + patience_ns;
}

int exporter_start(struct exporter *exporter, uint64_t map_bytes, struct error *err)
{
	const struct http_content content = { render, is_healthy, exporter };
	int listener = exporter->listener;

	exporter->listener = -1;
	exporter->map_bytes = map_bytes;
	exporter->updated_ns = monotonic_ns();
	return http_start(listener, &content, &exporter->http, err);
}

static unsigned int hidden_keys(const struct exporter *exporter, const struct key *key)
{
	unsigned int hidden =
		ID_KEYS | KEY_BIT(KEY_COMM) | KEY_BIT(KEY_PROCESS) | KEY_BIT(KEY_WAKER);

	if (!exporter->opts.hides_processes)
		return 0;
	if (key->workload && workload_form(key->workload) == FORM_OF_PROCESS)
		hidden |= KEY_BIT(KEY_WORKLOAD);
	return hidden;
}

static void add_rows(struct exporter *exporter, struct table *table)
{
	const struct table_totals *totals = table_totals(table);
	const struct key_list *keys = &exporter->opts.keys;
	char labels[SERIES_LABELS_SIZE];
	size_t count;
	struct row **rows = table_rows(table, &count);

	for (size_t i = 0; i < count; i++) {
		unsigned int hidden = hidden_keys(exporter, &rows[i]->key);
		bool has_labels = key_list_mask(keys) & ~hidden &&
				  metrics_labels(labels, keys, hidden, rows[i]);

		series_add(exporter->series, has_labels ? labels : NULL, rows[i]);
	}
	label_sets_end_interval(exporter->series, totals->end_ns, exporter->opts.expire_ns);
	exporter->dropped += totals->dropped;
	exporter->discarded += totals->discarded;
}

static int add_threads(struct exporter *exporter, const struct interval *interval,
		       const struct namer *names)
{
	int result = workload_totals_add(exporter->workloads, interval, names);

	exporter->losses.long_waits += interval->lost_waits;
	exporter->losses.slow_requests += interval->lost_requests;
	exporter->losses.connections += !!(interval->blind_spots & BLIND_TO_CONNECTIONS);
	exporter->losses.records += interval->lost_records;
	label_sets_end_interval(workload_totals_sets(exporter->workloads),
				table_totals(interval->table)->end_ns, exporter->opts.expire_ns);
	return result;
}

int exporter_add(struct exporter *exporter, const struct interval *interval,
		 const struct namer *names, struct history_losses history, struct error *err)
{
	int result;

	pthread_mutex_lock(&exporter->lock);
	exporter->losses.history = history;
	add_rows(exporter, interval->table);
	result = exporter->workloads ? add_threads(exporter, interval, names) : 0;
	pthread_mutex_unlock(&exporter->lock);
	exporter->updated_ns = monotonic_ns();
	http_mark_stale(exporter->http);
	return result ? error_no_memory(err) : 0;
}
