/* The run behind both `why` and `slow`: they differ in whether long waits are printed. */
#pragma once

#include "cli/session_options.h"
#include "cmd/why/answer.h"
#include "explain/blocks.h"

/* Lets a test keep the facts that an answer is made from. Each returns 0 or -ENOMEM. */
struct why_tap {
	int (*on_block)(const struct block_fact *fact, void *context);
	int (*on_interval)(const struct interval *interval, const struct question *question,
			   void *context);
	void *context;
};

struct why_opts {
	struct session_opts session;
	struct key_list keys;
	uint64_t min_ns; /* or NO_LONG_WAITS */
	uint64_t min_request_ns;
	bool lists_requests; /* those of min_request_ns or more */
	bool no_requests;
	uint64_t row_count;
	bool from_waking;
	bool with_stacks;
	bool previous;
	const char *history;	   /* NULL for the default one */
	const struct why_tap *tap; /* may be NULL */
};

struct why_opts why_defaults(void);

extern const struct option_spec why_options[]; /* --keys --no-requests --from --size */

/* Returns the exit status, or a negative errno. */
int why_run(const struct why_opts *opts, struct error *err);

/* The command `why`, with a tap. */
int why_tapped(int argc, char **argv, const struct why_tap *tap, struct error *err);
