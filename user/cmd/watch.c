/* wakelat watch: tables and histograms of waits. */
#include "cmd/watcher.h"

extern const struct command watch_command;

static int watch(struct watcher *watcher, const struct watch_opts *opts, struct error *err)
{
	int event, result = session_start(watcher->session, "CPU waits", err);

	if (result)
		return result;
	do {
		event = watcher_wait(watcher, NO_DEADLINE, err);
		if (event < 0)
			return event;
		if (event == SESSION_REPORT || event == SESSION_END)
			result = watcher_report(watcher, &opts->style, NULL, err);
	} while (!result && event != SESSION_END);
	return result ? result : watcher_finish(watcher);
}

static int run(int argc, char **argv, struct error *err)
{
	struct session_opts session_opts = { 0 };
	struct watch_opts opts = watch_defaults();
	const struct option_group groups[] = {
		SESSION_OPTION_GROUPS(&session_opts),
		{ counting_options, &opts },
		{ table_options, &opts },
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
	    session_new(&session_opts, &session, err))
		return -EINVAL;
	collector_opts = watch_collector_opts(&opts, session_opts.json);
	result = watcher_open(&watcher, session, &collector_opts, err);
	if (!result)
		result = watch(&watcher, &opts, err);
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
	.examples = "  wakelat watch -d 5                          the whole machine, for five "
		    "seconds\n"
		    "  wakelat watch -p 1617 -L 1 10               ten reports, a histogram per "
		    "thread\n"
		    "  wakelat watch --keys cgroup --sort p99      the worst tail, by cgroup\n"
		    "  wakelat watch -i 1s --json -o run.jsonl     a JSON line a second\n"
		    "  wakelat watch --keys comm -- make -j8       a command and its descendants\n",
	.run = run,
};
