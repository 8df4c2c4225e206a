/* wakelat why: is this program held up by the scheduler, and by whom. */
#include "why/run.h"
#include "why/since.h"

extern const struct command why_command;

static int run(int argc, char **argv, struct error *err)
{
	struct inquiry_opts opts = inquiry_defaults();
	struct since_opts since = { 0 };
	const struct option_group groups[] = { SESSION_OPTION_GROUPS(&opts.session),
					       { inquiry_options, &opts },
					       { since_options, &since },
					       { 0 } };
	struct arguments args;

	if (options_parse(&why_command, groups, argc, argv, &args, err))
		return -EINVAL;
	if (since_is_asked(&since))
		return since_run(&since, &opts.session, &args, err);
	if (session_options_finish(&opts.session, &args, 0, err))
		return -EINVAL;
	return inquiry_run(&opts, err);
}

const struct command why_command = {
	.name = "why",
	.summary = "is this program held up by the scheduler, and by whom",
	.usage = "[OPTIONS] [INTERVAL [COUNT]] [-- CMD ARGS]",
	.description = "Says how much of its time a program spends waiting for a CPU, why, and who "
		       "held the\n"
		       "CPU meanwhile. Without an interval it answers when it ends.\n",
	.examples = "  wakelat why -p \"$(pidof redis-server)\" -d 10\n"
		    "  wakelat why -c /system.slice/nginx.service -i 1m --json\n"
		    "  wakelat why -- make -j8\n",
	.run = run,
};
