#include "sched/watcher.h"

#include <inttypes.h>

#include "base/array.h"
#include "sched/namer.h"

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

	*watcher = (struct watcher){
		.session = session,
		.names = namer_of(session_selector(session)),
		.row_count = opts->row_count,
	};
	result = collector_new(opts, session_selector(session), &watcher->collector, err);
	if (!result)
		session_show_figures(
			session, (struct live_figures){ write_live_figures, watcher->collector });
	if (!result && opts->causes) {
		struct causes *causes = collector_causes(watcher->collector);

		watcher->names = *causes_names(causes);
		result = session_watch(session, causes_fd(causes), err);
	}
	return result ? result : session_watch(session, collector_fd(watcher->collector), err);
}

void watcher_close(struct watcher *watcher)
{
	collector_free(watcher->collector);
	watcher->collector = NULL;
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

static int end_interval(struct watcher *watcher, const struct watcher_hooks *hooks, bool is_last,
			struct error *err)
{
	struct interval *interval;
	int result = collector_take_interval(watcher->collector, is_last, &interval, err);
	uint64_t dropped;

	if (result)
		return result;
	dropped = table_totals(interval->table)->dropped;
	result = hooks->on_interval(&interval, is_last, hooks->context, err);
	interval_free(interval);
	if (result >= 0 && session_flush(watcher->session, err))
		return -EIO;
	watcher->reports++;
	watcher->dropped += dropped;
	if (dropped && !watcher->explained)
		explain_drops(watcher);
	return result;
}

static int poll_collector(struct watcher *watcher, const struct watcher_hooks *hooks, bool is_due,
			  struct error *err)
{
	int result = collector_poll(watcher->collector, err);

	if (result || !hooks->on_wake || !(is_due || collector_causes(watcher->collector)))
		return result;
	return hooks->on_wake(hooks->context, err);
}

int watcher_run(struct watcher *watcher, const struct watcher_hooks *hooks, struct error *err)
{
	int event, result;

	do {
		uint64_t due_ns = hooks->deadline ? hooks->deadline(hooks->context) : NO_DEADLINE;
		uint64_t poll_ns = collector_deadline(watcher->collector);

		event = session_wait(watcher->session, MIN(due_ns, poll_ns), err);
		if (event < 0)
			return event;
		if (event == SESSION_REPORT || event == SESSION_END)
			result = end_interval(watcher, hooks, event == SESSION_END, err);
		else
			result = poll_collector(watcher, hooks,
						event == SESSION_READY || due_ns <= poll_ns, err);
	} while (!result && event != SESSION_END);
	return MIN(result, 0);
}

int watcher_finish(struct watcher *watcher)
{
	if (watcher->dropped > watcher->explained)
		explain_drops(watcher);
	return session_finish(watcher->session);
}
