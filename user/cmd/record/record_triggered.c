/* `record --trigger`: a trace around each long wait. */
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "history/files.h"
#include "trace/flight.h"
#include "cmd/record/run.h"
#include "sys/directory.h"

#define TRACE_PERIOD_NS NS_PER_S
#define MAX_TRACE_SIZE ((size_t)64 << 20)

struct triggering {
	const struct record_opts *opts;
	int dir_fd;
	struct session *session;
	struct watcher watcher;
	struct flight *flight;
	VECTOR(struct kept_trace {
		uint64_t realtime_ns;
		size_t size;
	})
	kept; /* oldest first */
	uint64_t kept_bytes;
	uint64_t traces;
	uint64_t untraced_waits;
	uint64_t lost_waits;
	struct log_copy_totals losses;
};

static int trip_at_end(const struct long_wait *wait, void *context)
{
	struct triggering *run = context;

	run->untraced_waits += !flight_trip(run->flight, wait, false);
	return 0;
}

static int trip_while_open(const struct long_wait *wait, void *context)
{
	struct triggering *run = context;

	run->untraced_waits += !flight_trip(run->flight, wait, true);
	return 0;
}

static int trip_at_reply(const struct ended_request *request, void *context)
{
	struct triggering *run = context;

	run->untraced_waits += !flight_trip_request(run->flight, request, &run->watcher.names);
	return 0;
}

/* Only traces of this run are removed, and never the newest. */
static int keep_within_bound(struct triggering *run, const struct flight_trace *trace)
{
	size_t count = 0;

	run->kept_bytes += trace->size;
	for (; count < run->kept.count && run->kept_bytes > run->opts->keep_bytes; count++) {
		const struct kept_trace *old = &run->kept.items[count];

		unlinkat(run->dir_fd, history_name_at(old->realtime_ns, TRACE_SUFFIX).text, 0);
		run->kept_bytes -= old->size;
	}
	if (count && run->kept.count == run->traces)
		note("the traces have reached --keep, so from now on the oldest are removed");
	vector_drop_first(&run->kept, count);
	return vector_push(&run->kept, ((struct kept_trace){ trace->realtime_ns, trace->size }))
		       ? 0
		       : -ENOMEM;
}

static int save_trace(const struct flight_trace *trace, void *context, struct error *err)
{
	struct triggering *run = context;
	FILE *out = session_output(run->session);
	int result = history_save_trace(run->dir_fd, trace->bytes, trace->size, trace->realtime_ns);

	if (!result)
		result = keep_within_bound(run, trace);
	if (result)
		return error_system(err, result, "write a trace in '%s'", run->opts->directory);
	run->traces++;
	run->losses.lost += trace->totals->lost;
	run->losses.gaps += trace->totals->gaps;
	run->losses.short_logs += trace->totals->short_logs;
	text_print_message(out, run->opts->directory);
	fprintf(out, "/%s  %s\n", history_name_at(trace->realtime_ns, TRACE_SUFFIX).text,
		mark_words(trace->wait).text);
	return session_flush(run->session, err);
}

static int start(struct triggering *run, struct error *err)
{
	const struct record_opts *opts = run->opts;
	const struct causes_opts causes = { .min_ns = opts->trigger_ns,
					    .on_long_wait = trip_at_end,
					    .on_open_wait = trip_while_open,
					    .on_request = trip_at_reply,
					    .context = run };
	const struct flight_opts flight = { .min_ns = opts->trigger_ns,
					    .before_ns = opts->before_ns,
					    .after_ns = opts->after_ns,
					    .period_ns = TRACE_PERIOD_NS,
					    .max_size = MAX_TRACE_SIZE,
					    .on_trace = save_trace,
					    .context = run };
	char what[96];

	if (record_open_watcher(&run->watcher, run->session, opts, causes, err))
		return -EIO;
	if (flight_new(causes_logs(collector_causes(run->watcher.collector)),
		       selector_workloads(session_selector(run->session)), &flight, &run->flight))
		return error_no_memory(err);
	run->dir_fd = directory_open_private(opts->directory, "-o", err);
	if (run->dir_fd < 0)
		return run->dir_fd;
	snprintf(what, sizeof(what), "the moments around %sCPU waits from %s up",
		 opts->no_requests ? "" : "requests and ",
		 format_exact_duration(opts->trigger_ns).text);
	return session_start(run->session, what, err);
}

static uint64_t next_trace_ns(void *context)
{
	return flight_deadline(((struct triggering *)context)->flight);
}

static int advance(void *context, struct error *err)
{
	struct triggering *run = context;
	int result = flight_advance(run->flight, false, err);

	if (!result && run->opts->max_traces && run->traces >= run->opts->max_traces)
		return WATCHER_STOP;
	return result;
}

static int end_interval(struct interval **interval, bool is_last, void *context, struct error *err)
{
	struct triggering *run = context;

	run->lost_waits += (*interval)->lost_waits + (*interval)->lost_requests;
	flight_note_interval(run->flight, *interval);
	return is_last ? flight_advance(run->flight, true, err) : advance(run, err);
}

static int finish(struct triggering *run)
{
	record_note_losses(&run->losses, run->lost_waits);
	if (run->untraced_waits)
		note("%" PRIu64 " requests or waits started no trace, as at most one starts each "
		     "second; raise --trigger, or record without it",
		     run->untraced_waits);
	if (!run->traces)
		note("no request or wait of %s or more was seen, so no trace was written",
		     format_exact_duration(run->opts->trigger_ns).text);
	return watcher_finish(&run->watcher);
}

int record_triggered(const struct record_opts *opts, struct error *err)
{
	struct triggering run = { .opts = opts, .dir_fd = -1 };
	const struct watcher_hooks hooks = { next_trace_ns, advance, end_interval, &run };
	int result = session_new(&opts->session, &run.session, err);

	if (!result)
		result = start(&run, err);
	if (!result)
		result = watcher_run(&run.watcher, &hooks, err);
	if (!result)
		result = finish(&run);
	flight_free(run.flight);
	free(run.kept.items);
	watcher_close(&run.watcher);
	session_free(run.session);
	close_if_open(run.dir_fd);
	return result;
}
