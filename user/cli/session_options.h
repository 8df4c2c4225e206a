/* The flags that the tracing commands share. Each table fills a struct session_opts. */
#pragma once

#include "cli/options.h"
#include "probe/select.h"

struct session_opts {
	struct selection selection;
	char *const *command;	/* of `-- CMD`, or NULL */
	bool all;		/* measure more than the command */
	bool lacks_all;		/* set by a command that has no -a */
	bool explains_no_match; /* set by a command whose report says what the selection missed */
	const char *user;
	uint64_t interval_ns;	    /* 0: one report, at the end */
	uint64_t first_interval_ns; /* 0: like the others */
	bool prints_no_reports;	    /* the intervals are the command's own affair */
	uint64_t duration_ns;	    /* 0: no limit */
	uint64_t count;		    /* of reports; 0: no limit */
	bool json;
	const char *output;
	bool has_private_output;
};

extern const struct option_spec selector_options[]; /* -p -t --comm -c --unit and so on */
extern const struct option_spec machine_options[];  /* -a */
extern const struct option_spec command_options[];  /* --user */
extern const struct option_spec interval_options[]; /* -i */
extern const struct option_spec run_options[];	    /* -d --json -o */

/* All of them, for a list of struct option_group. */
/* clang-format off */
#define SESSION_OPTION_GROUPS(opts) \
	{ selector_options, opts }, { machine_options, opts }, { command_options, opts }, \
	{ interval_options, opts }, { run_options, opts }
/* clang-format on */

/*
 * Takes `-- CMD`, and the words from index `first_word` on as [INTERVAL [COUNT]]. Refuses
 * flags that contradict each other.
 */
int session_options_finish(struct session_opts *opts, const struct arguments *args, int first_word,
			   struct error *err);

/* Takes the first word as TARGET, if it is a name and no time. Returns how many words that took. */
int take_target(struct session_opts *opts, const struct arguments *args);

/* `word` is one of the program's arguments, and may be a name as we print it. */
void set_target(struct selection *whom, const char *word);
