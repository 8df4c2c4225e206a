/* wakelat hist: ftrace's hist triggers, on BPF. */
#include <ctype.h>

#include "cmd/hist/language/enable_trigger.h"
#include "cmd/hist/list.h"
#include "cmd/hist/run/run.h"

extern const struct command hist_command;

struct hist_opts {
	struct hist_input input;
	struct shown_events shown;
	const char *file;
	bool list;
};

static int add_synthetic(void *field, const char *text, struct error *err)
{
	return recipe_commands_add(field, (struct recipe_command){ .kind = RECIPE_SYNTHETIC }, NULL,
				   text, err);
}

static int add_shown(void *field, const char *text, struct error *err)
{
	struct shown_events *shown = field;

	if (shown->count == SET_MAX_EVENTS)
		return error_input(err, "one run takes at most %d events", SET_MAX_EVENTS);
	shown->names[shown->count++] = text;
	return 0;
}

#define AT(member) offsetof(struct hist_opts, member)

static const struct option_spec hist_options[] = {
	{ "synthetic", 's', "DEF", "define an event, as in 'lat u64 us; pid_t pid'", add_synthetic,
	  AT(input.commands) },
	{ "show", 0, "EVENT", "print only this event's tables; may be repeated", add_shown,
	  AT(shown) },
	{ "file", 'f', "FILE", "follow a recipe of echo, cat and sleep lines; - is live",
	  option_once, AT(file) },
	{ "list", 0, NULL, "print the events that match GLOB, or one event's fields", option_flag,
	  AT(list) },
	{ 0 },
};

static bool is_trigger(const char *word)
{
	return !strncmp(word + (*word == '!'), "hist:", 5) || is_enable_trigger(word);
}

static bool is_interval(const char *word)
{
	return (isdigit((unsigned char)*word) || *word == '.') && !strpbrk(word, "/:");
}

/* Takes EVENT TRIGGER pairs up to [INTERVAL [COUNT]]. Returns the number of words taken. */
static int add_pairs(struct recipe_commands *commands, const struct arguments *args,
		     struct error *err)
{
	int taken = 0;

	for (; taken < args->count && !is_interval(args->words[taken]); taken += 2) {
		const char *event = args->words[taken];

		if (is_trigger(event))
			return error_input(err, "the trigger '%.100s' needs its EVENT before it",
					   event);
		if (taken && !strcmp(event, "if"))
			return error_input(err,
					   "put the trigger and its filter in one pair of quotes");
		if (taken + 1 == args->count)
			return error_input(err,
					   "'%.100s' needs a TRIGGER after it, such as "
					   "hist:keys=common_pid.execname",
					   event);
		if (recipe_commands_add(commands, (struct recipe_command){ .kind = RECIPE_TRIGGER },
					event, args->words[taken + 1], err))
			return -EINVAL;
	}
	return taken;
}

static int list(const struct hist_opts *opts, const struct session_opts *session_opts,
		const struct arguments *args, struct error *err)
{
	if (args->count > 1 || args->command || opts->file || session_opts->output)
		return error_input(err, "--list takes only one GLOB, in quotes, and --json");
	return hist_list(args->count ? args->words[0] : NULL, session_opts->json, err);
}

static int trace(struct hist_opts *opts, struct session_opts *session_opts,
		 const struct arguments *args, struct error *err)
{
	int taken = add_pairs(&opts->input.commands, args, err);
	int result = taken < 0 ? taken : session_options_finish(session_opts, args, taken, err);

	if (result)
		return result;
	if (!taken && !opts->file)
		return error_input(err, "give an EVENT and a TRIGGER, or -f FILE; "
					"'wakelat hist --help' has examples");
	if (opts->file)
		result = hist_input_open(&opts->input, opts->file, err);
	return result ? result : hist_run(session_opts, &opts->input, &opts->shown, err);
}

static int run(int argc, char **argv, struct error *err)
{
	struct hist_opts opts = { .input = HIST_INPUT_EMPTY };
	struct session_opts session_opts = { 0 };
	const struct option_group groups[] = {
		{ hist_options, &opts },
		SESSION_OPTION_GROUPS(&session_opts),
		{ 0 },
	};
	struct arguments args;
	int result = options_parse(&hist_command, groups, argc, argv, &args, err);

	if (!result && opts.list)
		result = list(&opts, &session_opts, &args, err);
	else if (!result)
		result = trace(&opts, &session_opts, &args, err);
	hist_input_close(&opts.input);
	return result;
}

const struct command hist_command = {
	.name = "hist",
	.summary = "ftrace's hist triggers, on any tracepoint or function",
	.usage = "[OPTIONS] EVENT TRIGGER [EVENT TRIGGER]... [-- CMD ARGS]\n"
		 "       wakelat hist [OPTIONS] -f FILE|- [-- CMD ARGS]\n"
		 "       wakelat hist --list [GLOB]",
	.description =
		"Counts and sums events by key, with the text of the kernel's hist triggers, and\n"
		"prints the same tables. The kernel needs no CONFIG_HIST_TRIGGERS.\n"
		"\n"
		"EVENT is SUBSYSTEM/NAME, kprobe:FUNC, kretprobe:FUNC, uprobe:LIB:FUNC or\n"
		"uretprobe:LIB:FUNC. Probes have the fields arg1 to arg6, or ret.\n"
		"TRIGGER is hist:keys=A[,B][:vals=C][:sort=D][:size=N][ if FILTER];\n"
		"hist.md in the manual has the whole language, enable_hist and disable_hist "
		"included.\n",
	.examples = "  System calls by process, for five seconds:\n"
		    "    wakelat hist -d 5 raw_syscalls/sys_enter hist:key=common_pid.execname\n"
		    "  Bytes read, by process:\n"
		    "    wakelat hist syscalls/sys_exit_read \\\n"
		    "        'hist:key=common_pid.execname:values=ret:sort=ret if ret >= 0'\n"
		    "  The sizes that a command asks malloc for:\n"
		    "    wakelat hist uprobe:libc:malloc hist:key=arg1.log2:sort=arg1 -- ls\n"
		    "  An event's fields:\n"
		    "    wakelat hist --list sched/sched_switch\n",
	.run = run,
};
