#include "cmd/top/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "cmd/top/detail.h"

enum {
	FEWEST_COLUMNS = 80,
	FEWEST_ROWS = 8,
	FIGURES_COLUMNS = 42, /* all but the name, the culprit and the plot */
	WIDEST_NAME = 64,
	WIDEST_CULPRIT = 48,
};

struct widths {
	int name;
	int culprit;
	int plot;
};

/* More room goes to the names first, as a pod's is long. */
static struct widths widths_for(int columns)
{
	int plot = columns >= 190 ? 60 : columns >= 140 ? 30 : columns >= 110 ? 20 : 6;
	int rest = columns - FIGURES_COLUMNS - plot, culprit = MIN(rest * 2 / 5, WIDEST_CULPRIT);

	return (struct widths){ MIN(rest - culprit, WIDEST_NAME), culprit, plot };
}

static const char *duration_or_dash(uint64_t ns, struct short_text *text)
{
	*text = format_duration(ns);
	return ns ? text->text : "-";
}

static struct short_text format_rate(double per_s)
{
	struct short_text text = { "-" };

	if (per_s >= 9999.5)
		snprintf(text.text, sizeof(text.text), "%.0fk", per_s / 1000);
	else if (per_s > 0)
		snprintf(text.text, sizeof(text.text), "%.*f", per_s < 9.95, per_s);
	return text;
}

static void add_workload(struct page *page, const struct view_line *line, bool has_cursor)
{
	struct widths widths = widths_for(page->columns);
	char name[FITTED_SIZE(WIDEST_NAME)], culprit[FITTED_SIZE(WIDEST_CULPRIT)], plot[PLOT_SIZE];
	bool has_findings = line->has_news;
	struct short_text p99, max;

	minute_plot(&line->minute, widths.plot, page->has_glyphs, plot);
	page_add(page,
		 has_cursor	? STYLE_CURSOR
		 : has_findings ? STYLE_FINDING
				: STYLE_PLAIN,
		 "%c%s %5s %6s %5.1f %6s %-11s %s  %s", has_findings ? '!' : ' ',
		 workload_fit(name, sizeof(name), line->name, widths.name),
		 format_rate(line->requests_per_s).text, duration_or_dash(line->p99_ns, &p99),
		 line->wait_percent, duration_or_dash(line->max_ns, &max), line->cause,
		 workload_fit(culprit, sizeof(culprit), line->culprit, widths.culprit), plot);
}

static size_t move_cursor(const struct view *view, struct controls *controls, size_t room)
{
	const struct view_line *line =
		controls->follows_workload ? view_find(view, controls->workload) : NULL;
	size_t cursor = line ? (size_t)(line - view->lines.items) : 0;

	controls->follows_workload = line || controls->steps;
	cursor = controls_step(controls, cursor, view->shown - 1);
	snprintf(controls->workload, sizeof(controls->workload), "%s",
		 view->lines.items[cursor].name);
	controls->first_line = MIN(controls->first_line, view->shown - MIN(room, view->shown));
	controls->first_line = MAX(MIN(controls->first_line, cursor) + room, cursor + 1) - room;
	return cursor;
}

static void add_message(struct page *page, const char *message)
{
	page_add_wrapped(page, STYLE_PLAIN, " ", message);
}

static void add_list(struct page *page, const struct scene *scene, struct controls *controls)
{
	struct widths widths = widths_for(page->columns);
	const struct view *view = scene->view;
	size_t room = page->rows - 3, cursor;

	page_add(page, STYLE_HEADING, " %-*s %5s %6s %5s %6s %-11s %-*s  %-*s", widths.name,
		 "WORKLOAD", "REQ/S", "P99", "WAIT%", "MAX", "CAUSE", widths.culprit, "CULPRIT",
		 widths.plot, widths.plot > 10 ? "LAST MINUTE" : "MINUTE");
	if (!view || !view->shown) {
		*controls->workload = '\0';
		controls->steps = 0;
		add_message(page, !view ? "measuring..."
				  : view->lines.count && !*controls->filter
					  ? "hardly anything runs; a shows all"
				  : view->lines.count ? "no workload's name contains the filter"
				  : *scene->no_match  ? scene->no_match
						      : "no selected thread is left");
		return;
	}
	cursor = move_cursor(view, controls, room);
	for (size_t i = controls->first_line; i < MIN(controls->first_line + room, view->shown);
	     i++)
		add_workload(page, &view->lines.items[i], i == cursor);
}

static void add_detail(struct page *page, const struct view *view, struct controls *controls)
{
	const struct view_line *line = view_find(view, controls->workload);
	size_t room = page->rows - 2, length;

	if (line)
		detail_add(page, view, line);
	else
		add_message(page, "this workload has no thread any more");
	length = page->lines.count - 1;
	controls->first_detail =
		controls_step(controls, controls->first_detail, length - MIN(length, room));
	page_remove(page, 1, controls->first_detail);
}

static void add_help(struct page *page)
{
	static const char *const lines[] = {
		"Each line is a workload over the last five seconds. ! marks one with findings.",
		"",
		"  REQ/S, P99   its requests a second, and their latency",
		"  WAIT%        time waiting for a CPU, as a share of waiting plus running",
		"  MAX          its longest wait for a CPU, also one that has not ended",
		"  CAUSE        the leading part of its slowest requests; without requests, its",
		"               costliest finding, or the cause of most of its waiting",
		"  CULPRIT      who held it up",
		"  LAST MINUTE  its threads' waiting in a second, the newest on the right:",
	};
	static const char *const keys[] = {
		"",
		"  Up Down PgUp PgDn Home End j k   move, or scroll",
		"  Enter    open the workload: its findings, histogram and threads",
		"  Esc      go back, or clear the filter",
		"  s        sort by the next of: worst, wait%, p99, max, name",
		"  /        show only the workloads whose name contains a text",
		"  a        also show kernel threads, and workloads that hardly run",
		"  p Space  pause the screen; measuring goes on",
		"  t        save a trace of the last moments here, for ui.perfetto.dev",
		"  q        quit",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		page_add(page, STYLE_PLAIN, "%s", lines[i]);
	page_add(page, STYLE_PLAIN, "%15s%s", "", plot_legend(page->has_glyphs));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		page_add(page, STYLE_PLAIN, "%s", keys[i]);
}

static void describe_view(FILE *out, const struct view *view)
{
	const struct table_totals *totals = table_totals(view->interval->table);

	fprintf(out, "%zu workload%s, %zu with findings, last %.2gs", view->lines.count,
		view->lines.count == 1 ? "" : "s", view->with_findings,
		(double)(totals->end_ns - totals->start_ns) / NS_PER_S);
	if (totals->dropped)
		fprintf(out, ", %" PRIu64 " waits dropped", totals->dropped);
}

static void add_title(struct page *page, const struct scene *scene, const struct controls *controls)
{
	char left[512] = "", fitted[FITTED_SIZE(256)];
	FILE *out = fmemopen(left, sizeof(left) - 1, "w");
	const char *state = controls->is_paused ? " PAUSED " : " ";

	if (out) {
		fprintf(out, "wakelat top%s%.128s: ", *scene->subject ? " " : "", scene->subject);
		if (scene->view)
			describe_view(out, scene->view);
		fclose(out);
	}
	page_add(page, STYLE_TITLE, "%s%s%s",
		 text_fit(fitted, sizeof(fitted), left, WHOLE_STRING,
			  MIN(page->columns, 256) - (int)strlen(state) - 8),
		 state,
		 scene->view ? format_local(scene->view->interval->realtime_ns, "%T").text : "");
}

static void add_footer(struct page *page, const struct scene *scene,
		       const struct controls *controls)
{
	char text[1024], fitted[FITTED_SIZE(256)];

	if (controls->shows_help)
		snprintf(text, sizeof(text), "Any key goes back");
	else if (controls->is_typing)
		snprintf(text, sizeof(text), "Filter: %s_", controls->filter);
	else if (*scene->message)
		snprintf(text, sizeof(text), "%s", scene->message);
	else if (controls->is_open)
		snprintf(text, sizeof(text),
			 "Esc back  Up Down scroll  p pause  t trace  ? help  q quit");
	else
		snprintf(text, sizeof(text),
			 "Enter open  s sort: %s  / filter%s%s  a all  p pause  t trace  ? help  q "
			 "quit",
			 ranking_names[controls->ranking], *controls->filter ? ": " : "",
			 controls->filter);
	page_remove(page, page->rows - 1, SIZE_MAX);
	for (size_t i = page->lines.count; i < (size_t)page->rows - 1; i++)
		page_add(page, STYLE_PLAIN, "%s", "");
	page_add(page, STYLE_TITLE, "%s",
		 text_fit(fitted, sizeof(fitted), text, WHOLE_STRING, MIN(page->columns, 256) - 1));
}

void layout_page(struct page *page, const struct scene *scene, struct controls *controls)
{
	if (page->columns < FEWEST_COLUMNS || page->rows < FEWEST_ROWS) {
		page_add_wrapped(
			page, STYLE_PLAIN, "",
			"This window is too small; top needs 80 columns and 8 lines. q quits.");
		return;
	}
	add_title(page, scene, controls);
	if (scene->view)
		view_arrange(scene->view, controls);
	if (controls->shows_help)
		add_help(page);
	else if (controls->is_open && scene->view)
		add_detail(page, scene->view, controls);
	else
		add_list(page, scene, controls);
	add_footer(page, scene, controls);
}
