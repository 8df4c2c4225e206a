/* wakelat record: a trace for Perfetto, of a whole run or around each long wait. */
#include <string.h>

#include "trace/flight.h"
#include "cmd/record/run.h"

#define DEFAULT_MIN_NS NS_PER_MS
#define MAX_MARGIN_NS (10 * NS_PER_S)
#define DEFAULT_KEEP_BYTES (UINT64_C(1) << 30)
#define NOT_GIVEN UINT64_MAX

enum {
	LEAST_LOG_ENTRIES = 1 << 10,
	MOST_LOG_ENTRIES = 1 << 22,
};

extern const struct command record_command;

static int set_margin(void *field, const char *text, struct error *err)
{
	uint64_t *ns = field;

	*ns = 0;
	if (strcmp(text, "0") && option_duration(field, text, err))
		return -EINVAL;
	if (*ns > MAX_MARGIN_NS)
		return error_input(err,
				   "'%s' is more than the limit of 10s; for longer stretches, "
				   "record without --trigger",
				   text);
	return 0;
}

static int set_buffer(void *field, const char *text, struct error *err)
{
	return parse_count(text, LEAST_LOG_ENTRIES, MOST_LOG_ENTRIES, field, err);
}

static int set_keep(void *field, const char *text, struct error *err)
{
	return parse_size(text, 1, UINT64_C(1) << 40, field, err);
}

#define AT(member) offsetof(struct record_opts, member)

static const struct option_spec record_options[] = {
	{ "output", 'o', "FILE", "the trace; with --trigger, a directory for the traces",
	  option_text, AT(session.output) },
	{ "duration", 'd', "TIME", "stop after this long", option_seconds,
	  AT(session.duration_ns) },
	{ "min", 0, "TIME", "mark waits (default 1ms) and requests (10ms) this long",
	  option_duration, AT(min_ns) },
	{ "trigger", 0, "MIN", "write only a trace around each wait or request this long",
	  option_duration, AT(trigger_ns) },
	{ "before", 0, "TIME", "with --trigger: how much before the wait (default 200ms)",
	  set_margin, AT(before_ns) },
	{ "after", 0, "TIME", "with --trigger: how much after it (default 50ms)", set_margin,
	  AT(after_ns) },
	{ "traces", 0, "N", "with --trigger: stop after this many traces", option_count,
	  AT(max_traces) },
	{ "keep", 0, "SIZE", "with --trigger: remove its oldest past this (default 1G)", set_keep,
	  AT(keep_bytes) },
	{ "no-requests", 0, NULL, "do not time requests", option_flag, AT(no_requests) },
	{ "buffer", 0, "N", "switches that each CPU's log holds (default up to 64k)", set_buffer,
	  AT(log_entries) },
	{ "size", 0, "N", "threads that the kernel holds at once (default 16384)", option_size,
	  AT(row_count) },
	{ 0 },
};

static int check_options(const struct record_opts *opts, const struct arguments *args,
			 struct error *err)
{
	if (args->count)
		return error_input(err,
				   "'%s' is not expected here; a file goes after -o, a time after "
				   "-d, and a command after '--'",
				   args->words[0]);
	if (!opts->session.output || (opts->trigger_ns && !strcmp(opts->session.output, "-")))
		return error_input(
			err, opts->trigger_ns
				     ? "--trigger needs a directory for its traces; add -o DIR"
				     : "record needs a file for its trace; add -o run.pftrace");
	if (!opts->trigger_ns && (opts->before_ns != NOT_GIVEN || opts->after_ns != NOT_GIVEN ||
				  opts->max_traces || opts->keep_bytes))
		return error_input(
			err, "--before, --after, --traces and --keep go with --trigger; add one, "
			     "such as --trigger 20ms");
	if (opts->trigger_ns && opts->min_ns)
		return error_input(err, "--trigger marks the waits that trip it; leave --min out");
	return 0;
}

static int run(int argc, char **argv, struct error *err)
{
	struct record_opts opts = { .before_ns = NOT_GIVEN,
				    .after_ns = NOT_GIVEN,
				    .row_count = DEFAULT_ROW_COUNT };
	const struct option_group groups[] = { { record_options, &opts },
					       { selector_options, &opts.session },
					       { machine_options, &opts.session },
					       { command_options, &opts.session },
					       { 0 } };
	struct arguments args;

	if (options_parse(&record_command, groups, argc, argv, &args, err) ||
	    check_options(&opts, &args, err) ||
	    session_options_finish(&opts.session, &args, 0, err))
		return -EINVAL;
	opts.session.interval_ns = NS_PER_S;
	opts.session.prints_no_reports = opts.session.has_private_output = true;
	if (!opts.trigger_ns) {
		opts.min_request_ns = opts.min_ns ? opts.min_ns : SLOW_REQUEST_NS;
		opts.min_ns = opts.min_ns ? opts.min_ns : DEFAULT_MIN_NS;
		return record_all(&opts, err);
	}
	opts.min_request_ns = opts.trigger_ns;
	opts.before_ns = opts.before_ns == NOT_GIVEN ? FLIGHT_BEFORE_NS : opts.before_ns;
	opts.after_ns = opts.after_ns == NOT_GIVEN ? FLIGHT_AFTER_NS : opts.after_ns;
	opts.keep_bytes = opts.keep_bytes ? opts.keep_bytes : DEFAULT_KEEP_BYTES;
	opts.directory = opts.session.output;
	opts.session.output = NULL;
	return record_triggered(&opts, err);
}

const struct command record_command = {
	.name = "record",
	.summary = "write a trace for Perfetto, of a run or around each long wait",
	.usage = "-o FILE|DIR [OPTIONS] [-- CMD ARGS]",
	.description =
		"Writes each CPU's switches, wakeups and interrupts, for ui.perfetto.dev.\n"
		"Each long wait and slow request of the selection is a slice with its cause.\n"
		"With --trigger, the recent past stays in memory until one of those happens;\n"
		"after a burst of five, at most one trace starts each second.\n",
	.examples = "  wakelat record -o run.pftrace -d 5\n"
		    "  wakelat record -o build.pftrace -- make -j8\n"
		    "  wakelat record -o stalls --trigger 20ms --comm 'redis*'\n",
	.run = run,
};
