#include "serve/exporter.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/files.h"
#include "serve/metrics.h"
#include "serve/group_reader.h"
#include "serve/http.h"

struct exporter {
	struct exporter_opts opts;
	int listener;
	struct http *http;
	struct group_reader *groups;
	bool groups_failing;
	pthread_mutex_t lock; /* of `series`; never held across I/O */
	struct series_set series;
};

int exporter_new(const struct exporter_opts *opts, struct exporter **out, struct error *err)
{
	struct exporter *exporter = malloc(sizeof(*exporter));
	struct group_reader *groups;
	int result;

	if (!exporter)
		return error_no_memory(err);
	result = group_reader_new(opts->pin_dir, &groups, err);
	if (result) {
		free(exporter);
		return result;
	}
	*exporter = (struct exporter){ .opts = *opts,
				       .groups = groups,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .series = series_set_new(opts->max_series) };
	exporter->listener = result = address_listen(&exporter->opts.address, err);
	if (result < 0) {
		exporter_free(exporter);
		return result;
	}
	*out = exporter;
	return 0;
}

void exporter_free(struct exporter *exporter)
{
	if (!exporter)
		return;
	http_stop(exporter->http);
	close_if_open(exporter->listener);
	group_reader_free(exporter->groups);
	series_set_release(&exporter->series);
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
		exporter->opts.groups_failed(&err);
	exporter->groups_failing = count < 0;
	metrics_print_groups(out, entries, count, now_ns);
}

static int render(FILE *out, void *context)
{
	struct exporter *exporter = context;
	struct series_snapshot *snapshot;

	pthread_mutex_lock(&exporter->lock);
	snapshot = series_snapshot(&exporter->series);
	pthread_mutex_unlock(&exporter->lock);
	if (!snapshot)
		return -ENOMEM;
	metrics_print_waits(out, &exporter->opts.keys, snapshot);
	free(snapshot);
	render_groups(out, exporter);
	return 0;
}

int exporter_start(struct exporter *exporter, struct error *err)
{
	int listener = exporter->listener;

	exporter->listener = -1;
	return http_start(listener, render, exporter, &exporter->http, err);
}

/* When room is short, it goes to those who wait longest. */
static int longest_first(const void *a, const void *b)
{
	return COMPARE((*(struct row *const *)b)->sum_ns, (*(struct row *const *)a)->sum_ns);
}

void exporter_add(struct exporter *exporter, struct table *table)
{
	const struct table_totals *totals = table_totals(table);
	const struct key_list *keys = &exporter->opts.keys;
	char labels[SERIES_LABELS_SIZE];
	size_t count;
	struct row **rows = table_rows(table, &count);

	if (count)
		qsort(rows, count, sizeof(*rows), longest_first);
	pthread_mutex_lock(&exporter->lock);
	for (size_t i = 0; i < count; i++)
		series_add(&exporter->series,
			   keys->count && metrics_labels(labels, keys, rows[i]) ? labels : NULL,
			   rows[i], totals->end_ns);
	series_expire(&exporter->series,
		      totals->end_ns - MIN(exporter->opts.expire_ns, totals->end_ns));
	exporter->series.dropped += totals->dropped;
	exporter->series.discarded += totals->discarded;
	pthread_mutex_unlock(&exporter->lock);
	http_mark_stale(exporter->http);
}
