/* wakelat callers: who calls this function. */
#include <inttypes.h>
#include <sys/resource.h>

#include "cmd/callers/tracer.h"
#include "cli/session.h"
#include "probe/diagnose_probes.h"
#include "cmd/callers/print.h"

#define DEFAULT_TOP 10
#define DEFAULT_SIZE 16384
#define LARGEST_SIZE (1 << 20)
#define DRAIN_EVERY_NS (100 * NS_PER_MS)

struct callers_opts {
	struct session_opts session;
	struct function_name target;
	uint64_t top;
	uint64_t size;
	bool stacks;
	bool folded;
};

static int set_size(void *field, const char *text, struct error *err)
{
	return parse_size(text, 1, LARGEST_SIZE, field, err);
}

#define AT(member) offsetof(struct callers_opts, member)

static const struct option_spec callers_options[] = {
	{ "top", 0, "N", "rows to print: 10, or all with --folded or --json", option_count,
	  AT(top) },
	{ "stacks", 0, NULL, "count whole stacks, not call sites", option_flag, AT(stacks) },
	{ "folded", 0, NULL, "stacks a line each, for flame graph tools", option_flag, AT(folded) },
	{ "size", 0, "N", "call sites that the kernel holds; default 16384", set_size, AT(size) },
	{ 0 },
};

extern const struct command callers_command;

static bool selects_somebody(const struct session_opts *opts)
{
	return opts->all || opts->command || selection_is_narrow(&opts->selection);
}

static int parse(int argc, char **argv, struct callers_opts *opts, struct error *err)
{
	const struct option_group groups[] = {
		{ callers_options, opts },
		SESSION_OPTION_GROUPS(&opts->session),
		{ 0 },
	};
	struct arguments args;

	if (options_parse(&callers_command, groups, argc, argv, &args, err))
		return -EINVAL;
	if (!args.count)
		return error_input(
			err, "name the function to trace, as in 'wakelat callers malloc -p 1617'");
	if (opts->folded && (opts->stacks || opts->session.json))
		return error_input(err, "--folded and %s are two formats; choose one",
				   opts->stacks ? "--stacks" : "--json");
	if (!opts->top)
		opts->top = opts->folded || opts->session.json ? UINT64_MAX : DEFAULT_TOP;
	if (function_name_parse(args.words[0], &opts->target, err) ||
	    session_options_finish(&opts->session, &args, 1, err))
		return -EINVAL;
	/* A forgotten -p must not put a trap in every malloc of a production machine. */
	if (!function_name_is_kernel(&opts->target) && !selects_somebody(&opts->session))
		return error_input(err, "say whose calls to count, with -p PID or '-- CMD'; -a "
					"probes every process, and slows them all");
	return 0;
}

static enum callers_view view_of(const struct callers_opts *opts)
{
	return opts->folded ? VIEW_FOLDED : opts->stacks ? VIEW_STACKS : VIEW_SITES;
}

static int report(const struct callers_opts *opts, struct session *session, struct tracer *tracer,
		  struct error *err)
{
	const struct callers_report layout = {
		.function = opts->target.function,
		.mechanism = tracer_hooks(tracer).mechanism,
		.view = view_of(opts),
		.top = opts->top,
	};
	FILE *out = session_output(session);
	struct callers_interval interval;
	int result = tracer_read(tracer, &interval, err);

	if (result)
		return result;
	if (opts->session.json) {
		callers_print_json(out, &layout, &interval);
		return session_flush(session, err);
	}
	callers_print_rows(out, &layout, &interval);
	/* A flame graph tool would take the summary for a stack. */
	callers_print_summary(opts->folded ? stderr : out, &layout, &interval);
	if (opts->session.interval_ns && !opts->folded)
		fputc('\n', out);
	return session_flush(session, err);
}

static void note_caveats(struct tracer_caveats caveats)
{
	if (caveats.late)
		note("probes had to be added to a running process %" PRIu64 " time%s; calls in the "
		     "moment before were missed",
		     caveats.late, caveats.late == 1 ? "" : "s");
	if (caveats.unprobed)
		note("the calls of %" PRIu64 " process%s were missed: %s", caveats.unprobed,
		     caveats.unprobed == 1 ? "" : "es", caveats.unprobed_why);
	if (caveats.skipped)
		note("%" PRIu64 " calls, selected or not, were missed because their CPU was in "
		     "another probe",
		     caveats.skipped);
	if (caveats.lost_events)
		note("%" PRIu64 " new programs got no probes, as we fell behind; select fewer",
		     caveats.lost_events);
	if (caveats.jit_refusal)
		note("%s", caveats.jit_refusal);
	if (caveats.lost_track)
		note("programs started faster than we could follow, or on a CPU that had just come "
		     "online, so some names may be missing or wrong");
}

static int start(const struct callers_opts *opts, struct session *session, struct tracer *tracer,
		 struct error *err)
{
	struct hooks_state hooks = tracer_hooks(tracer);
	int fds[TRACER_FDS];
	struct error warning;
	char what[1024];

	tracer_fds(tracer, fds);
	for (int i = 0; i < TRACER_FDS; i++) {
		if (fds[i] >= 0 && session_watch(session, fds[i], err))
			return -EIO;
	}
	if (*hooks.unread && diagnose_unread_file(hooks.unread, &warning))
		note("%s", warning.text);
	if (!hooks.is_loaded)
		note("%s is not loaded yet, so this machine's own copy is probed; for another, "
		     "give its path",
		     hooks.where);
	snprintf(what, sizeof(what), "the callers of %.512s (%s, by %s)", opts->target.function,
		 hooks.where, hooks.mechanism);
	tracer_start(tracer);
	return session_start(session, what, err);
}

static int trace(const struct callers_opts *opts, struct session *session, struct tracer *tracer,
		 struct error *err)
{
	int result = start(opts, session, tracer, err);

	for (int event = SESSION_READY; !result && event != SESSION_END;) {
		event = session_wait(session, monotonic_ns() + DRAIN_EVERY_NS, err);
		if (event < 0)
			return event;
		if (event == SESSION_END)
			tracer_stop(tracer);
		result = event == SESSION_REPORT || event == SESSION_END
				 ? report(opts, session, tracer, err)
				 : tracer_drain(tracer, err);
	}
	if (result)
		return result;
	note_caveats(tracer_caveats(tracer));
	return session_finish(session);
}

/* Each thread's breakpoint and each file of code is a descriptor. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int run(int argc, char **argv, struct error *err)
{
	struct callers_opts opts = { .size = DEFAULT_SIZE };
	struct session *session = NULL;
	struct tracer *tracer = NULL;
	int result = parse(argc, argv, &opts, err);

	if (!result)
		result = session_new(&opts.session, &session, err);
	/* First, so that the command keeps its own limits and inherits none of our probes. */
	if (!result)
		result = session_fork(session, err);
	if (!result) {
		const struct child *child = session_child(session);
		const struct tracer_opts wanted = {
			.target = &opts.target,
			.selection = &opts.session.selection,
			.selector = session_selector(session),
			.program = child ? child_path(child) : NULL,
			.arguments = child ? opts.session.command + 1 : NULL,
			.view = view_of(&opts),
			.size = opts.size,
		};

		allow_many_files();
		result = tracer_new(&wanted, &tracer, err);
	}
	if (!result)
		result = trace(&opts, session, tracer, err);
	tracer_free(tracer);
	session_free(session);
	return result;
}

const struct command callers_command = {
	.name = "callers",
	.summary = "who calls this function",
	.usage = "[OPTIONS] [LIB:]FUNC [INTERVAL [COUNT]] [-p PID | -- CMD]",
	.description =
		"Counts every call of FUNC by its call site, module`function+0xoffset. FUNC is\n"
		"looked for in the program and its libraries. LIB narrows that: a name such as\n"
		"libc, a path, vdso, or kernel. A function that reaches FUNC by a tail call is\n"
		"hidden behind its own caller.\n",
	.examples =
		"  wakelat callers time -p 1617 -d 10             the top ten call sites\n"
		"  wakelat callers --stacks malloc -- ./server    whole stacks, of a new program\n"
		"  wakelat callers --folded memcpy -p 1617 -d 5 | flamegraph.pl > memcpy.svg\n"
		"  wakelat callers ./plugin.so:shop::pay -p 1617  C++, in a library loaded later\n"
		"  wakelat callers kernel:vfs_read -d 2           a kernel function\n",
	.run = run,
};
