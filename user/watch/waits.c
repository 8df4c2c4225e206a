#include "watch/waits.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/units.h"
#include "watch/bars.h"

enum {
	INTERVAL_VERSION = 1
};

void time_of_day_print(FILE *out, uint64_t realtime_ns, bool with_ms)
{
	time_t seconds = (time_t)(realtime_ns / NS_PER_S);
	struct tm local = { 0 };

	localtime_r(&seconds, &local);
	fprintf(out, "%02d:%02d:%02d", local.tm_hour, local.tm_min, local.tm_sec);
	if (with_ms)
		fprintf(out, ".%03u", (unsigned int)(realtime_ns % NS_PER_S / NS_PER_MS));
}

/* Five columns: 91.2ms becomes 91ms. */
static struct short_text narrow_duration(uint64_t ns)
{
	struct short_text text = format_duration(ns);

	if (ns > NS_PER_MS && ns < NS_PER_S && strlen(text.text) > 5)
		snprintf(text.text, sizeof(text.text), "%ums",
			 (unsigned int)((ns + NS_PER_MS / 2) / NS_PER_MS));
	return text;
}

static void print_row(FILE *out, const struct row *row, const struct waits_style *style)
{
	double percent = row_wait_percent(row);

	fputs(style->keys.count ? "{ " : "{", out);
	keys_print(out, &row->key, &style->keys);
	fprintf(out,
		" } hitcount: %10" PRIu64
		"  wait: %6s  wait%%: %4.*f  p50: %5s  p99: %5s  max: %5s\n",
		row->count, format_duration(row->sum_ns).text, percent < 99.95, percent,
		narrow_duration(row_percentile(row, 500)).text,
		narrow_duration(row_percentile(row, 990)).text, narrow_duration(row->max_ns).text);
	if (style->histogram == HISTOGRAM_LOG2)
		bars_print_log2(out, &row->fine, style->in_ms);
	else if (style->histogram == HISTOGRAM_LINEAR)
		bars_print_linear(out, &row->linear, style->bucket_ns, style->in_ms);
	if (style->histogram != HISTOGRAM_NONE)
		fprintf(out, "%9smin: %s  mean: %s  max: %s\n", "",
			format_duration(row->min_ns).text, format_duration(row_mean_ns(row)).text,
			format_duration(row->max_ns).text);
}

static void print_heading(FILE *out, const struct waits_style *style)
{
	fputs("# event histogram\n#\n# trigger info: hist:keys=", out);
	for (unsigned int i = 0; i < style->keys.count; i++)
		fprintf(out, "%s%s", i ? "," : "", key_names[style->keys.fields[i]]);
	fprintf(out, "%s:vals=hitcount,wait:sort=%s%s:size=%" PRIu64,
		style->keys.count ? "" : "none", sort_names[style->order.field],
		style->order.descending ? ".descending" : "", style->size);
	if (style->kinds != ALL_KINDS)
		fprintf(out, " if kind == \"%s\"",
			kind_names[style->kinds == KIND_BIT(WAIT_PREEMPTED)]);
	fputs(" [active]\n#\n\n", out);
}

void waits_print(FILE *out, struct table *table, const struct waits_style *style,
		 uint64_t realtime_ns)
{
	const struct table_totals *totals = table_totals(table);
	size_t count, shown, first;
	struct row **rows = table_rows(table, &count);

	rows_sort(rows, count, style->order, &style->keys);
	shown = style->top && style->top < count ? style->top : count;
	first = style->order.descending ? 0 : count - shown;

	if (style->timestamp) {
		time_of_day_print(out, realtime_ns, false);
		fputc('\n', out);
	}
	print_heading(out, style);
	if (shown < count)
		fprintf(out, "# %zu of %zu rows left out; --top 0 shows all\n", count - shown,
			count);
	for (size_t i = 0; i < shown; i++) {
		if (i && style->histogram != HISTOGRAM_NONE)
			fputc('\n', out);
		print_row(out, rows[first + i], style);
	}
	fprintf(out,
		"\nTotals:\n    Hits: %" PRIu64 "\n    Entries: %zu\n    Dropped: %" PRIu64 "\n",
		table_hits(table), count, totals->dropped);
	if (totals->discarded)
		fprintf(out, "    Discarded: %" PRIu64 "\n", totals->discarded);
}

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
