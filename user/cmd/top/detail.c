#include "cmd/top/detail.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "explain/shares.h"

enum {
	BAR_COLUMNS = 40,
	MOST_THREADS = 500,
};

static void add_heading(struct page *page, const char *heading)
{
	page_add(page, STYLE_PLAIN, "%s", "");
	page_add(page, STYLE_HEADING, "%s", heading);
}

static void add_times(struct page *page, const struct view_line *line)
{
	const struct summary *summary = &line->report->summary;
	char plot[PLOT_SIZE];

	page_add_wrapped(page, STYLE_TITLE, "", line->name);
	page_add(page, STYLE_PLAIN,
		 "  %" PRIu64 " thread%s ran for %s, and waited for a CPU for %s (%.1f%%)",
		 summary->threads, summary->threads == 1 ? "" : "s",
		 format_duration(summary->ns[ACTIVITY_RUNNING]).text,
		 format_duration(summary->ns[ACTIVITY_WAITING]).text, line->wait_percent);
	minute_plot(&line->minute, MINUTE_SECONDS, page->has_glyphs, plot);
	page_add(page, STYLE_PLAIN, "  last minute  |%s|", plot);
}

static void add_parts(struct page *page, const char *lead, const struct report *report,
		      enum request_group group)
{
	struct shares shares;
	char text[256] = "";
	int length = 0;

	shares_of_group(&shares, &report->summary.service.requests, group,
			report->reports->opts.names);
	for (size_t i = 0; i < MIN(shares.count, OUTLINED_PARTS); i++)
		length += snprintf(text + length, sizeof(text) - length, "%s%s %s", i ? ", " : "",
				   part_words(shares.items[i].part),
				   format_duration(shares.items[i].ns).text);
	string_pool_release(&shares.strings);
	page_add_wrapped(page, STYLE_PLAIN, lead, text);
}

static void add_requests(struct page *page, const struct report *report)
{
	const struct service *service = &report->summary.service;

	if (!service->requests.count)
		return;
	add_heading(page, "Requests");
	page_add(page, STYLE_PLAIN,
		 "  %" PRIu64 " seen   p50 %s   p99 %s   max %s   %" PRIu64 " open",
		 service->requests.count,
		 format_duration(latencies_percentile(&service->requests, 500)).text,
		 format_duration(latencies_percentile(&service->requests, 990)).text,
		 format_duration(service->requests.max_ns).text, service->open.count);
	add_parts(page, "  typical  ", report, TYPICAL);
	add_parts(page, "  slowest  ", report, SLOWEST);
	if (report->change.usual.over_ns)
		page_add_wrapped(page, STYLE_PLAIN, "  usual    ",
				 change_text(&report->change).text);
}

static void add_findings(struct page *page, const struct report *report)
{
	add_heading(page, "Findings");
	if (!report->findings.count)
		page_add(page, STYLE_PLAIN, "  None in these seconds.");
	for (size_t i = 0; i < report->findings.count; i++) {
		char *text = finding_text(&report->findings.items[i], IN_LOCAL_TIME), lead[32];

		snprintf(lead, sizeof(lead), "%3zu. ", i + 1);
		if (text)
			page_add_wrapped(page, STYLE_PLAIN, lead, text);
		free(text);
	}
}

static void add_histogram(struct page *page, const struct row *waits)
{
	uint64_t counts[LOG2_BUCKETS] = { 0 }, tallest = 1;
	uint32_t first = LOG2_BUCKETS, last = 0;

	add_heading(page, "Waits");
	if (!waits->count)
		page_add(page, STYLE_PLAIN, "  None ended in these seconds.");
	for (uint32_t i = 0; i < waits->fine.used; i++) {
		last = log2_of_fine(waits->fine.buckets[i].index);
		first = MIN(first, last);
		counts[last] += waits->fine.buckets[i].count;
		tallest = MAX(tallest, counts[last]);
	}
	for (uint32_t i = first; i <= last; i++) {
		uint64_t high = log2_bounds(i).high;
		char bar[BAR_COLUMNS + 1] = "";

		memset(bar, '*', howmany(counts[i] * BAR_COLUMNS, tallest));
		page_add(page, STYLE_PLAIN, "  %6s -> %-6s %10" PRIu64 " |%-*s|",
			 i ? format_duration(log2_bounds(i - 1).high).text : "0",
			 high == BOUND_OPEN ? "inf" : format_duration(high).text, counts[i],
			 BAR_COLUMNS, bar);
	}
	if (waits->count)
		page_add(page, STYLE_PLAIN, "  min: %s  mean: %s  max: %s",
			 format_duration(waits->min_ns).text,
			 format_duration(row_mean_ns(waits)).text,
			 format_duration(waits->max_ns).text);
}

struct thread_line {
	uint32_t tid;
	const struct thread_times *times;
	struct row waits;
};

static int longest_first(const void *left, const void *right)
{
	const struct thread_line *a = *(struct thread_line *const *)left;
	const struct thread_line *b = *(struct thread_line *const *)right;
	int order = COMPARE(b->times->ns[ACTIVITY_WAITING], a->times->ns[ACTIVITY_WAITING]);

	return order ? order : COMPARE(a->tid, b->tid);
}

static void gather_threads(struct hash_map *threads, const struct view *view, const char *workload)
{
	size_t count;
	struct row **rows = table_rows(view->interval->table, &count);
	struct thread_line *line;

	foreach_in_map (const struct thread_times, times, &view->interval->threads) {
		struct workload its = workload_of(view->reports->opts.names, &times->who);

		if (!strcmp(its.name, workload) &&
		    (line = hash_map_find_or_add(threads, &times->who.tid)))
			line->times = times;
	}
	for (size_t i = 0; i < count; i++)
		if ((line = hash_map_find(threads, &rows[i]->key.tid)))
			(void)row_merge(&line->waits, rows[i]);
	if (threads->count)
		qsort(threads->items, threads->count, sizeof(*threads->items), longest_first);
}

static void add_thread(struct page *page, const struct thread_line *line)
{
	const struct thread_times *times = line->times;
	uint64_t max_ns = MAX(line->waits.max_ns, times->open_ns);
	char name[FITTED_SIZE(COMM_SIZE)];

	page_add(page, STYLE_PLAIN, "  %s %8u %8u %7s %7s %8" PRIu64 " %7s %7s%s",
		 text_fit(name, sizeof(name), times->who.comm, COMM_SIZE, COMM_SIZE),
		 times->who.pid, times->who.tid, format_duration(times->ns[ACTIVITY_RUNNING]).text,
		 format_duration(times->ns[ACTIVITY_WAITING]).text, line->waits.count,
		 line->waits.count ? format_duration(row_percentile(&line->waits, 990)).text : "-",
		 max_ns ? format_duration(max_ns).text : "-",
		 max_ns && max_ns == times->open_ns ? "+" : "");
}

static void add_threads(struct page *page, const struct view *view, const char *workload)
{
	struct hash_map threads = HASH_MAP_OF(struct thread_line, tid);

	gather_threads(&threads, view, workload);
	add_heading(
		page,
		"Threads                 PID      TID     RAN  WAITED    WAITS     P99     MAX");
	for (size_t i = 0; i < threads.count; i++) {
		struct thread_line *line = threads.items[i];

		if (i < MOST_THREADS)
			add_thread(page, line);
		row_release(&line->waits);
	}
	if (threads.count > MOST_THREADS)
		page_add(page, STYLE_PLAIN, "  and %zu that waited less",
			 threads.count - MOST_THREADS);
	hash_map_release(&threads);
}

void detail_add(struct page *page, const struct view *view, const struct view_line *line)
{
	add_times(page, line);
	add_requests(page, line->report);
	add_findings(page, line->report);
	add_histogram(page, &line->report->summary.waits);
	add_threads(page, view, line->name);
}
