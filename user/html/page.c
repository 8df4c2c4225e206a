/*
 * The page is page.html with its style and scripts, and one JSON object that they draw. All
 * statistics are worked out here; the scripts only sum counts that share a pixel.
 */
#include "html/page.h"

#include <errno.h>
#include <math.h>

#include "base/array.h"
#include "base/units.h"
#include "base/json.h"

#define EMBED(name, file)                                                                          \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection");    \
	extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT */

EMBED(page_body, "html/page.html");
EMBED(page_style, "html/page.css");
EMBED(page_script, "html/page.js");
EMBED(page_table_script, "html/page_table.js");
EMBED(page_timeline_script, "html/page_timeline.js");

/* A band of the heat map is this many fine buckets: half a doubling. */
enum {
	FINE_PER_BAND = 4
};

static void write_percentiles(struct json *json, const struct row *figures)
{
	json_uint(json, "count", figures->count);
	json_uint(json, "p50_ns", row_percentile(figures, 500));
	json_uint(json, "p90_ns", row_percentile(figures, 900));
	json_uint(json, "p99_ns", row_percentile(figures, 990));
	json_uint(json, "max_ns", figures->max_ns);
}

static void write_key(struct json *json, const char *member, const struct run_row *row)
{
	json_begin_array(json, member);
	for (size_t i = 0; i < KEY_FIELDS; i++)
		if (row->values[i])
			json_string(json, NULL, row->values[i]);
	json_end_array(json);
}

static void write_figures(struct json *json, const struct run *run, struct run_row *row)
{
	struct bucket storage[LOG2_BUCKETS];
	struct histogram log2 = histogram_log2(&row->figures.fine, storage);
	size_t slots = run_row_trend(run, row);

	write_percentiles(json, &row->figures);
	json_uint(json, "p999_ns", row_percentile(&row->figures, 999));
	json_uint(json, "sum_ns", row->figures.sum_ns);
	json_uint(json, "run_ns", row->figures.run_ns);
	json_begin_array(json, "log2");
	for (uint32_t index = 0, at = 0; at < log2.used; index++)
		json_uint(json, NULL, storage[at].index == index ? storage[at++].count : 0);
	json_end_array(json);
	json_begin_array(json, "trend");
	for (size_t i = 0; i < slots; i++) {
		/* The mean for an interval, as the last slot may hold fewer. */
		uint64_t intervals = MIN(UINT64_C(1) << row->trend_shift,
					 run->intervals - (i << row->trend_shift));

		json_double(json, NULL, round((double)row->trend[i] / intervals));
	}
	json_end_array(json);
}

/* The row without a key holds those that found no room. */
static int write_rows(struct json *json, struct run *run)
{
	struct run_row rest = { 0 };
	int result = run_rank_rows(run, PAGE_MAX_ROWS, &rest);

	json_begin_array(json, "rows");
	for (size_t i = 0; i < MIN(run->row_count, PAGE_MAX_ROWS); i++) {
		json_begin_object(json, NULL);
		write_key(json, "key", run->rows[i]);
		write_figures(json, run, run->rows[i]);
		json_end_object(json);
	}
	if (rest.figures.count) {
		json_begin_object(json, NULL);
		json_null(json, "key");
		write_figures(json, run, &rest);
		json_end_object(json);
	}
	json_end_array(json);
	row_release(&rest.figures);
	return result;
}

/* As band, count, band, count... */
static void write_heat(struct json *json, const struct histogram *fine)
{
	json_begin_array(json, "heat");
	for (uint32_t i = 0; i < fine->used;) {
		uint32_t band = fine->buckets[i].index / FINE_PER_BAND;
		uint64_t count = 0;

		for (; i < fine->used && fine->buckets[i].index / FINE_PER_BAND == band; i++)
			count += fine->buckets[i].count;
		json_uint(json, NULL, band);
		json_uint(json, NULL, count);
	}
	json_end_array(json);
}

static double seconds(uint64_t ns)
{
	return (double)ns / NS_PER_S;
}

static void write_column(struct json *json, const struct run *run, const struct run_column *column)
{
	json_begin_object(json, NULL);
	json_double(json, "start_s", seconds(column->start_ns - run->columns[0].start_ns));
	json_double(json, "end_s", seconds(column->end_ns - run->columns[0].start_ns));
	json_double(json, "measured_s", seconds(column->measured_ns));
	json_uint(json, "dropped", column->dropped);
	write_percentiles(json, &column->figures);
	write_heat(json, &column->figures.fine);
	if (column->worst && run->key_mask)
		write_key(json, "worst", column->worst);
	json_begin_array(json, "groups");
	for (size_t group = 0; group < run->group_count; group++) {
		json_begin_array(json, NULL);
		for (size_t state = 0; state < STATES; state++)
			json_double(json, NULL,
				    column->state_ns[group][state] / MAX(column->measured_ns, 1));
		json_end_array(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static int write_run(struct json *json, struct page_run *source)
{
	struct run *run = &source->run;
	int result;

	json_begin_object(json, NULL);
	json_string(json, "name", source->name);
	json_uint(json, "cut_line", source->cut_line);
	json_uint(json, "start_ms", run->realtime_start_ns / NS_PER_MS);
	json_double(json, "measured_s", seconds(run->measured_ns));
	json_uint(json, "intervals", run->intervals);
	json_uint(json, "dropped", run->dropped);
	json_uint(json, "discarded", run->discarded);
	json_begin_object(json, "total");
	write_figures(json, run, &run->total);
	json_end_object(json);
	json_begin_array(json, "groups");
	for (size_t i = 0; i < run->group_count; i++)
		json_string(json, NULL, run->groups[i]);
	json_end_array(json);
	json_begin_array(json, "columns");
	for (size_t i = 0; i < run->column_count; i++)
		write_column(json, run, &run->columns[i]);
	json_end_array(json);
	result = write_rows(json, run);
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
	json_begin_array(json, "bands");
	for (uint32_t first = 0; first < FINE_BUCKETS; first += FINE_PER_BAND) {
		uint64_t low = fine_bounds(first).low;
		uint64_t high = fine_bounds(first + FINE_PER_BAND - 1).high;

		json_begin_array(json, NULL);
		json_uint(json, NULL, low ? low - 1 : 0);
		json_uint(json, NULL, high == BOUND_OPEN ? 2 * low : high);
		json_end_array(json);
	}
	json_end_array(json);
}

static int write_data(FILE *out, struct page_run *runs, size_t count)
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

/* Only a '<' can end a script element, and in JSON it can stand only inside a string. */
static ssize_t write_without_tags(void *out, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] == '<')
			fputs_unlocked("\\u003c", out);
		else
			putc_unlocked(bytes[i], out);
	return size;
}

int page_write(FILE *out, struct page_run *runs, size_t count)
{
	FILE *data = fopencookie(out, "w", (cookie_io_functions_t){ .write = write_without_tags });
	int result;

	if (!data)
		return -ENOMEM;
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
		"<title>wakelat</title>\n<style>\n%s</style>\n%s"
		"<script id=\"data\" type=\"application/json\">\n",
		page_style, page_body);
	result = write_data(data, runs, count);
	fclose(data);
	fprintf(out, "</script>\n<script>\n%s\n%s\n%s</script>\n</html>\n", page_script,
		page_table_script, page_timeline_script);
	return result;
}
