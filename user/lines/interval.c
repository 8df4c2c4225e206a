#include "lines/interval.h"

enum {
	INTERVAL_VERSION = 1
};

static void bucket_json(struct json *json, struct bounds bounds, uint64_t count)
{
	json_bucket(json, bounds.low, bounds.high, count);
}

void log2_json(struct json *json, const struct histogram *fine)
{
	struct bucket storage[LOG2_BUCKETS];
	struct histogram log2 = histogram_log2(fine, storage);

	json_begin_array(json, "log2");
	for (uint32_t i = 0; i < log2.used; i++)
		bucket_json(json, log2_bounds(log2.buckets[i].index), log2.buckets[i].count);
	json_end_array(json);
	json_begin_array(json, "fine");
	for (uint32_t i = 0; i < fine->used; i++)
		bucket_json(json, fine_bounds(fine->buckets[i].index), fine->buckets[i].count);
	json_end_array(json);
}

void figures_json(struct json *json, const struct row *row)
{
	json_uint(json, "count", row->count);
	json_uint(json, "sum_ns", row->sum_ns);
	json_uint(json, "run_ns", row->run_ns);
	json_uint(json, "max_ns", row->max_ns);
	json_uint(json, "p50_ns", row_percentile(row, 500));
	json_uint(json, "p90_ns", row_percentile(row, 900));
	json_uint(json, "p99_ns", row_percentile(row, 990));
	json_uint(json, "p999_ns", row_percentile(row, 999));
	json_uint(json, "min_ns", row->min_ns);
	json_uint(json, "mean_ns", row_mean_ns(row));
}

static void row_json(struct json *json, const struct row *row, const struct waits_style *style)
{
	json_begin_object(json, NULL);
	keys_json(json, &row->key, &style->keys);
	figures_json(json, row);
	log2_json(json, &row->fine);
	json_begin_array(json, "linear");
	for (uint32_t i = 0; i < row->linear.used; i++)
		bucket_json(json, linear_bounds(row->linear.buckets[i].index, style->bucket_ns),
			    row->linear.buckets[i].count);
	json_end_array(json);
	json_end_object(json);
}

struct json waits_begin_json(FILE *out, struct table *table, const struct waits_style *style,
			     uint64_t realtime_ns)
{
	struct json json = json_begin_line(out, "interval", INTERVAL_VERSION);
	const struct table_totals *totals = table_totals(table);
	size_t count;
	struct row **rows = table_rows(table, &count);

	rows_sort(rows, count, style->order, &style->keys);
	json_uint(&json, "start_ns", totals->start_ns);
	json_uint(&json, "end_ns", totals->end_ns);
	json_time(&json, "time", realtime_ns);
	json_uint(&json, "hits", table_hits(table));
	json_uint(&json, "dropped", totals->dropped);
	json_uint(&json, "discarded", totals->discarded);
	json_begin_array(&json, "rows");
	for (size_t i = 0; i < count; i++)
		row_json(&json, rows[i], style);
	json_end_array(&json);
	return json;
}
