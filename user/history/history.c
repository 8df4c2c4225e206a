#include "history/history.h"

#include <limits.h>

#include "history/files.h"
#include "history/minute.h"
#include "history/reader.h"
#include "history/store.h"
#include "history/writer.h"
#include "probe/describe.h"
#include "trace/flight.h"
#include "history/stalls.h"
#include "lines/history.h"
#include "lines/requests.h"
#include "lines/why.h"

#define DEFAULT_SIZE (UINT64_C(256) << 20)
#define LARGEST_SIZE (UINT64_C(1) << 40)
#define LARGEST_TRACE (UINT64_C(16) << 20)
#define PERIOD_NS (10 * NS_PER_S)
/* Reports come a little late, which must not cut a period short by a whole interval. */
#define PERIOD_SLACK_NS (100 * NS_PER_MS)
#define TRACE_PERIOD_NS (10 * NS_PER_S)
#define MINUTE_NS (60 * NS_PER_S)
/* A service that is always that slow must not take the traces of all others. */
#define REQUEST_TRACE_PERIOD_NS (600 * NS_PER_S)
#define WRITE_EVERY_NS NS_PER_S

enum {
	FEWEST_TO_FOLD = 2048
};

/* A process that a line `workloads` has named. */
struct listed_process {
	struct listed_key {
		char process[COMM_SIZE];
		uint64_t place; /* from place_hash() */
	} key;
	uint64_t listed_ns;
};

struct traced_service {
	uint64_t workload; /* a hash of its name */
	uint64_t traced_ns;
	uint64_t latency_ns;
};

struct history {
	uint64_t max_size;
	uint64_t stall_ns;
	uint64_t interval_ns;
	const struct selection *selection;
	struct history_writer *writer;
	struct workloads *workloads;
	const struct namer *names;
	struct flight *flight;
	struct stall_lines *stalls;
	struct rations rations;
	struct history_losses losses;
	uint64_t names_left_out; /* in this period, as is the next */
	uint64_t findings_left_out;
	struct interval *period; /* NULL until an interval of it has ended */
	struct minute_sums minute;
	struct hash_map listed;
	struct hash_map traced;
	FILE *batch; /* the lines that the writer does not have yet */
	char *batch_text;
	size_t batch_size;
	uint64_t written_ns;
};

static int set_size(void *field, const char *text, struct error *err)
{
	return parse_size(text, HISTORY_MIN_SIZE, LARGEST_SIZE, field, err);
}

const struct option_spec history_options[] = {
	{ "history", 0, "DIR", "keep findings, stalls and traces there, for why --since",
	  option_text, offsetof(struct history_opts, directory) },
	{ "history-size", 0, "SIZE", "the bound on that directory (default 256M)", set_size,
	  offsetof(struct history_opts, max_size) },
	{ 0 },
};

int history_new(const struct history_opts *opts, struct session_opts *session, struct history **out,
		struct error *err)
{
	struct history *history;
	int result;

	*out = NULL;
	if (!opts->directory)
		return opts->max_size
			       ? error_input(err, "--history-size goes with --history; add one")
			       : 0;
	session->interval_ns = MIN(session->interval_ns, PERIOD_NS);
	history = malloc(sizeof(*history));
	if (!history)
		return error_no_memory(err);
	*history = (struct history){ .max_size = opts->max_size ? opts->max_size : DEFAULT_SIZE,
				     .interval_ns = session->interval_ns,
				     .selection = &session->selection,
				     .minute = minute_empty(),
				     .traced = HASH_MAP_OF(struct traced_service, workload),
				     .listed = HASH_MAP_OF(struct listed_process, key) };
	result = history_writer_new(opts->directory, history->max_size, &history->writer, err);
	if (result)
		history_free(history);
	else
		*out = history;
	return result;
}

void history_free(struct history *history)
{
	if (!history)
		return;
	if (history->batch)
		fclose(history->batch);
	free(history->batch_text);
	hash_map_release(&history->listed);
	hash_map_release(&history->traced);
	minute_release(&history->minute);
	interval_free(history->period);
	stall_lines_free(history->stalls);
	flight_free(history->flight);
	history_writer_free(history->writer);
	free(history);
}

/* The first scan of the threads comes before history_start(), and may already find a stall. */
static int add_stall(struct history *history, const struct long_wait *wait, bool is_open)
{
	return history->batch ? stall_lines_add(history->stalls, history->batch, wait, is_open,
						flight_trip(history->flight, wait, is_open))
			      : 0;
}

static int add_ended_stall(const struct long_wait *wait, void *history)
{
	return add_stall(history, wait, false);
}

static int add_open_stall(const struct long_wait *wait, void *history)
{
	return add_stall(history, wait, true);
}

static bool is_traced_long_ago(void *item, void *now_ns)
{
	return ((struct traced_service *)item)->traced_ns + REQUEST_TRACE_PERIOD_NS <
	       *(uint64_t *)now_ns;
}

/* Within that time, only a request that is twice as slow gets another. */
static int add_slow_request(const struct ended_request *request, void *context)
{
	struct history *history = context;
	struct time_span span = exchange_span(request->exchange);
	const char *name = history->batch ? workload_of(history->names, request->who).name : "";
	uint64_t key = hash_bytes(name, strlen(name)), trace_ns;
	struct traced_service *traced = hash_map_find(&history->traced, &key);

	if (!history->batch || (traced && span_length(span) < 2 * traced->latency_ns))
		return 0;
	trace_ns = flight_trip_request(history->flight, request, history->names);
	if (!trace_ns)
		return 0;
	traced = hash_map_find_or_add(&history->traced, &key);
	if (!traced)
		return -ENOMEM;
	*traced = (struct traced_service){ key, span.end_ns, span_length(span) };
	return request_line_write(history->batch, request, realtime_at(span.end_ns),
				  history_name_at(trace_ns, TRACE_SUFFIX).text, history->names);
}

void history_configure(struct history *history, struct causes_opts *causes)
{
	if (!history)
		return;
	history->stall_ns = causes->stall_ns ? causes->stall_ns : DEFAULT_STALL_NS;
	causes->min_ns = history->stall_ns;
	causes->for_findings = true;
	causes->with_wakers = true;
	causes->with_wakeup_log = true;
	causes->on_long_wait = add_ended_stall;
	causes->on_open_wait = add_open_stall;
	causes->min_request_ns = TRACED_REQUEST_NS;
	causes->on_request = add_slow_request;
	causes->context = history;
}

static int keep_trace(const struct flight_trace *trace, void *context, struct error *err)
{
	struct history *history = context;

	(void)err;
	history_write_trace(history->writer, trace->bytes, trace->size, trace->realtime_ns);
	return 0;
}

int history_start(struct history *history, struct watcher *watcher, struct error *err)
{
	struct flight_opts flight = { .before_ns = FLIGHT_BEFORE_NS,
				      .after_ns = FLIGHT_AFTER_NS,
				      .period_ns = TRACE_PERIOD_NS,
				      .on_trace = keep_trace,
				      .context = history };

	if (!history)
		return 0;
	flight.min_ns = history->stall_ns;
	flight.max_size = MIN(history->max_size / 8, LARGEST_TRACE);
	history->workloads = selector_workloads(session_selector(watcher->session));
	history->names = &watcher->names;
	history->rations = rations_for(history->max_size);
	history->stalls = stall_lines_new(history->names, &history->rations);
	if (history->stalls && !flight_new(causes_logs(collector_causes(watcher->collector)),
					   history->workloads, &flight, &history->flight))
		history->batch = open_memstream(&history->batch_text, &history->batch_size);
	return history->batch ? 0 : error_no_memory(err);
}

static struct json begin_period_line(struct history *history, const char *type)
{
	const struct table_totals *totals = table_totals(history->period->table);

	return history_line_begin(history->batch, type,
				  (struct time_span){ totals->start_ns, totals->end_ns });
}

static bool is_listed_long_ago(void *item, void *now_ns)
{
	return *(uint64_t *)now_ns - ((struct listed_process *)item)->listed_ns >=
	       WORKLOADS_LISTED_EVERY_NS - 2 * PERIOD_NS;
}

/* Of all that TARGET can name. Cgroups inside a unit or a container add nothing to that. */
static uint64_t place_hash(struct history *history, const struct identity *who,
			   const char *workload)
{
	struct cgroup_owners owners;

	workloads_owners(history->workloads, who->cgroup, &owners);
	return hash_more(hash_bytes(workload, strlen(workload)), &owners, sizeof(owners));
}

/* Lets a query tell a workload that had no finding from one that never ran. */
static int list_workloads(struct history *history)
{
	uint64_t now_ns = monotonic_ns();
	struct json json = { 0 };

	hash_map_remove_if(&history->listed, is_listed_long_ago, &now_ns);
	for (size_t i = 0; i < history->period->threads.count; i++) {
		const struct identity *who =
			&((struct thread_times *)history->period->threads.items[i])->who;
		struct workload workload =
			workloads_find(history->workloads, who->cgroup, who->process);
		struct listed_key key = { .place = place_hash(history, who, workload.name) };
		struct ration *ration =
			ration_of(&history->rations, LINES_OF_NAMES, who, history->names);
		long start = ftell(history->batch);
		struct listed_process *listed;

		memcpy(key.process, who->process, strnlen(who->process, COMM_SIZE));
		if (hash_map_find(&history->listed, &key))
			continue;
		if (!ration_allows(ration, now_ns)) {
			history->names_left_out++;
			continue;
		}
		listed = hash_map_find_or_add(&history->listed, &key);
		if (!listed)
			return -ENOMEM;
		listed->listed_ns = now_ns;
		if (!json.out) {
			json = begin_period_line(history, "workloads");
			json_begin_array(&json, "workloads");
		}
		json_begin_object(&json, NULL);
		json_string(&json, "workload", workload.name);
		process_names_json(&json, who, history->names);
		json_end_object(&json);
		ration_charge(ration, ftell(history->batch) - start, now_ns);
	}
	if (json.out) {
		json_end_array(&json);
		json_end_line(&json);
	}
	return 0;
}

static int write_report(struct history *history, const struct report *report)
{
	struct ration *ration = ration_of(&history->rations, LINES_OF_FINDINGS,
					  &report->summary.parts.items[0]->who, history->names);
	uint64_t now_ns = report->summary.span.end_ns;
	long start = ftell(history->batch);
	int result;

	if (!ration_allows(ration, now_ns)) {
		history->findings_left_out++;
		return 0;
	}
	result = why_line_write(history->batch, report, NULL, NULL);
	ration_charge(ration, ftell(history->batch) - start, now_ns);
	return result;
}

/* Worst first, so a ration that runs out costs the mildest. */
static int write_findings(struct history *history)
{
	const struct reports_opts opts = { .names = history->names,
					   .keys = { { KEY_WORKLOAD }, 1 },
					   .most_holders = HOLDERS_STORED };
	struct reports *reports = NULL;
	int result = reports_new(history->period, &opts, &reports);

	for (size_t i = 0; !result && i < reports->count; i++) {
		const struct report *report = reports->items[i];

		if (report->findings.count && report->summary.parts.count)
			result = write_report(history, report);
	}
	if (!result)
		result = minute_add(&history->minute, reports);
	reports_free(reports);
	return result;
}

static int end_minute(struct history *history)
{
	int left_out =
		minute_write(&history->minute, history->batch, &history->rations, history->names);

	history->losses.lines += MAX(left_out, 0);
	hash_map_remove_if(&history->traced, is_traced_long_ago, &(uint64_t){ monotonic_ns() });
	return MIN(left_out, 0);
}

/* The line `history` comes last, so that it never vouches for lines that were not written. */
static int end_period(struct history *history)
{
	uint64_t stalls_left_out = stall_lines_end_period(history->stalls);
	char selection[PATH_MAX];
	struct json json;

	if (list_workloads(history) || write_findings(history))
		return -ENOMEM;
	json = begin_period_line(history, "history");
	json_uint(&json, "stall_ns", history->stall_ns);
	json_uint(&json, "left_out", stalls_left_out + history->period->lost_waits);
	if (history->names_left_out)
		json_uint(&json, "names_left_out", history->names_left_out);
	if (history->findings_left_out)
		json_uint(&json, "findings_left_out", history->findings_left_out);
	if (interval_seen_share(history->period) < 1)
		json_uint(&json, "unsampled_ns", history->period->unseen_ns);
	history->losses.lines +=
		stalls_left_out + history->names_left_out + history->findings_left_out;
	history->names_left_out = history->findings_left_out = 0;
	selection_describe(history->selection, selection, sizeof(selection));
	if (*selection || history->selection->by_cpu)
		json_string(&json, "selection", *selection ? selection + 1 : "on some CPUs");
	json_end_line(&json);
	interval_free(history->period);
	history->period = NULL;
	return 0;
}

/* Returns whether the period is over: the next interval would not fit in it. Or -ENOMEM. */
static int add_interval(struct history *history, struct interval *interval)
{
	const struct table_totals *totals;

	flight_note_interval(history->flight, interval);
	if (!history->period)
		history->period = interval_new();
	if (!history->period || interval_append(history->period, interval))
		return -ENOMEM;
	if (history->period->threads.count > 2 * interval->threads.count + FEWEST_TO_FOLD &&
	    interval_fold(history->period, &history->period->table, 0))
		return -ENOMEM;
	totals = table_totals(history->period->table);
	return totals->end_ns - totals->start_ns + history->interval_ns >
	       PERIOD_NS + PERIOD_SLACK_NS;
}

static int write_batch(struct history *history)
{
	history->written_ns = monotonic_ns();
	if (fflush(history->batch) || ferror(history->batch))
		return -ENOMEM;
	history_write_lines(history->writer, history->batch_text, history->batch_size);
	rewind(history->batch);
	return 0;
}

uint64_t history_deadline(const struct history *history)
{
	return history ? flight_deadline(history->flight) : NO_DEADLINE;
}

struct history_losses history_losses(const struct history *history)
{
	return history ? history->losses : (struct history_losses){ 0 };
}

/* The names in a write that was lost are listed again. */
static int take_losses(struct history *history, struct error *err)
{
	uint64_t writes = history->losses.writes;
	int result = history_writer_check(history->writer, &history->losses, err);

	if (history->losses.writes != writes)
		hash_map_release(&history->listed);
	return result;
}

int history_advance(struct history *history, struct interval *ended, bool is_last,
		    struct error *err)
{
	uint64_t now_ns = monotonic_ns();
	int is_over;

	if (!history)
		return 0;
	if (ended && take_losses(history, err))
		return -ECHILD;
	is_over = ended ? add_interval(history, ended) : 0;
	if (is_over < 0 || flight_advance(history->flight, is_last, err))
		return error_no_memory(err);
	stall_lines_write_open(history->stalls, history->batch,
			       is_last ? NO_DEADLINE : now_ns - MIN(FLIGHT_HOLD_NS, now_ns));
	if ((is_over || is_last) && end_period(history))
		return error_no_memory(err);
	if ((is_last || span_length(history->minute.span) + PERIOD_NS / 2 > MINUTE_NS) &&
	    end_minute(history))
		return error_no_memory(err);
	/* A stall's line waits for its trace, so that the file is there when the line is. */
	if (is_over || is_last ||
	    (ftell(history->batch) && now_ns >= history->written_ns + WRITE_EVERY_NS &&
	     flight_deadline(history->flight) == NO_DEADLINE))
		return write_batch(history) ? error_no_memory(err) : 0;
	return 0;
}
