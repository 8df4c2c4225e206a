/* wakelat why: what holds this program up, and who is to blame. */
#include "cmd/why/run.h"
#include "cmd/why/since.h"

extern const struct command why_command;

static const struct option_spec stack_options[] = {
	{ "stacks", 0, NULL, "show where blocked threads and culprits were", option_flag,
	  offsetof(struct why_opts, with_stacks) },
	{ 0 },
};

int why_tapped(int argc, char **argv, const struct why_tap *tap, struct error *err)
{
	struct why_opts opts = why_defaults();
	struct since_opts since = { 0 };
	const struct option_group groups[] = { SESSION_OPTION_GROUPS(&opts.session),
					       { why_options, &opts },
					       { stack_options, &opts },
					       { since_options, &since },
					       { 0 } };
	struct arguments args;

	if (options_parse(&why_command, groups, argc, argv, &args, err))
		return -EINVAL;
	if (since_is_asked(&since))
		return since_run(&since, &opts.session, &args, err);
	if (session_options_finish(&opts.session, &args, take_target(&opts.session, &args), err))
		return -EINVAL;
	opts.tap = tap;
	opts.history = since.directory;
	return why_run(&opts, err);
}

static int run(int argc, char **argv, struct error *err)
{
	return why_tapped(argc, argv, NULL, err);
}

const struct command why_command = {
	.name = "why",
	.summary = "what holds this program up, and who is to blame",
	.usage = "[OPTIONS] [TARGET] [INTERVAL [COUNT]] [-- CMD ARGS]",
	.description =
		"Times a service's requests, and says what held the slow ones up. A program\n"
		"without requests is judged by its threads. It ends with findings, costliest\n"
		"first. TARGET names a unit, pod, container or process. Without an interval it\n"
		"answers when it ends.\n",
	.examples = "  wakelat why redis-server -d 10\n"
		    "  wakelat why -d 10                      each workload that has findings\n"
		    "  wakelat why --unit nginx -i 1m --json\n"
		    "  wakelat why --since 10m postgresql     from the history that serve keeps\n"
		    "  wakelat why -- make -j8\n",
	.run = run,
};
