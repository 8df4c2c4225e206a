#include "cmd/callers/print.h"

#include <inttypes.h>

#include "base/units.h"
#include "base/json.h"

#define CALLERS_JSON_VERSION 1

static const char *next_frame(struct backtrace backtrace, const char *frame)
{
	frame += strlen(frame) + 1;
	return frame < backtrace.frames + backtrace.size ? frame : NULL;
}

static void print_lines(FILE *out, const struct tally_row *row)
{
	for (const char *frame = row->backtrace.frames; frame;
	     frame = next_frame(row->backtrace, frame)) {
		if (frame == row->backtrace.frames)
			fprintf(out, "%8" PRIu64 "  ", row->calls);
		else
			fprintf(out, "%8s  ", "");
		text_print(out, frame, WHOLE_STRING, 0);
		fputc('\n', out);
	}
}

static void print_folded_frame(FILE *out, const char *frame)
{
	for (size_t length; frame[length = strcspn(frame, ";")]; frame += length + 1) {
		text_print(out, frame, length, 0);
		fputs("\\x3b", out);
	}
	text_print(out, frame, WHOLE_STRING, 0);
}

/* Outermost first. */
static void print_folded(FILE *out, const struct tally_row *row)
{
	const char *frames = row->backtrace.frames;

	for (size_t end = row->backtrace.size; end;) {
		const char *before = memrchr(frames, '\0', end - 1);

		end = before ? before - frames + 1 : 0;
		print_folded_frame(out, frames + end);
		fputc(end ? ';' : ' ', out);
	}
	fprintf(out, "%" PRIu64 "\n", row->calls);
}

static size_t rows_shown(const struct callers_report *report, const struct site_sums *sums)
{
	return MIN(report->top, sums->row_count);
}

void callers_print_rows(FILE *out, const struct callers_report *report,
			const struct callers_interval *interval)
{
	for (size_t i = rows_shown(report, &interval->sums); i--;) {
		if (report->view == VIEW_FOLDED) {
			print_folded(out, &interval->sums.rows[i]);
			continue;
		}
		print_lines(out, &interval->sums.rows[i]);
		if (report->view == VIEW_STACKS || !i)
			fputc('\n', out);
	}
}

static uint64_t all_calls(const struct callers_interval *interval)
{
	return interval->sums.calls + interval->dropped;
}

static double per_second(uint64_t amount, const struct callers_interval *interval)
{
	return (double)amount * NS_PER_S / (double)MAX(interval->end_ns - interval->start_ns, 1);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_rows_summary(FILE *out, const struct callers_report *report,
			       const struct site_sums *sums)
{
	size_t shown = rows_shown(report, sums);
	uint64_t shown_calls = 0;

	for (size_t i = 0; i < shown; i++)
		shown_calls += sums->rows[i].calls;
	fprintf(out, "%s %zu", report->view == VIEW_SITES ? "Sites: " : "Stacks:", sums->row_count);
	if (shown < sums->row_count)
		fprintf(out, ", of which %zu with %" PRIu64 " call%s left out by --top",
			sums->row_count - shown, sums->calls - shown_calls,
			plural(sums->calls - shown_calls));
	if (report->view != VIEW_SITES && sums->untaken)
		fprintf(out,
			"; sampled from %" PRIu64
			" calls and scaled to each call site's exact count",
			sums->calls - sums->untaken);
	fputc('\n', out);
}

void callers_print_summary(FILE *out, const struct callers_report *report,
			   const struct callers_interval *interval)
{
	double rate = per_second(all_calls(interval), interval);

	fprintf(out, "Calls:  %" PRIu64 " in %s, a rate of %.*f/s\n", all_calls(interval),
		format_duration(interval->end_ns - interval->start_ns).text, rate && rate < 10,
		rate);
	if (!all_calls(interval))
		return;
	print_rows_summary(out, report, &interval->sums);
	if (interval->dropped)
		fprintf(out,
			"Dropped: %" PRIu64 " call%s from sites that found no room; raise --size\n",
			interval->dropped, plural(interval->dropped));
	if (interval->call_cost_ns)
		fprintf(out, "Cost:   the %s added about %s a call, %s in all, %.1f%% of one CPU\n",
			report->mechanism,
			format_duration(interval->total_cost_ns / all_calls(interval)).text,
			format_duration(interval->total_cost_ns).text,
			100 * per_second(interval->total_cost_ns, interval) / NS_PER_S);
	else
		fputs("Cost:   could not be measured\n", out);
}

static void json_row(struct json *json, enum callers_view view, const struct tally_row *row)
{
	json_begin_object(json, NULL);
	json_uint(json, "count", row->calls);
	if (view == VIEW_SITES) {
		json_string(json, "site", row->backtrace.frames);
	} else {
		json_begin_array(json, "stack");
		for (const char *frame = row->backtrace.frames; frame;
		     frame = next_frame(row->backtrace, frame))
			json_string(json, NULL, frame);
		json_end_array(json);
	}
	json_end_object(json);
}

void callers_print_json(FILE *out, const struct callers_report *report,
			const struct callers_interval *interval)
{
	const struct site_sums *sums = &interval->sums;
	struct json json = json_begin_line(out, "callers", CALLERS_JSON_VERSION);

	json_uint(&json, "start_ns", interval->start_ns);
	json_uint(&json, "end_ns", interval->end_ns);
	json_time(&json, "time", interval->realtime_ns);
	json_string(&json, "function", report->function);
	json_string(&json, "mechanism", report->mechanism);
	json_uint(&json, "calls", all_calls(interval));
	json_uint(&json, "dropped", interval->dropped);
	json_double(&json, "calls_per_s", per_second(all_calls(interval), interval));
	if (interval->call_cost_ns || !all_calls(interval))
		json_uint(&json, "cost_ns", interval->total_cost_ns);
	else
		json_null(&json, "cost_ns");
	if (report->view != VIEW_SITES) {
		json_bool(&json, "sampled", sums->untaken);
		json_uint(&json, "stacks_taken", sums->calls - sums->untaken);
	}
	json_begin_array(&json, "rows");
	for (size_t i = rows_shown(report, sums); i--;)
		json_row(&json, report->view, &sums->rows[i]);
	json_end_array(&json);
	json_end_line(&json);
}
