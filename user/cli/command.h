/* What every command has in common. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct command {
	const char *name;
	const char *summary;	 /* one line, for `wakelat --help` */
	const char *usage;	 /* what follows "wakelat NAME" */
	const char *description; /* whole lines, above the options */
	const char *examples;	 /* whole lines, below the options */
	/* argv[0] is the command's name. Returns the exit status, or a negative errno. */
	int (*run)(int argc, char **argv, struct error *err);
};

/* Whether a saved line came from our standard error, as `2>&1` and nohup mix it in. */
bool is_own_message(const char *line);

/* A line on standard error, after "wakelat: ". Control bytes are escaped. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
