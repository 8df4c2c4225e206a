#include "watch/watcher.h"

#include <inttypes.h>

#include "base/array.h"
#include "watch/open_waits.h"

enum {
	TERMINAL_ROWS = 20
};

static int write_live_figures(char *text, size_t size, void *collector, struct error *err)
{
	struct table *table = collector_table_so_far(collector);
	int result = rows_drain(collector_rows(collector), table, monotonic_ns(), err);
	uint64_t waits = 0, max_ns = 0;
	struct row **rows;
	size_t count;

	if (result)
		return result;
	rows = table_rows(table, &count);
	for (size_t i = 0; i < count; i++) {
		waits += rows[i]->count;
		max_ns = MAX(max_ns, rows[i]->max_ns);
	}
	if (waits)
		snprintf(text, size, "%" PRIu64 " wait%s ended, the longest after %s", waits,
			 waits == 1 ? "" : "s", format_duration(max_ns).text);
	else
		snprintf(text, size, "no wait has ended");
	return 0;
}

int watcher_open(struct watcher *watcher, struct session *session,
		 const struct collector_opts *opts, struct error *err)
{
	int result;

	*watcher = (struct watcher){ .session = session, .row_count = opts->row_count };
	result = collector_new(opts, session_selector(session), &watcher->collector, err);
	if (!result)
		session_show_figures(
			session, (struct live_figures){ write_live_figures, watcher->collector });
	if (!result && opts->causes)
		result = session_watch(session, causes_fd(collector_causes(watcher->collector)),
				       err);
	return result ? result : session_watch(session, collector_fd(watcher->collector), err);
}

void watcher_close(struct watcher *watcher)
{
	interval_free(watcher->interval);
	watcher->interval = NULL;
	collector_free(watcher->collector);
	watcher->collector = NULL;
}

static int take_interval(struct watcher *watcher, bool is_last, struct error *err)
{
	interval_free(watcher->interval);
	watcher->interval = NULL;
	return collector_take_interval(watcher->collector, is_last, &watcher->interval, err);
}

int watcher_wait(struct watcher *watcher, uint64_t deadline_ns, struct error *err)
{
	for (;;) {
		uint64_t poll_ns = collector_deadline(watcher->collector);
		int event = session_wait(watcher->session, MIN(deadline_ns, poll_ns), err);
		int result;

		if (event < 0)
			return event;
		result = event == SESSION_REPORT || event == SESSION_END
				 ? take_interval(watcher, event == SESSION_END, err)
				 : collector_poll(watcher->collector, err);
		if (result)
			return result;
		if (event != SESSION_TIMEOUT || deadline_ns <= poll_ns ||
		    collector_causes(watcher->collector))
			return event;
	}
}

static void explain_drops(struct watcher *watcher)
{
	uint64_t live = rows_most_live(collector_rows(watcher->collector));

	note("dropped %" PRIu64 " waits, as %s all %u rows; run again with --size %u or more, or "
	     "with fewer threads or keys",
	     watcher->dropped,
	     4 * live >= 3 * watcher->row_count ? "live threads held"
						: "short-lived threads ran through",
	     watcher->row_count, MIN(4 * watcher->row_count, MAX_ROW_COUNT));
	watcher->explained = watcher->dropped;
}

int watcher_end_report(struct watcher *watcher, struct error *err)
{
	struct table *table = watcher->interval->table;
	bool first_drop = !watcher->dropped && table_totals(table)->dropped;
	int result = session_flush(watcher->session, err);

	watcher->reports++;
	watcher->dropped += table_totals(table)->dropped;
	if (first_drop)
		explain_drops(watcher);
	interval_free(watcher->interval);
	watcher->interval = NULL;
	return result;
}

int watcher_report(struct watcher *watcher, const struct waits_style *style,
		   const struct report_extra *extra, struct error *err)
{
	struct table *table = watcher->interval->table;
	FILE *out = session_output(watcher->session);
	uint64_t realtime_ns = realtime_at(table_totals(table)->end_ns);

	if (session_options(watcher->session)->json) {
		struct json json = waits_begin_json(out, table, style, realtime_ns);

		open_waits_json(&json, watcher->interval);
		if (extra)
			extra->json(&json, extra->context);
		json_end_line(&json);
	} else {
		struct waits_style fitted = *style;

		if (fitted.top == TOP_NOT_GIVEN)
			fitted.top = session_on_terminal(watcher->session) ? TERMINAL_ROWS : 0;
		if (watcher->reports)
			fputc('\n', out);
		waits_print(out, table, &fitted, realtime_ns);
		open_waits_print(out, watcher->interval);
		if (extra)
			extra->print(out, extra->context);
	}
	return watcher_end_report(watcher, err);
}

int watcher_finish(struct watcher *watcher)
{
	if (watcher->dropped > watcher->explained)
		explain_drops(watcher);
	return session_finish(watcher->session);
}
