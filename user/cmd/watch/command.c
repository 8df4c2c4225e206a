/* wakelat watch: tables and histograms of waits. */
#include "lines/table_report.h"
#include "cmd/watch/heatmap.h"

extern const struct command watch_command;

static const struct option_spec heatmap_options[] = {
	{ "heatmap", 0, NULL, "draw latency against time, a line each interval (1s)", option_flag,
	  0 },
	{ 0 },
};

/* A heat map merges all rows, so the kernel need not keep them apart. */
static int prepare_heatmap(struct session_opts *session, struct watch_opts *opts, struct error *err)
{
	if (session->json)
		return error_input(err,
				   "--heatmap is text; for a picture of JSON lines leave it out, "
				   "and run 'wakelat report' on them");
	if (opts->style.histogram != HISTOGRAM_NONE)
		return error_input(err, "--heatmap draws all rows as one line, with no histograms; "
					"leave one of the two out");
	if (!session->interval_ns)
		session->interval_ns = NS_PER_S;
	opts->style.keys.count = 0;
	return 0;
}

struct watching {
	struct watcher *watcher;
	const struct waits_style *style;
	struct heatmap *map; /* NULL for tables */
};

static int report(struct interval **interval, bool is_last, void *context, struct error *err)
{
	struct watching *watching = context;

	(void)is_last;
	if (!watching->map)
		table_report(watching->watcher, *interval, watching->style, NULL);
	else if (heatmap_print(session_output(watching->watcher->session), watching->map,
			       (*interval)->table, clock_ns(CLOCK_REALTIME)))
		return error_no_memory(err);
	return 0;
}

static int watch(struct watcher *watcher, const struct watch_opts *opts, bool heatmap,
		 struct error *err)
{
	struct heatmap map = { .colour = session_in_colour(watcher->session) };
	struct watching watching = { watcher, &opts->style, heatmap ? &map : NULL };
	const struct watcher_hooks hooks = { .on_interval = report, .context = &watching };
	int result = session_start(watcher->session, "CPU waits", err);

	if (!result)
		result = watcher_run(watcher, &hooks, err);
	return result ? result : watcher_finish(watcher);
}

static int run(int argc, char **argv, struct error *err)
{
	struct session_opts session_opts = { 0 };
	struct watch_opts opts = watch_defaults();
	bool heatmap = false;
	const struct option_group groups[] = {
		SESSION_OPTION_GROUPS(&session_opts),
		{ counting_options, &opts },
		{ table_options, &opts },
		{ heatmap_options, &heatmap },
		{ 0 },
	};
	struct collector_opts collector_opts;
	struct watcher watcher;
	struct session *session;
	struct arguments args;
	int result;

	if (options_parse(&watch_command, groups, argc, argv, &args, err) ||
	    session_options_finish(&session_opts, &args, 0, err) ||
	    watch_options_finish(&opts, session_opts.json, err) ||
	    (heatmap && prepare_heatmap(&session_opts, &opts, err)) ||
	    session_new(&session_opts, &session, err))
		return -EINVAL;
	collector_opts = watch_collector_opts(&opts, session_opts.json);
	collector_opts.with_open_waits = !heatmap;
	result = watcher_open(&watcher, session, &collector_opts, err);
	if (!result)
		result = watch(&watcher, &opts, heatmap, err);
	watcher_close(&watcher);
	session_free(session);
	return result;
}

const struct command watch_command = {
	.name = "watch",
	.summary = "tables and histograms of the time that threads wait for a CPU",
	.usage = "[OPTIONS] [INTERVAL [COUNT]] [-- CMD ARGS]",
	.description = "Measures how long threads are runnable but not running. Without an "
		       "interval it prints\n"
		       "one table when it ends, with a row for each name and process.\n",
	.examples = "  wakelat watch -d 5                          the whole machine, for 5 s\n"
		    "  wakelat watch -p 1617 -L 1 10               ten reports, by thread\n"
		    "  wakelat watch --keys cgroup --sort p99      the worst tail, by cgroup\n"
		    "  wakelat watch --heatmap --comm 'nginx*'     latency against time\n"
		    "  wakelat watch -i 1s --json -o run.jsonl     a JSON line a second\n"
		    "  wakelat watch --keys comm -- make -j8       a command and its descendants\n",
	.run = run,
};
