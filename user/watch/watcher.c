#include "watch/watcher.h"

#include <inttypes.h>

#include "base/array.h"

enum {
	TERMINAL_ROWS = 20
};

int watcher_open(struct watcher *watcher, struct session *session,
		 const struct collector_opts *opts, struct error *err)
{
	int result;

	*watcher = (struct watcher){ .session = session, .row_count = opts->row_count };
	result = collector_new(opts, session_selector(session), &watcher->collector, err);
	return result ? result : session_watch(session, collector_fd(watcher->collector), err);
}

void watcher_close(struct watcher *watcher)
{
	collector_free(watcher->collector);
	watcher->collector = NULL;
}

int watcher_wait(struct watcher *watcher, uint64_t deadline_ns, struct error *err)
{
	for (;;) {
		uint64_t tending_ns = collector_deadline(watcher->collector);
		int event = session_wait(watcher->session, MIN(deadline_ns, tending_ns), err);
		int result;

		if (event < 0)
			return event;
		result = event == SESSION_REPORT || event == SESSION_END
				 ? collector_drain(watcher->collector, err)
				 : collector_tend(watcher->collector, err);
		if (result)
			return result;
		if (event != SESSION_TIMEOUT || deadline_ns <= tending_ns)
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
	struct table *table = collector_table(watcher->collector);
	bool first_drop = !watcher->dropped && table_totals(table)->dropped;
	int result = session_flush(watcher->session, err);

	watcher->reports++;
	watcher->dropped += table_totals(table)->dropped;
	if (first_drop)
		explain_drops(watcher);
	table_next_interval(table);
	return result;
}

int watcher_report(struct watcher *watcher, const struct waits_style *style,
		   const struct report_extra *extra, struct error *err)
{
	struct table *table = collector_table(watcher->collector);
	FILE *out = session_output(watcher->session);
	uint64_t realtime_ns = realtime_at(table_totals(table)->end_ns);

	if (session_options(watcher->session)->json) {
		struct json json = waits_begin_json(out, table, style, realtime_ns);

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
