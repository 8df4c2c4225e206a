/* A command line, one argument to a line, through the options, times, lists and globs. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/glob.h"
#include "cmd/govern/options.h"
#include "cli/session_options.h"
#include "sched/options.h"

static void parse(int argc, char **argv)
{
	static const struct command command = { .name = "fuzz" };
	struct session_opts session = { 0 };
	struct watch_opts watch = watch_defaults();
	const struct option_group groups[] = { SESSION_OPTION_GROUPS(&session),
					       { counting_options, &watch },
					       { table_options, &watch },
					       { 0 } };
	struct arguments args;
	struct name_glob glob;
	struct error err;

	if (options_parse(&command, groups, argc, argv, &args, &err) ||
	    session_options_finish(&session, &args, 0, &err) ||
	    watch_options_finish(&watch, false, &err) ||
	    (session.selection.comm && name_glob_compile(session.selection.comm, &glob, &err))) {
		if (err.status != EXIT_BAD_INPUT || !err.text[0])
			abort();
	}
}

static void parse_govern(int argc, char **argv)
{
	static const struct command command = { .name = "fuzz" };
	struct govern_opts opts;
	struct error err;

	if (govern_options_parse(&command, argc, argv, &opts, &err) &&
	    (err.status != EXIT_BAD_INPUT || !err.text[0]))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *rest = text, *argv[32] = { "fuzz" };
	int argc = 1;

	while (rest && argc < (int)ARRAY_SIZE(argv) - 1) {
		argv[argc] = strsep(&rest, "\n");
		/* Help would end the process. */
		argc += argv[argc][0] != '-' || !strchr(argv[argc], 'h');
	}
	argv[argc] = NULL;
	if (argc > 1 && !strcmp(argv[1], "govern"))
		parse_govern(argc - 1, argv + 1);
	else
		parse(argc, argv);
	free(text);
	return 0;
}
