/* Stands in for serve in the static build, to say where it is. */
#include "cli/command.h"

static int refuse(int argc, char **argv, struct error *err)
{
	(void)argc, (void)argv;
	return error_fail(err, -ENOTSUP,
			  "the static build has no serve; install the package, or 'make install'");
}

const struct command serve_command = {
	.name = "serve",
	.summary = "(not in the static build)",
	.run = refuse,
};
