#include "cmd/report/presence.h"

/* timeThere() in page_figures.js has the same rule. */
enum {
	REPORTS_FOR_SPACING = 3,
	SPACINGS_OF_ABSENCE = 10,
};

void presence_add(struct presence *presence, struct time_span report, uint64_t recorded_ns)
{
	uint64_t silence_ns = 0;

	/* The processes of one name share a row. */
	if (recorded_ns == presence->last_recorded_ns)
		return;
	/* Time that was not recorded is no silence, nor is a joined file about another time. */
	if (presence->reports && report.start_ns > presence->last_end_ns)
		silence_ns = MIN(report.start_ns - presence->last_end_ns,
				 recorded_ns - span_length(report) - presence->last_recorded_ns);
	if (presence->reports >= REPORTS_FOR_SPACING &&
	    silence_ns / SPACINGS_OF_ABSENCE > presence->ns / presence->reports)
		silence_ns = 0;
	presence->ns += silence_ns + span_length(report);
	presence->reports++;
	presence->last_end_ns = report.end_ns;
	presence->last_recorded_ns = recorded_ns;
}
