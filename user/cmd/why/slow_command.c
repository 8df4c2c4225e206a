/* wakelat slow: each long wait, with its cause. */
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "cmd/why/run.h"
#include "cmd/why/since.h"

extern const struct command slow_command;

static int set_verbose(void *field, const char *text, struct error *err)
{
	(void)field;
	(void)text;
	return setenv("WAKELAT_DEBUG", "1", 1) ? error_no_memory(err) : 0;
}

static const struct option_spec slow_options[] = {
	{ "requests", 0, NULL, "print slow requests, and not waits", option_flag,
	  offsetof(struct why_opts, lists_requests) },
	{ "stacks", 0, NULL, "print the waker's stack", option_flag,
	  offsetof(struct why_opts, with_stacks) },
	{ "previous", 'P', NULL, "also show the thread that ran last", option_flag,
	  offsetof(struct why_opts, previous) },
	{ "verbose", 'v', NULL, "show libbpf's log", set_verbose, 0 },
	{ 0 },
};

static int parse_min(const struct arguments *args, struct why_opts *opts, struct error *err)
{
	uint64_t *min_ns = opts->lists_requests ? &opts->min_request_ns : &opts->min_ns;

	*min_ns = args->count ? 0 : opts->lists_requests ? SLOW_REQUEST_NS : SLOW_WAIT_NS;
	if (!args->count || !strcmp(args->words[0], "0") ||
	    !parse_duration(args->words[0], NS_PER_US, min_ns, err))
		return 0;
	error_prefix(err, "MIN: ");
	return -EINVAL;
}

static int run(int argc, char **argv, struct error *err)
{
	struct why_opts opts = why_defaults();
	struct since_opts since = { .lists_waits = true };
	const struct option_group groups[] = { SESSION_OPTION_GROUPS(&opts.session),
					       { why_options, &opts },
					       { slow_options, &opts },
					       { since_options, &since },
					       { 0 } };
	struct arguments args;

	if (options_parse(&slow_command, groups, argc, argv, &args, err))
		return -EINVAL;
	if (opts.lists_requests && (opts.no_requests || opts.previous || since_is_asked(&since)))
		return error_input(
			err, "--requests cannot go with %s",
			opts.no_requests ? "--no-requests"
			: opts.previous	 ? "--previous, which is about waits"
					: "a history; --since with --json lists its slow requests");
	if (since_is_asked(&since))
		return since_run(&since, &opts.session, &args, err);
	if (parse_min(&args, &opts, err) || session_options_finish(&opts.session, &args, 1, err))
		return -EINVAL;
	return why_run(&opts, err);
}

const struct command slow_command = {
	.name = "slow",
	.summary = "print each long wait, or slow request, with its cause",
	.usage = "[OPTIONS] [MIN [INTERVAL [COUNT]]] [-- CMD ARGS]",
	.description =
		"Prints each wait of at least MIN (default 1ms; a bare number is microseconds),\n"
		"with who woke the thread and who held the CPU meanwhile. With --requests it\n"
		"prints each request of at least MIN (default 10ms), with its leading part and\n"
		"culprit. It ends with the answer of why.\n",
	.examples = "  wakelat slow                           every wait of 1 ms or more\n"
		    "  wakelat slow --requests 50ms --unit nginx\n"
		    "  wakelat slow 10000 -P -p 1617          as with runqslower\n"
		    "  wakelat slow 5ms --comm 'redis*' --stacks\n",
	.run = run,
};
