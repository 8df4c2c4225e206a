#include "cmd/report/page_data.h"

#include <errno.h>
#include <math.h>

#include "cmd/report/page_causes_data.h"
#include "cmd/report/page_spans.h"

static double seconds(double ns)
{
	return ns / NS_PER_S;
}

static void write_percentiles(struct json *json, const struct row *figures)
{
	json_uint(json, "count", figures->count);
	json_uint(json, "sum_ns", figures->sum_ns);
	json_uint(json, "run_ns", figures->run_ns);
	json_uint(json, "p50_ns", row_percentile(figures, 500));
	json_uint(json, "p90_ns", row_percentile(figures, 900));
	json_uint(json, "p99_ns", row_percentile(figures, 990));
	json_uint(json, "max_ns", figures->max_ns);
}

static void write_key(struct json *json, const char *key, const struct saved_run *run,
		      const struct run_row *row)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < KEY_FIELDS; i++)
		if (run->key_mask & KEY_BIT(i))
			json_string(json, NULL, names_text(&run->names, row->key.values[i]));
	json_end_array(json);
}

/* Wait time a second, or null where nothing was recorded. */
static void write_trend(struct json *json, struct saved_run *run, struct trend *trend)
{
	size_t slots = trend_fit(trend, run->columns.all.span);
	const float *measured = run->measured.amounts;

	json_begin_array(json, "trend");
	for (size_t i = 0; i < slots; i++)
		json_double(json, NULL,
			    measured[i] > 0 ? round(trend->amounts[i] / seconds(measured[i]))
					    : NAN);
	json_end_array(json);
}

static void write_figures(struct json *json, struct saved_run *run, struct run_row *row)
{
	struct bucket storage[LOG2_BUCKETS];
	struct histogram log2 = histogram_log2(&row->figures.fine, storage);

	write_percentiles(json, &row->figures);
	json_uint(json, "p999_ns", row_percentile(&row->figures, 999));
	json_begin_array(json, "log2");
	for (uint32_t index = 0, at = 0; at < log2.used; index++)
		json_uint(json, NULL, storage[at].index == index ? storage[at++].count : 0);
	json_end_array(json);
	write_trend(json, run, &row->trend);
}

/* The row without a key holds those that found no room. */
static int write_rows(struct json *json, struct saved_run *run)
{
	int result = run_rank_rows(run, PAGE_MAX_ROWS);

	json_begin_array(json, "rows");
	for (size_t i = 0; i < MIN(run->rows.count, PAGE_MAX_ROWS); i++) {
		struct run_row *row = run->rows.items[i];

		json_begin_object(json, NULL);
		write_key(json, "key", run, row);
		json_double(json, "there_s", seconds((double)row->presence.ns));
		write_figures(json, run, row);
		json_end_object(json);
	}
	if (run->rest.figures.count) {
		json_begin_object(json, NULL);
		json_null(json, "key");
		json_double(json, "there_s", seconds((double)run->columns.all.measured_ns));
		write_figures(json, run, &run->rest);
		json_end_object(json);
	}
	json_end_array(json);
	return result;
}

/* The counts of the fine buckets from `first_fine` on. */
static void write_fine(struct json *json, const struct histogram *fine)
{
	uint32_t index = fine->used ? fine->buckets[0].index : 0;

	json_uint(json, "first_fine", index);
	json_begin_array(json, "fine");
	for (uint32_t at = 0; at < fine->used; index++)
		json_uint(json, NULL,
			  fine->buckets[at].index == index ? fine->buckets[at++].count : 0);
	json_end_array(json);
}

static void write_states(struct json *json, const struct saved_run *run,
			 const struct run_column *column)
{
	json_begin_array(json, "groups");
	for (size_t group = 0; group < run->group_count; group++) {
		const struct group_states *states = &column->groups[group];

		json_begin_object(json, NULL);
		json_begin_array(json, "shares");
		for (size_t state = 0; state < STATES; state++)
			json_double(json, NULL,
				    states->ns[state] / (double)MAX(column->column.measured_ns, 1));
		json_end_array(json);
		json_string(json, "reason", names_text(&run->names, states->reason));
		json_string(json, "role", names_text(&run->names, states->role));
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_columns(struct json *json, const struct saved_run *run, uint64_t origin_ns)
{
	json_begin_array(json, "columns");
	foreach (item, &run->columns.list) {
		const struct run_column *column = (const struct run_column *)*item;

		json_begin_object(json, NULL);
		page_write_column(json, *item, origin_ns);
		json_uint(json, "dropped", column->dropped);
		write_percentiles(json, &column->figures);
		write_fine(json, &column->figures.fine);
		if (column->worst && run->key_mask)
			write_key(json, "worst", run, column->worst);
		write_states(json, run, column);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_group(struct json *json, const struct names *names, const struct run_group *group)
{
	const struct group_summary *summary = &group->summary;

	json_begin_object(json, NULL);
	json_string(json, "name", names_text(names, group->name));
	json_bool(json, "unfollowed", group->says_followed && !group->followed);
	if (summary->verdict) {
		json_string(json, "verdict", names_text(names, summary->verdict));
		json_string(json, "gain_of", names_text(names, summary->gain_of));
		json_string(json, "way", names_text(names, summary->way));
		json_string(json, "obstacle", names_text(names, summary->obstacle));
		json_double(json, "saved_ns", summary->saved_ns);
		json_double(json, "gain", summary->gain);
		json_double(json, "gain_low", summary->gain_low);
		json_double(json, "gain_high", summary->gain_high);
		json_double(json, "spinning_cpus", summary->spinning_cpus);
		json_double(json, "parked_cpus", summary->parked_cpus);
	}
	json_end_object(json);
}

static int write_intervals(struct json *json, struct saved_run *run, uint64_t origin_ns)
{
	const struct trend *trend = &run->measured;
	size_t slots = trend_fit(&run->measured, run->columns.all.span);
	struct time_span trend_span = { trend->first << trend->shift, (trend->first + slots)
									      << trend->shift };

	json_double(json, "measured_s", seconds((double)run->columns.all.measured_ns));
	json_uint(json, "intervals", run->columns.all.reports);
	json_uint(json, "dropped", run->dropped);
	json_uint(json, "discarded", run->discarded);
	json_bool(json, "overflowed", run->rows_overflowed || run->names.overflowed);
	json_begin_object(json, "trend_span");
	page_write_span(json, trend_span, origin_ns);
	json_end_object(json);
	json_begin_object(json, "total");
	write_figures(json, run, &run->total);
	json_end_object(json);
	json_begin_array(json, "groups");
	for (size_t i = 0; i < run->group_count; i++)
		write_group(json, &run->names, &run->groups[i]);
	json_end_array(json);
	write_columns(json, run, origin_ns);
	return write_rows(json, run);
}

static int write_run(struct json *json, struct page_run *source)
{
	struct saved_run *run = &source->run;
	uint64_t start_ms = run_span(run).start_ns / NS_PER_MS;
	int result;

	json_begin_object(json, NULL);
	json_string(json, "name", source->name);
	json_uint(json, "start_ms", start_ms);
	page_write_span(json, run_span(run), start_ms * NS_PER_MS);
	json_begin_array(json, "notices");
	foreach (notice, &run->notices)
		json_string(json, NULL, *notice);
	json_end_array(json);
	result = write_intervals(json, run, start_ms * NS_PER_MS);
	if (!result)
		result = page_write_causes(json, &run->causes, start_ms * NS_PER_MS);
	json_end_object(json);
	return result;
}

static void write_legends(struct json *json, unsigned int key_mask)
{
	json_begin_array(json, "keys");
	for (size_t i = 0; i < KEY_FIELDS; i++)
		if (key_mask & KEY_BIT(i))
			json_string(json, NULL, key_names[i]);
	json_end_array(json);
	json_begin_array(json, "states");
	for (enum state state = 0; state < STATES; state++)
		json_string(json, NULL, state_name(state));
	json_end_array(json);
	json_begin_array(json, "fine_bounds");
	for (uint32_t index = 0; index < FINE_BUCKETS; index++) {
		struct bounds bounds = fine_bounds(index);

		json_begin_array(json, NULL);
		json_uint(json, NULL, bounds.low);
		json_uint(json, NULL, bounds.high == BOUND_OPEN ? 2 * bounds.low : bounds.high);
		json_end_array(json);
	}
	json_end_array(json);
}

int page_write_data(FILE *out, struct page_run *runs, size_t count)
{
	struct json json = json_begin_line(out, "page", 1);
	unsigned int key_mask = 0;
	int result = 0;

	json_string(&json, "wakelat", WAKELAT_VERSION);
	json_begin_array(&json, "runs");
	for (size_t i = 0; i < count && !result; i++) {
		result = write_run(&json, &runs[i]);
		key_mask |= runs[i].run.key_mask;
	}
	json_end_array(&json);
	write_legends(&json, key_mask);
	json_end_line(&json);
	return result;
}
