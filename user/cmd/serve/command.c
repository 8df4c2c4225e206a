/* wakelat serve: a Prometheus endpoint. */
#include <unistd.h>

#include "sys/account.h"
#include "sched/watcher.h"
#include "sys/mounts.h"
#include "sys/privileges.h"
#include "governor/decisions.h"
#include "cmd/serve/exporter.h"
#include "history/history.h"
#include "cmd/serve/usage.h"

#define DEFAULT_ADDRESS "127.0.0.1:9477"

enum {
	DEFAULT_MAX_SERIES = 500,
	MOST_SERIES = 10000,
	DEFAULT_EXPIRE_SECONDS = 15 * 60,
};

extern const struct command serve_command;

struct serve_opts {
	struct session_opts session;
	struct watch_opts watch;
	struct exporter_opts exporter;
	struct causes_opts causes;
	struct history_opts history;
	bool no_causes;
	bool no_requests;
	bool names_all;
	const char *user;
	struct account account;
};

static int set_address(void *field, const char *text, struct error *err)
{
	return address_parse(text, field, err);
}

static int set_max_series(void *field, const char *text, struct error *err)
{
	return parse_number(text, 1, MOST_SERIES, field, err);
}

#define AT(member) offsetof(struct serve_opts, member)

static const struct option_spec serve_options[] = {
	{ "listen", 0, "ADDRESS:PORT", "where to answer (default " DEFAULT_ADDRESS ")", set_address,
	  AT(exporter.address) },
	{ "no-causes", 0, NULL, "leave out the metrics by workload, and their cost", option_flag,
	  AT(no_causes) },
	{ "no-requests", 0, NULL, "leave out requests and calls, and their cost", option_flag,
	  AT(no_requests) },
	{ "stall", 0, "TIME", "the shortest wait that is a stall (default 50ms)", option_duration,
	  AT(causes.stall_ns) },
	{ "max-series", 0, "N", "label sets; the rest go under \"other\" (default 500)",
	  set_max_series, AT(exporter.max_series) },
	{ "expire", 0, "TIME", "remove a series that is silent this long (default 15m)",
	  option_seconds, AT(exporter.expire_ns) },
	{ "all-names", 0, NULL, "name processes even where /proc hides them", option_flag,
	  AT(names_all) },
	{ "user", 0, "NAME", "become this user once attached (default uid 65521)", option_text,
	  AT(user) },
	{ "pin-dir", 0, "DIR", "the governors' map (default " DEFAULT_PIN_DIR ")", option_text,
	  AT(exporter.pin_dir) },
	{ "duration", 'd', "TIME", "stop after this long", option_seconds,
	  AT(session.duration_ns) },
	{ 0 },
};

static int parse_options(int argc, char **argv, struct serve_opts *opts, struct error *err)
{
	const struct option_group groups[] = {
		{ serve_options, opts },
		{ history_options, &opts->history },
		{ counting_options, &opts->watch },
		{ selector_options, &opts->session },
		{ interval_options, &opts->session },
		{ 0 },
	};
	struct arguments args;

	*opts = (struct serve_opts){
		/* It prints nothing, so a closed standard output must not end it. */
		.session = { .interval_ns = NS_PER_S,
			     .output = "/dev/null",
			     .selection.may_be_absent = true },
		.watch = watch_defaults(),
		.causes = { .min_ns = NO_LONG_WAITS,
			    .stall_ns = DEFAULT_STALL_NS,
			    .is_always_on = true },
		.exporter = { .max_series = DEFAULT_MAX_SERIES,
			      .expire_ns = DEFAULT_EXPIRE_SECONDS * NS_PER_S,
			      .pin_dir = DEFAULT_PIN_DIR },
	};
	opts->watch.style.keys = (struct key_list){ { KEY_COMM }, 1 };
	if (address_parse(DEFAULT_ADDRESS, &opts->exporter.address, err) ||
	    options_parse(&serve_command, groups, argc, argv, &args, err))
		return -EINVAL;
	if (args.command)
		return error_input(err, "serve starts no command; select one that runs with -p, "
					"--comm or -c");
	if (args.count)
		return error_input(err, "'%s' is not expected here; an address goes after --listen",
				   args.words[0]);
	/* Not an error, as the shipped unit gives --history before the user's own options. */
	if (opts->no_causes && opts->history.directory) {
		note("with --no-causes, no history is kept");
		opts->history = (struct history_opts){ 0 };
	}
	opts->exporter.keys = opts->watch.style.keys;
	opts->exporter.with_causes = !opts->no_causes;
	opts->exporter.with_requests = opts->causes.with_requests = opts->causes.for_findings =
		!opts->no_causes && !opts->no_requests;
	opts->exporter.interval_ns = opts->session.interval_ns;
	opts->exporter.hides_processes = !opts->names_all && proc_hides_processes();
	if (opts->exporter.hides_processes)
		note("/proc hides processes, so the metrics call them \"other\"; --all-names shows "
		     "them");
	return account_find(opts->user, &opts->account, err);
}

/* Somebody who was given just the capabilities stays who they are. */
static int give_up_privileges(const struct serve_opts *opts, struct error *err)
{
	if ((opts->user || !geteuid()) && account_become(&opts->account, err))
		return -EPERM;
	return capabilities_drop(err);
}

struct serving {
	struct exporter *exporter;
	struct history *history; /* may be NULL */
	const struct namer *names;
};

static uint64_t next_write_ns(void *context)
{
	return history_deadline(((struct serving *)context)->history);
}

static int advance_history(void *context, struct error *err)
{
	return history_advance(((struct serving *)context)->history, NULL, false, err);
}

static int add_interval(struct interval **interval, bool is_last, void *context, struct error *err)
{
	struct serving *serving = context;
	int result = history_advance(serving->history, *interval, is_last, err);

	return result || is_last ? result
				 : exporter_add(serving->exporter, *interval, serving->names,
						history_losses(serving->history), err);
}

static int serve(const struct serve_opts *opts, struct watcher *watcher, struct exporter *exporter,
		 struct history *history, struct error *err)
{
	uint64_t map_bytes = usage_of_maps();
	struct serving serving = { exporter, history, &watcher->names };
	const struct watcher_hooks hooks = { next_write_ns, advance_history, add_interval,
					     &serving };
	int result = give_up_privileges(opts, err);

	if (result)
		return result;
	note("listening on http://%s/metrics", address_format(exporter_address(exporter)).text);
	result = exporter_start(exporter, map_bytes, err);
	if (!result)
		result = history_start(history, watcher, err);
	if (!result)
		result = session_start(
			watcher->session,
			opts->causes.with_requests ? "requests and CPU waits" : "CPU waits", err);
	if (!result)
		result = watcher_run(watcher, &hooks, err);
	return result ? result : watcher_finish(watcher);
}

static int run(int argc, char **argv, struct error *err)
{
	struct collector_opts collector_opts;
	struct exporter *exporter = NULL;
	struct history *history = NULL;
	struct session *session = NULL;
	struct watcher watcher = { 0 };
	struct serve_opts opts;
	int result = parse_options(argc, argv, &opts, err);

	if (result)
		return result;
	collector_opts = watch_collector_opts(&opts.watch, false);
	collector_opts.causes = opts.no_causes ? NULL : &opts.causes;
	result = exporter_new(&opts.exporter, &exporter, err);
	if (!result)
		result = history_new(&opts.history, &opts.session, &history, err);
	history_configure(history, &opts.causes);
	if (!result)
		result = session_new(&opts.session, &session, err);
	if (!result)
		result = watcher_open(&watcher, session, &collector_opts, err);
	if (!result)
		result = serve(&opts, &watcher, exporter, history, err);
	history_free(history);
	watcher_close(&watcher);
	session_free(session);
	exporter_free(exporter);
	return result;
}

const struct command serve_command = {
	.name = "serve",
	.summary = "answer GET /metrics for Prometheus",
	.usage = "[OPTIONS]",
	.description =
		"Exports each workload's requests, with their parts and peers, and its waiting\n"
		"time by cause and by culprit; the histogram wakelat_wait_seconds, labelled\n"
		"by --keys (default comm); and the state of each governed group. The metrics\n"
		"are brought up to date each interval (default 1s). Once the probes are\n"
		"attached, it gives up root and all capabilities.\n",
	.examples = "  wakelat serve                                  on loopback, by thread name\n"
		    "  wakelat serve --listen :9477                   for a Prometheus elsewhere\n"
		    "  wakelat serve --keys cgroup -c /system.slice   a histogram per service\n",
	.run = run,
};
