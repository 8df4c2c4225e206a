#include "cmd/record/run.h"

#include <inttypes.h>

#include "base/array.h"

/* Perfetto starts a thread's runnable state at sched_waking, so a wait's slice starts there too. */
int record_open_watcher(struct watcher *watcher, struct session *session,
			const struct record_opts *opts, struct causes_opts causes,
			struct error *err)
{
	const struct collector_opts collector = { .kinds = ALL_KINDS,
						  .from_waking = true,
						  .row_count = opts->row_count,
						  .causes = &causes };

	causes.with_wakeup_log = true;
	causes.for_findings = causes.with_requests = !opts->no_requests;
	causes.min_request_ns = opts->min_request_ns;
	causes.log_entries = opts->log_entries ? power_of_two_from(opts->log_entries) : 0;
	return watcher_open(watcher, session, &collector, err);
}

void record_note_losses(const struct log_copy_totals *totals, uint64_t lost_waits)
{
	if (totals->lost)
		note("lost %" PRIu64 " events, which came faster than they were written; the track "
		     "'Lost events' marks where. Raise --buffer, or write to a faster disk",
		     totals->lost);
	if (totals->gaps)
		note("stretches in which the probes missed a CPU's switches: %" PRIu64
		     "; the track 'Lost events' marks them",
		     totals->gaps);
	if (totals->short_logs)
		note("a CPU was too busy for its log to reach back to a trace's start; the track "
		     "'Lost events' marks it. Raise --buffer, or lower --before");
	if (lost_waits)
		note("lost %" PRIu64 " long waits or slow requests, which have no slice; ask for "
		     "longer ones only, or "
		     "select fewer threads",
		     lost_waits);
}
