/* `record` without --trigger: one trace of the whole run, written as it goes. */
#include <inttypes.h>
#include <stdlib.h>

#include "trace/recent_waits.h"
#include "cmd/record/run.h"

#define LISTED_FROM_NS (10 * NS_PER_MS)

struct recording {
	struct session *session;
	struct watcher watcher;
	struct log_copy *copy;
	uint64_t start_ns;
	uint64_t lost_waits;
	uint64_t requests;
	struct recent_waits waits;
};

static int mark_long_wait(const struct long_wait *wait, void *context)
{
	struct recording *recording = context;

	mark_wait(session_output(recording->session),
		  recent_waits_add(&recording->waits, wait, false), recording->start_ns);
	return 0;
}

static int mark_request(const struct ended_request *request, void *context)
{
	struct recording *recording = context;
	const struct wait_mark *mark =
		recent_waits_add_request(&recording->waits, request, &recording->watcher.names);

	if (!mark)
		return -ENOMEM;
	recording->requests++;
	mark_wait(session_output(recording->session), mark, recording->start_ns);
	return 0;
}

static int start(struct recording *recording, const struct record_opts *opts, struct error *err)
{
	const struct causes_opts causes = { .min_ns = opts->min_ns,
					    .reads_logs = true,
					    .on_long_wait = mark_long_wait,
					    .on_request = mark_request,
					    .context = recording };
	struct session *session = recording->session;
	struct workloads *workloads = selector_workloads(session_selector(session));

	if (session_on_terminal(session))
		return error_input(err, "a trace is not text; give -o a file, such as run.pftrace");
	recording->waits.workloads = workloads;
	recording->waits.min_ns = opts->min_ns;
	recording->waits.listed_from_ns = LISTED_FROM_NS;
	if (record_open_watcher(&recording->watcher, session, opts, causes, err))
		return -EIO;
	recording->start_ns = monotonic_ns();
	if (session_start(session, "all switches, and the long waits", err))
		return -EIO;
	recording->copy = log_copy_new(session_output(session),
				       causes_logs(collector_causes(recording->watcher.collector)),
				       workloads, recording->start_ns);
	return recording->copy ? 0 : error_no_memory(err);
}

static int copy_logs(void *context, struct error *err)
{
	struct recording *recording = context;

	log_copy_until(recording->copy, NO_DEADLINE);
	return session_flush(recording->session, err);
}

/* Nothing is reported, but an interval would grow with every thread that came and went. */
static int end_interval(struct interval **interval, bool is_last, void *context, struct error *err)
{
	struct recording *recording = context;

	(void)err;
	log_copy_until(recording->copy, NO_DEADLINE);
	recording->lost_waits += (*interval)->lost_waits + (*interval)->lost_requests;
	if (is_last) {
		recent_waits_refresh(&recording->waits, *interval);
		recent_waits_mark_open(&recording->waits, session_output(recording->session),
				       recording->start_ns);
	}
	return 0;
}

static int finish(struct recording *recording)
{
	const struct log_copy_totals *totals = log_copy_totals(recording->copy);

	record_note_losses(totals, recording->lost_waits);
	note("wrote %" PRIu64 " switches, %" PRIu64 " wakeups, %" PRIu64 " interrupts, %" PRIu64
	     " slow requests and %" PRIu64 " long waits; open the trace at ui.perfetto.dev",
	     totals->written[LOG_SWITCHES], totals->written[LOG_WAKEUPS],
	     totals->written[LOG_INTERRUPTS], recording->requests,
	     recording->waits.ended_count - recording->requests + recording->waits.open_count);
	return watcher_finish(&recording->watcher);
}

int record_all(const struct record_opts *opts, struct error *err)
{
	struct recording *recording = calloc(1, sizeof(*recording));
	const struct watcher_hooks hooks = { NULL, copy_logs, end_interval, recording };
	int result;

	if (!recording)
		return error_no_memory(err);
	result = session_new(&opts->session, &recording->session, err);
	if (!result)
		result = start(recording, opts, err);
	if (!result)
		result = watcher_run(&recording->watcher, &hooks, err);
	if (!result)
		result = finish(recording);
	log_copy_free(recording->copy);
	watcher_close(&recording->watcher);
	session_free(recording->session);
	free(recording);
	return result;
}
