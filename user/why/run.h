/* The run behind both `why` and `slow`: they differ in whether long waits are printed. */
#pragma once

#include "cli/session_options.h"

struct inquiry_opts {
	struct session_opts session;
	uint64_t min_ns; /* or NO_LONG_WAITS */
	uint64_t row_count;
	bool from_waking;
	bool with_stacks;
	bool previous;
};

struct inquiry_opts inquiry_defaults(void);

extern const struct option_spec inquiry_options[]; /* --from --size */

/* Returns the exit status, or a negative errno. */
int inquiry_run(const struct inquiry_opts *opts, struct error *err);
