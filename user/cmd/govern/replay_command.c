#include <stdio.h>

#include "cli/options.h"
#include "cmd/govern/policy_option.h"
#include "cmd/govern/playback.h"
#include "fastpath/recording.h"
#include "cmd/govern/print_step.h"

extern const struct command replay_command;

struct replay_options {
	enum policy policy; /* POLICIES: the recording's */
	bool json;
};

static const struct option_spec specs[] = {
	{ "policy", 0, "NAME", "adaptive or systrap (default: the recording's, else adaptive)",
	  option_policy, offsetof(struct replay_options, policy) },
	{ "json", 0, NULL, "one JSON object a period", option_flag,
	  offsetof(struct replay_options, json) },
	{ 0 },
};

struct replay {
	struct replay_options options;
	struct fastpath_settings settings;
	struct machine *machine;
};

/* Each of several joined recordings starts from a new machine, as its governor did. */
static int start_machine(struct replay *replay, const struct playback *playback, struct error *err)
{
	replay->settings = *playback_settings(playback);
	if (replay->options.policy != POLICIES)
		replay->settings.policy = replay->options.policy;
	if (replay->settings.policy == POLICY_ADAPTIVE && !replay->settings.counts_progress)
		note("this recording replays under today's adaptive policy, which did not make it; "
		     "it has no counts of progress to prove a gain, so spinning soon stops");
	else if (replay->settings.policy == POLICY_ADAPTIVE &&
		 replay->settings.version < RECORDING_VERSION)
		note("this recording replays under today's adaptive policy, which did not make it; "
		     "its decisions differ from those of the live run");
	machine_free(replay->machine);
	replay->machine = machine_new(&replay->settings);
	return replay->machine ? 0 : error_no_memory(err);
}

static void step(struct replay *replay, const struct period *period)
{
	machine_step(replay->machine, period);
	if (replay->options.json)
		steps_print_json(stdout, &replay->settings, machine_status(replay->machine));
	else
		steps_print_text(stdout, &replay->settings, machine_status(replay->machine));
}

static int play(struct playback *playback, const struct replay_options *options, struct error *err)
{
	struct replay replay = { .options = *options };
	struct period period;
	int result = 0;

	while (result >= 0 && !ferror(stdout) && (result = playback_next(playback, &period, err))) {
		if (result == PLAYBACK_HEADER)
			result = start_machine(&replay, playback, err);
		else if (result == PLAYBACK_PERIOD)
			step(&replay, &period);
	}
	/* The good lines come out before the complaint about a bad one. */
	if ((ferror(stdout) || fflush(stdout)) && result >= 0)
		result = errno == EPIPE ? 0 : error_system(err, -errno, "write to standard output");
	machine_free(replay.machine);
	return result;
}

static int run(int argc, char **argv, struct error *err)
{
	struct replay_options options = { .policy = POLICIES };
	const struct option_group groups[] = { { specs, &options }, { 0 } };
	struct playback *playback;
	struct arguments args;
	int result = options_parse(&replay_command, groups, argc, argv, &args, err);

	if (result)
		return result;
	if (args.count != 1 || args.command)
		return error_input(err, "replay takes one recording; "
					"give its file, or '-' for standard input");
	result = playback_open(args.words[0], &playback, err);
	if (result)
		return result;
	result = play(playback, &options, err);
	playback_close(playback);
	return result;
}

const struct command replay_command = {
	.name = "replay",
	.summary = "run a policy over recorded periods",
	.usage = "[OPTIONS] FILE",
	.description =
		"Runs the state machine over a recording of 'wakelat govern --record', plain\n"
		"or compressed, and prints a line for each period. It needs no root. The\n"
		"columns are the period and the state after it, then pairs with the dispatcher\n"
		"first: may it spin, the window's median, the baseline's median (both in\n"
		"buckets), backoff and failures. adaptive adds both budgets and the next\n"
		"period in ns, and why the state last changed.\n",
	.examples = "  wakelat replay run.periods.gz                 the live run's decisions\n"
		    "  wakelat replay --policy systrap run.periods   another policy's\n",
	.run = run,
};
