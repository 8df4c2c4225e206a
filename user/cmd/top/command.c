/* wakelat top: the workloads that are held up, on a full screen. */
#include <unistd.h>

#include "cli/output.h"
#include "history/files.h"
#include "history/usuals.h"
#include "probe/describe.h"
#include "probe/no_match.h"
#include "trace/flight.h"
#include "cmd/top/layout.h"
#include "cmd/top/screen.h"
#include "sched/watcher.h"

extern const struct command top_command;

#define FIRST_REPORT_NS (400 * NS_PER_MS) /* the others come each second */
#define TRACE_NS (RECENT_INTERVALS * NS_PER_S)
#define MARKED_WAIT_NS (10 * NS_PER_MS) /* from here up, a trace shows a wait's cause */

struct top_opts {
	struct session_opts session;
	enum ranking ranking;
	uint64_t row_count;
	bool no_requests;
	const char *history;
};

struct top {
	struct session *session;
	struct watcher watcher;
	struct flight *flight;
	struct screen *screen;
	struct usuals usuals;
	struct recent recent;
	struct view *view;
	bool is_stale; /* an interval has come since the view was made */
	struct controls controls;
	char subject[PATH_MAX];
	char no_match[NO_MATCH_SIZE];
	char message[sizeof(((struct error *)0)->text)];
};

static int set_ranking(void *field, const char *text, struct error *err)
{
	int choice = option_choice(text, ranking_names, err);

	if (choice >= 0)
		*(enum ranking *)field = choice;
	return choice;
}

static const struct option_spec top_options[] = {
	{ "sort", 0, "ORDER", "worst (default), wait%, p99, max or name", set_ranking,
	  offsetof(struct top_opts, ranking) },
	{ "no-requests", 0, NULL, "do not time requests", option_flag,
	  offsetof(struct top_opts, no_requests) },
	{ "history", 0, "DIR", "what is usual (default " DEFAULT_HISTORY_DIR ")", option_once,
	  offsetof(struct top_opts, history) },
	{ "size", 0, "N", "threads that the kernel holds at once (default 16384)", option_size,
	  offsetof(struct top_opts, row_count) },
	{ "duration", 'd', "TIME", "stop after this long", option_seconds,
	  offsetof(struct top_opts, session.duration_ns) },
	{ 0 },
};

static int parse(int argc, char **argv, struct top_opts *opts, struct error *err)
{
	const struct option_group groups[] = {
		{ selector_options, &opts->session },
		{ top_options, opts },
		{ 0 },
	};
	struct arguments args;
	int taken;

	*opts = (struct top_opts){
		.session = { .interval_ns = NS_PER_S,
			     .first_interval_ns = FIRST_REPORT_NS,
			     .prints_no_reports = true,
			     .explains_no_match = true },
		.row_count = DEFAULT_ROW_COUNT,
	};
	if (options_parse(&top_command, groups, argc, argv, &args, err))
		return -EINVAL;
	if (args.command)
		return error_input(err, "top starts no command, as both would want the terminal; "
					"use 'wakelat why -- CMD'");
	taken = take_target(&opts->session, &args);
	if (args.count > taken)
		return error_input(
			err,
			"'%s' is not expected here; top takes one name, and draws once a "
			"second",
			args.words[taken]);
	return screen_check(err);
}

static int write_trace(struct top *top, const char *path, struct error *err)
{
	struct output *file;
	int result = output_new_private(path, "the trace", &file, err);

	if (result)
		return result;
	result = output_begin(file, err);
	if (!result && flight_save(top->flight, output_stream(file), TRACE_NS))
		result = error_no_memory(err);
	if (!result)
		result = output_flush(file, err);
	output_free(file);
	return result;
}

static void save_trace(struct top *top)
{
	struct history_name name = history_name_at(clock_ns(CLOCK_REALTIME), TRACE_SUFFIX);
	struct error err = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "wakelat-%s", name.text);
	if (write_trace(top, path, &err))
		snprintf(top->message, sizeof(top->message), "Not saved: %.1000s", err.text);
	else
		snprintf(top->message, sizeof(top->message), "Saved %s; open it in ui.perfetto.dev",
			 path);
}

static int renew_view(struct top *top)
{
	struct selector *selector = session_selector(top->session);
	const struct reports_opts opts = { .names = &top->watcher.names,
					   .usual_of = usual_of_workload,
					   .history = &top->usuals };
	struct view *view;

	view_free(top->view);
	top->view = NULL;
	top->is_stale = false;
	if (view_new(&top->recent, opts, &view))
		return -ENOMEM;
	top->view = view;
	if (view->lines.count)
		*top->no_match = '\0';
	else if (!*top->no_match)
		selector_no_match(selector, top->no_match, sizeof(top->no_match));
	return 0;
}

static int draw(struct top *top, struct error *err)
{
	struct page page = screen_page(top->screen);

	if (top->is_stale && (!top->controls.is_paused || !top->view) && renew_view(top))
		return error_no_memory(err);
	layout_page(&page, &(struct scene){ top->view, top->subject, top->no_match, top->message },
		    &top->controls);
	screen_show(top->screen, &page);
	page_release(&page);
	return 0;
}

/* Each is drawn by itself, since Enter opens what the keys before it have moved to. */
static int take_keys(void *context, struct error *err)
{
	struct top *top = context;
	int input, result = 0;

	while (!result && (input = screen_read(top->screen)) != INPUT_NONE) {
		enum request request =
			controls_take(&top->controls, input, screen_page(top->screen).rows - 3);

		if (request == REQUEST_QUIT)
			return WATCHER_STOP;
		if (input != INPUT_REDRAW)
			*top->message = '\0';
		if (request == REQUEST_TRACE)
			save_trace(top);
		result = draw(top, err);
	}
	return result;
}

static int take_interval(struct interval **interval, bool is_last, void *context, struct error *err)
{
	struct top *top = context;
	struct interval *kept = *interval;

	if (is_last)
		return 0;
	flight_note_interval(top->flight, kept);
	*interval = NULL;
	if (recent_add(&top->recent, kept, &top->watcher.names))
		return error_no_memory(err);
	top->is_stale = true;
	return draw(top, err);
}

static int follow(struct top *top, struct error *err)
{
	const struct watcher_hooks hooks = { NULL, take_keys, take_interval, top };
	int result = draw(top, err);

	return result ? result : watcher_run(&top->watcher, &hooks, err);
}

static int note_wait(const struct long_wait *wait, void *context)
{
	struct top *top = context;

	if (top->flight)
		flight_note_wait(top->flight, wait, false);
	return 0;
}

static int start(struct top *top, const struct top_opts *opts, struct error *err)
{
	struct selector *selector = session_selector(top->session);
	const struct causes_opts causes = {
		.min_ns = MARKED_WAIT_NS,
		.for_findings = true,
		.with_requests = !opts->no_requests,
		.is_always_on = true,
		.thread_keys = KEY_BIT(KEY_TID),
		.with_wakeup_log = true,
		.on_long_wait = note_wait,
		.context = top,
	};
	const struct collector_opts collector = { .kinds = ALL_KINDS,
						  .row_count = opts->row_count,
						  .causes = &causes };

	top->controls.shows_all = selector_subject(selector, top->subject, sizeof(top->subject));
	if (watcher_open(&top->watcher, top->session, &collector, err))
		return -EIO;
	if (flight_new(causes_logs(collector_causes(top->watcher.collector)),
		       selector_workloads(selector), &(struct flight_opts){ 0 }, &top->flight))
		return error_no_memory(err);
	if (session_start(top->session, opts->no_requests ? "CPU waits" : "requests and CPU waits",
			  err) ||
	    screen_open(session_in_colour(top->session), &top->screen, err) ||
	    session_watch(top->session, screen_fd(top->screen), err))
		return -EIO;
	if (selector_omissions(selector, top->message, sizeof(top->message)))
		note("%s", top->message);
	return session_watch(top->session, STDIN_FILENO, err);
}

static int run(int argc, char **argv, struct error *err)
{
	struct top top = { .usuals = usuals_empty(), .recent.minutes = minutes_empty() };
	struct top_opts opts;
	int result = parse(argc, argv, &opts, err);

	top.controls.ranking = opts.ranking;
	if (!result && !opts.no_requests)
		result = usuals_load(&top.usuals, opts.history, err);
	if (!result)
		result = session_new(&opts.session, &top.session, err);
	if (!result)
		result = start(&top, &opts, err);
	if (!result)
		result = follow(&top, err);
	screen_close(top.screen);
	if (!result && *top.no_match)
		note("%s", top.no_match);
	if (!result)
		result = watcher_finish(&top.watcher);
	view_free(top.view);
	usuals_release(&top.usuals);
	recent_release(&top.recent);
	flight_free(top.flight);
	watcher_close(&top.watcher);
	session_free(top.session);
	return result;
}

const struct command top_command = {
	.name = "top",
	.summary = "a live screen of services, and of what holds them up",
	.usage = "[OPTIONS] [TARGET]",
	.description =
		"A line for each workload over the last five seconds, worst first. Enter opens "
		"one:\nits findings, histogram and threads. ? lists the keys. TARGET is a unit, "
		"pod,\ncontainer or process name.\n",
	.examples = "  wakelat top                        the whole machine\n"
		    "  wakelat top --unit system.slice    the services\n"
		    "  wakelat top postgresql             one of them\n",
	.run = run,
};
