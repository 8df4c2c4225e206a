/* wakelat doctor: what this machine allows, and how to get the rest. */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/options.h"
#include "cmd/doctor/print.h"

static const struct option_spec doctor_options[] = {
	{ "json", 0, NULL, "print one JSON object", option_flag, 0 },
	{ 0 },
};

extern const struct command doctor_command;

static int run(int argc, char **argv, struct error *err)
{
	bool json = false;
	const struct option_group groups[] = { { doctor_options, &json }, { 0 } };
	struct winsize terminal = { 0 };
	struct arguments args;
	struct checkup checkup;

	if (options_parse(&doctor_command, groups, argc, argv, &args, err))
		return -EINVAL;
	if (args.count || args.command)
		return error_input(err, "doctor takes no arguments; it checks for every command");
	checkup_run(&checkup);
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
	if (json)
		doctor_print_json(stdout, &checkup);
	else
		doctor_print(stdout, &checkup, terminal.ws_col);
	return checkup.results[FEATURE_BPF].outcome == OUTCOME_OK ? EXIT_SUCCESS : EXIT_FAILED;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "what this kernel allows, and how to get the rest",
	.usage = "[--json]",
	.description =
		"Tries each thing that the other commands need, and says which of them work here.\n"
		"Run it as you would run them. It leaves nothing behind, and exits with 1 if\n"
		"nothing can be traced.\n",
	.examples = "  sudo wakelat doctor\n"
		    "  sudo wakelat doctor --json | jq -r '.commands[] | select(.works).name'\n",
	.run = run,
};
