#include "cmd/hist/run/run.h"

#include <inttypes.h>
#include <unistd.h>

#include "cmd/hist/run/catalog.h"
#include "cmd/hist/run/timing.h"

struct hist_run {
	const struct session_opts *opts;
	struct hist_input *input;
	struct catalog catalog;
	struct trigger_set *set;
	struct session *session;
	struct engine *engine;
	struct hist_output output;
	bool is_live; /* commands arrive while we trace */
	bool changed; /* the set differs from what the kernel runs */
	bool started, over;
	bool slept, printed;
	struct timing timing;
	unsigned int noted_caveats;
};

static void note_command(const struct hist_run *run, const struct recipe_command *command,
			 const char *message)
{
	if (command->line)
		note("%s, line %u: %s", run->input->name, command->line, message);
	else
		note("%s", message);
}

/* Does a command's part in the set. Leaves its event, if it has one, in `event`. */
static int change_set(struct hist_run *run, const struct recipe_command *command,
		      const struct event **event, struct error *err)
{
	int result = 0;

	if (command->kind == RECIPE_SYNTHETIC)
		result = set_define(run->set, command->text, err);
	else if (command->kind == RECIPE_TRIGGER || command->kind == RECIPE_SHOW)
		result = set_event(run->set, command->event, event, err);
	if (!result && command->kind == RECIPE_TRIGGER)
		result = set_write(run->set, *event, command->text, command->replace, err);
	if (result < 0)
		hist_input_locate(run->input, command->line, err);
	return result;
}

static int check_shown(struct hist_run *run, struct error *err)
{
	const struct shown_events *shown = run->output.shown;
	const struct event *event;

	for (unsigned int i = 0; i < shown->count && !run->is_live; i++) {
		int result = set_event(run->set, shown->names[i], &event, err);

		if (!result && !set_has_table_on(run->set, event))
			result = error_input(err,
					     "%s has no hist trigger, so it has nothing to show",
					     event->label);
		if (result) {
			error_prefix(err, "--show: ");
			return result;
		}
	}
	return 0;
}

static int dry_run(struct hist_run *run, struct error *err)
{
	const struct recipe_commands *commands = &run->input->commands;

	run->timing = timing_start();
	for (size_t i = 0; i < commands->list.count; i++) {
		const struct recipe_command *command = &commands->list.items[i];
		const struct event *event = NULL;
		int result = change_set(run, command, &event, err);

		if (result < 0)
			return result;
		if (!run->is_live)
			timing_add(&run->timing, i, command, event, run->set);
	}
	timing_finish(&run->timing, run->set);
	return check_shown(run, err);
}

static void note_caveats(struct hist_run *run)
{
	unsigned int fresh = run->set->caveats & ~run->noted_caveats;

	if (fresh & CAVEAT_SNAPSHOT)
		note("no snapshot is taken: snapshot() copies ftrace's buffer, "
		     "which wakelat does not use; save() keeps fields in the table");
	if (fresh & CAVEAT_IRQS_OFF)
		note("the lowest bit of common_flags, interrupts off, is set only inside a hard "
		     "interrupt or an NMI; elsewhere BPF cannot see it");
	run->noted_caveats |= fresh;
}

/* Before any time passes, so that nobody waits for a workload that is not going to run. */
static void note_skipped(const struct hist_run *run)
{
	foreach (command, &run->input->commands.list) {
		if (command->kind == RECIPE_SKIPPED && !run->is_live)
			note_command(run, command, command->text);
	}
}

static int open_engine(struct hist_run *run, struct error *err)
{
	const uint64_t words_per_mib = (1 << 20) / sizeof(uint64_t);
	struct engine_opts opts = {
		.selector = session_selector(run->session),
		.dry_run = run->is_live ? NULL : run->set,
		.table_words =
			MIN(run->set->table_words_ever, 2 * SET_MAX_TABLE_MIB * words_per_mib) +
			(run->is_live ? ENGINE_LIVE_MIB * words_per_mib : 0),
	};
	int result = engine_new(&opts, &run->engine, err);

	set_reset(run->set);
	run->output.session = run->session;
	run->output.set = run->set;
	run->output.engine = run->engine;
	if (!result && run->is_live)
		result = session_watch(run->session, run->input->ready_fd, err);
	if (!result && engine_fd(run->engine) >= 0)
		result = session_watch(run->session, engine_fd(run->engine), err);
	return result;
}

static int announce(struct hist_run *run, struct error *err)
{
	char what[2 * EVENT_NAME_SIZE];
	const struct event *last = NULL;
	unsigned int count = 0;

	for (unsigned int i = 0; i < SET_MAX_EVENTS; i++) {
		if (set_has_trigger_on(run->set, run->set->events[i])) {
			last = run->set->events[i];
			count++;
		}
	}
	if (count == 1)
		snprintf(what, sizeof(what), "%s", last->label);
	else
		snprintf(what, sizeof(what), "%u events", count);
	run->started = true;
	run->output.start_ns = run->output.interval_start_ns = monotonic_ns();
	return session_start(run->session, what, err);
}

/* Changes take effect together, when time is about to pass or a table is read. */
static int commit(struct hist_run *run, struct error *err)
{
	int result = run->changed ? engine_apply(run->engine, run->set, err) : 0;

	run->changed = false;
	if (result && run->is_live && run->started) {
		error_prefix(err, "no change takes effect until the new trigger is removed: ");
		hist_input_complain(run->input, err);
		return 0;
	}
	return result || run->started ? result : announce(run, err);
}

static int poll_engine(struct hist_run *run, struct error *err)
{
	int result = engine_poll(run->engine, err);

	if (result > 0)
		note("the main thread has ended, so the uprobes are now in every process; calls in "
		     "the moment before were missed");
	return MIN(result, 0);
}

/* Traces until the deadline, the run's end or, if `for_input`, more input. */
static int trace_until(struct hist_run *run, uint64_t deadline_ns, bool for_input,
		       struct error *err)
{
	int result = session_release_command(run->session, err);

	while (!result && !run->over) {
		int event = session_wait(run->session, deadline_ns, err);

		if (event < 0 || event == SESSION_TIMEOUT)
			return MIN(event, 0);
		if (event == SESSION_REPORT) {
			result = hist_output_report(&run->output, err);
		} else if (event == SESSION_READY) {
			result = poll_engine(run, err);
			if (!result)
				result = hist_input_read_more(run->input, err);
			if (for_input || monotonic_ns() >= deadline_ns)
				break;
		} else {
			engine_stop(run->engine);
			run->over = true;
		}
	}
	return result;
}

static bool has_own_end(const struct hist_run *run)
{
	return run->opts->command || run->opts->duration_ns || run->opts->count;
}

/* Then somebody is there to press Ctrl-C. */
static bool is_on_terminal(const struct hist_run *run)
{
	return session_on_terminal(run->session) || isatty(STDERR_FILENO);
}

/* The time that a pasted recipe implies: CMD's, that of -d, or until Ctrl-C. */
static int let_time_pass(struct hist_run *run, const struct recipe_command *next, struct error *err)
{
	int result = commit(run, err);

	if (result)
		return result;
	if (has_own_end(run) || is_on_terminal(run))
		return trace_until(run, NO_DEADLINE, false, err);
	if (!run->slept)
		note_command(run, next,
			     "no time has passed yet; put a sleep before this line, or give -d or "
			     "-- CMD");
	return 0;
}

/* CMD starts when time passes. From an earlier print, it would race with the lines that follow. */
static int commit_to_print(struct hist_run *run, struct error *err)
{
	if (!run->started)
		session_hold_command(run->session);
	return commit(run, err);
}

static int show(struct hist_run *run, const struct event *event, struct error *err)
{
	int result = commit_to_print(run, err);

	run->printed |= set_has_table_on(run->set, event);
	return result ? result : hist_output_event(&run->output, event, err);
}

static int report_before_removal(struct hist_run *run, struct error *err)
{
	int result = commit_to_print(run, err);

	run->printed = true;
	return result ? result : hist_output_report(&run->output, err);
}

/* `command` is a copy, since the list can grow while we trace. */
static int execute(struct hist_run *run, struct recipe_command command, struct error *err)
{
	const struct event *event = NULL;
	int result = change_set(run, &command, &event, err);

	if (result < 0 && run->is_live) {
		hist_input_complain(run->input, err);
		return 0;
	}
	if (result < 0)
		return result;
	note_caveats(run);
	if (result == SET_NOTHING_REMOVED)
		note_command(run, &command, "nothing matches what ! is to remove");
	switch (command.kind) {
	case RECIPE_SHOW:
		return show(run, event, err);
	case RECIPE_SLEEP:
		run->slept = true;
		result = commit(run, err);
		return result ? result
			      : trace_until(run, monotonic_ns() + command.sleep_ns, false, err);
	case RECIPE_SKIPPED:
		if (run->is_live)
			note_command(run, &command, command.text);
		return 0;
	default:
		run->changed = true;
		return 0;
	}
}

static int execute_all(struct hist_run *run, struct error *err)
{
	struct recipe_commands *commands = &run->input->commands;
	int result = 0;

	note_skipped(run);
	for (;;) {
		for (size_t i = 0; !result && i < commands->list.count; i++) {
			if (i == run->timing.wait_at)
				result = let_time_pass(run, &commands->list.items[i], err);
			if (!result && i == run->timing.report_at)
				result = report_before_removal(run, err);
			if (!result)
				result = execute(run, commands->list.items[i], err);
		}
		recipe_commands_truncate(commands, 0);
		if (!result)
			result = commit(run, err);
		if (result || run->over || run->input->fd < 0)
			return result;
		result = trace_until(run, NO_DEADLINE, true, err);
	}
}

/* A recipe that sleeps or prints has said when it ends, and one that prints has said what. */
static int finish(struct hist_run *run, struct error *err)
{
	bool slept_enough = run->timing.counts_in_sleep || (run->slept && !is_on_terminal(run));
	bool is_whole = run->is_live || slept_enough || run->printed || !run->set->trigger_count;
	bool was_cut_short = run->is_live && run->input->fd >= 0;
	int result = has_own_end(run) || !is_whole ? trace_until(run, NO_DEADLINE, false, err) : 0;
	uint64_t missed;

	engine_stop(run->engine);
	missed = engine_missed(run->engine);
	if (!run->printed && !run->set->trigger_count)
		note("every trigger has been removed, so there is no table to print");
	if (!result &&
	    (!run->printed || was_cut_short || run->opts->interval_ns || run->output.shown->count))
		result = hist_output_report(&run->output, err);
	if (missed)
		note("%" PRIu64 " events are in no table: the kernel skips those that interrupt "
		     "a BPF program, and returns when many calls are under way",
		     missed);
	if (!result)
		result = session_finish(run->session);
	return !result && run->input->faulty ? EXIT_BAD_INPUT : result;
}

int hist_run(const struct session_opts *opts, struct hist_input *input,
	     const struct shown_events *shown, struct error *err)
{
	struct hist_run run = {
		.opts = opts,
		.input = input,
		.catalog.selection = &opts->selection,
		.output.shown = shown,
		.is_live = input->fd >= 0,
	};
	int result = set_new((struct event_source){ catalog_open, &run.catalog }, &run.set, err);

	if (!result)
		result = dry_run(&run, err);
	if (!result)
		result = session_new(opts, &run.session, err);
	if (!result)
		result = open_engine(&run, err);
	if (!result)
		result = execute_all(&run, err);
	if (!result)
		result = finish(&run, err);
	engine_free(run.engine);
	session_free(run.session);
	set_free(run.set);
	catalog_release(&run.catalog);
	return result;
}
