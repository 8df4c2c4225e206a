/* The run behind both `why` and `slow`: they differ in whether long waits are printed. */
#pragma once

#include "cli/session_options.h"
#include "stats/key.h"

struct why_opts {
	struct session_opts session;
	struct key_list keys;
	uint64_t min_ns; /* or NO_LONG_WAITS */
	uint64_t row_count;
	bool from_waking;
	bool with_stacks;
	bool previous;
};

struct why_opts why_defaults(void);

extern const struct option_spec why_options[]; /* --keys --from --size */

/* Returns the exit status, or a negative errno. */
int why_run(const struct why_opts *opts, struct error *err);
