/* The command line of `govern`. */
#pragma once

#include "cli/session_options.h"
#include "sched/options.h"
#include "fastpath/period.h"

struct govern_opts {
	struct session_opts session;
	struct watch_opts watch;
	struct roles_config rules;
	struct fastpath_settings settings;
	const char *name;
	const char *record;
	const char *pin_dir;
	const char *run_dir;
	bool preload;
	bool exec;
	bool exact;
	bool restores_idle;
};

int govern_options_parse(const struct command *command, int argc, char **argv,
			 struct govern_opts *opts, struct error *err);
