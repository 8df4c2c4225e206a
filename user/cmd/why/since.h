/* `why --since` and `slow --since`: answers from serve's history, without loading a probe. */
#pragma once

#include "cli/session_options.h"

struct since_opts {
	const char *since;
	const char *until;
	const char *directory;
	bool lists_waits; /* for `slow`, which also takes MIN */
};

extern const struct option_spec since_options[]; /* --since --until --history */

static inline bool since_is_asked(const struct since_opts *opts)
{
	return opts->since || opts->until || (opts->directory && opts->lists_waits);
}

/* Of `session` it uses --json and -o, and refuses the rest. Returns the exit status or an error. */
int since_run(const struct since_opts *opts, const struct session_opts *session,
	      const struct arguments *args, struct error *err);
