#include "lines/table_report.h"

#include "lines/interval.h"
#include "lines/open_waits.h"

enum {
	TERMINAL_ROWS = 20
};

void table_report(const struct watcher *watcher, struct interval *interval,
		  const struct waits_style *style, const struct report_extra *extra)
{
	FILE *out = session_output(watcher->session);
	uint64_t realtime_ns = interval->realtime_ns;
	struct waits_style fitted = *style;

	if (session_options(watcher->session)->json) {
		struct json json = waits_begin_json(out, interval->table, style, realtime_ns);

		open_waits_json(&json, interval);
		if (extra)
			extra->json(&json, extra->context);
		json_end_line(&json);
		return;
	}
	if (fitted.top == TOP_NOT_GIVEN)
		fitted.top = session_on_terminal(watcher->session) ? TERMINAL_ROWS : 0;
	if (watcher->reports)
		fputc('\n', out);
	waits_print(out, interval->table, &fitted, realtime_ns);
	open_waits_print(out, interval);
	if (extra)
		extra->print(out, extra->context);
}
