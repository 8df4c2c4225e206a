/* wakelat govern: watch one group, and decide whether its threads spin or park. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "cmd/govern/exec.h"
#include "governor/cpu_holds.h"
#include "governor/governor.h"
#include "cmd/govern/options.h"
#include "cmd/govern/preload.h"
#include "cmd/govern/print_group.h"
#include "sys/process.h"
#include "lines/table_report.h"

#define FIRST_LOOK_NS (20 * NS_PER_MS)

extern const struct command govern_command;

/* In the order of their making. */
struct govern_run {
	struct govern_opts opts;
	struct exec_link link; /* with --exec */
	struct session *session;
	struct recorder *recorder;
	struct watcher watcher;
	struct publishers publishers;
	struct idle_guard *guard;
	struct governor *governor;
	bool asks_to_poll; /* though the kernel may not be able to */
	enum idle_support idle_support;
	bool has_publishers;
	bool started;
	const char *obstacle; /* to the shim */
	struct stat program;  /* that was last looked into for one */
	uint64_t began_ns;
	uint64_t look_ns; /* for one, next */

	struct group_view view;
	struct group_view last_view;
};

/* The process that the selection names, or 0. */
static pid_t selected_process(const struct selection *selection)
{
	struct process_status status;

	if (selection->pids.count)
		return (pid_t)selection->pids.ids[0];
	if (selection->ancestors.count)
		return (pid_t)selection->ancestors.ids[0];
	if (selection->tids.count && !process_read_status((pid_t)selection->tids.ids[0], &status))
		return status.process;
	return 0;
}

/* The group of --unit NAME.service is NAME, as is that of --unit NAME. */
static void name_cgroup(const struct selector *selector, char name[PATH_MAX])
{
	char *dot;

	snprintf(name, PATH_MAX, "%s", selector_cgroup_directory(selector));
	dot = strrchr(name, '.');
	if (!selector_selection(selector)->cgroup && dot && !strcmp(dot, ".service"))
		*dot = '\0';
}

static int open_publishers(struct govern_run *run, struct error *err)
{
	const struct session_opts *session = &run->opts.session;
	pid_t pid = selected_process(&session->selection);
	char program[PATH_MAX];
	struct publishers_opts opts = {
		.name = run->opts.name,
		.program = program,
		.pid = pid ? pid : getpid(),
		.pin_dir = run->opts.pin_dir,
		.run_dir = run->opts.run_dir,
		.membership = { &session->selection, session_selector(run->session) },
	};
	int result;

	if (session->command)
		opts.program = session->command[0];
	else if (pid)
		process_program(pid, program, sizeof(program));
	else
		name_cgroup(opts.membership.selector, program);
	result = publishers_open(&run->publishers, &opts, err);
	run->has_publishers = !result;
	return result;
}

/*
 * The command finds its group, and the shim, in its environment. Keep *shim_fd, which may be -1,
 * open for it.
 */
static int prepare_environment(const struct govern_opts *opts, const struct child *child,
			       const char *group, const char *run_dir, int *shim_fd,
			       struct error *err)
{
	if (setenv(GROUP_VARIABLE, group, 1) || setenv(RUN_DIR_VARIABLE, run_dir, 1))
		return error_no_memory(err);
	return opts->preload ? preload_arrange(child_path(child), child_uid(child), shim_fd, err)
			     : 0;
}

static int restore_idle(const char *run_dir, struct error *err)
{
	int restored = cpu_holds_restore(run_dir);

	if (restored < 0)
		return error_system(err, restored, "end the idle polling that is recorded in %s",
				    run_dir);
	if (restored)
		note("a governor that was killed had left %d CPU%s polling; that is undone",
		     restored, restored == 1 ? "" : "s");
	return 0;
}

/* Before any thread starts. Another program's request may end, so polling is then still tried. */
static int prepare_polling(struct govern_run *run, struct error *err)
{
	int result = restore_idle(run->publishers.run_dir.path, err);

	run->asks_to_poll = run->opts.settings.idle_poll;
	if (result || !run->asks_to_poll)
		return result;
	run->idle_support = idle_support();
	if (run->idle_support != IDLE_CAN_POLL)
		note("%s", idle_support_text(run->idle_support));
	if (run->idle_support >= IDLE_ALWAYS_POLLS) {
		run->opts.settings.idle_poll = false;
		return 0;
	}
	return idle_guard_start(run->publishers.run_dir.path, &run->guard, err);
}

/* Before any thread starts. */
static int fork_command(struct govern_run *run, struct error *err)
{
	struct child *child = session_child(run->session);
	int shim_fd = -1;
	int result = 0;

	if (run->opts.preload)
		run->obstacle = preload_obstacle(child_path(child), child_uid(child));
	if (run->opts.exec)
		child_adopt(child, run->link.pid, run->link.pidfd);
	else
		result = prepare_environment(&run->opts, child, run->publishers.name,
					     run->publishers.run_dir.path, &shim_fd, err);
	if (!result && run->obstacle)
		note("%s %s, so --preload cannot reach it; "
		     "it is only measured, unless it uses libwakelat",
		     child_path(child), run->obstacle);
	if (!result)
		result = session_fork(run->session, err);
	close_if_open(shim_fd);
	return result;
}

static int start_governor(struct govern_run *run, struct error *err)
{
	const struct child *child = session_child(run->session);
	const struct governor_opts opts = {
		.settings = run->opts.settings,
		.roles = collector_roles(run->watcher.collector),
		.rules = &run->opts.rules,
		.publishers = &run->publishers,
		.recorder = run->recorder,
		.guard = run->guard,
		.exact = run->opts.exact,
		.first_pid =
			child ? child_pid(child) : selected_process(&run->opts.session.selection),
	};
	int result = governor_start(&opts, &run->governor, err);

	return result ? result : session_watch(run->session, governor_event_fd(run->governor), err);
}

static int announce_and_start(struct govern_run *run, struct error *err)
{
	char what[128];

	snprintf(what, sizeof(what), "CPU waits (group %s, policy %s, period %s)",
		 run->publishers.name, policy_name(run->opts.settings.policy),
		 format_exact_duration(run->opts.settings.period_ns).text);
	return session_start(run->session, what, err);
}

static int start(struct govern_run *run, struct error *err)
{
	struct collector_opts collector =
		watch_collector_opts(&run->opts.watch, run->opts.session.json);
	int result = session_new(&run->opts.session, &run->session, err);

	collector.roles = &run->opts.rules;
	if (!result)
		result = watcher_open(&run->watcher, run->session, &collector, err);
	if (!result)
		result = open_publishers(run, err);
	if (!result)
		result = prepare_polling(run, err);
	if (!result && run->opts.record)
		result = recorder_open(run->opts.record, &run->recorder, err);
	if (!result && session_child(run->session))
		result = fork_command(run, err);
	if (!result)
		result = start_governor(run, err);
	if (!result)
		result = announce_and_start(run, err);
	run->started = !result;
	return result;
}

static void print_group(FILE *out, void *report)
{
	group_print_text(out, report);
}

static void json_group(struct json *json, void *report)
{
	group_print_json(json, report);
}

static int poll_governor(void *context, struct error *err)
{
	int result = governor_poll(((struct govern_run *)context)->governor, err);

	if (result > 0)
		note("%s", err->text);
	return MIN(result, 0);
}

static int report(struct interval **interval, bool is_last, void *context, struct error *err)
{
	struct govern_run *run = context;
	struct group_report group = { &run->view,	 &run->last_view, is_last,
				      run->opts.preload, run->obstacle,	  run->asks_to_poll,
				      run->idle_support };
	const struct report_extra extra = { print_group, json_group, &group };
	int result;

	if (is_last)
		governor_stop(run->governor);
	if (is_last && group.idle_support == IDLE_ALREADY_ASKED)
		group.idle_support = idle_support();
	result = poll_governor(run, err);
	if (result)
		return result;
	run->last_view = run->view;
	governor_view(run->governor, &run->view);
	table_report(&run->watcher, *interval, &run->opts.watch.style, &extra);
	return 0;
}

/*
 * The command may be a wrapper that goes on to run something else, or may take on a seccomp filter,
 * so it is looked at again, ever less often. Returns when that is next due.
 */
static uint64_t look_for_obstacle(void *context)
{
	struct govern_run *run = context;
	const struct child *child = session_child(run->session);
	uint64_t now_ns = monotonic_ns();

	if (!run->opts.preload || run->obstacle || !child_pid(child))
		return NO_DEADLINE;
	if (!run->began_ns)
		run->began_ns = now_ns;
	if (now_ns < run->look_ns)
		return run->look_ns;
	run->obstacle = preload_process_obstacle(child_pid(child), &run->program);
	run->look_ns = now_ns + MAX(now_ns - run->began_ns, FIRST_LOOK_NS);
	return run->look_ns;
}

static int govern(struct govern_run *run, struct error *err)
{
	const struct watcher_hooks hooks = { look_for_obstacle, poll_governor, report, run };

	return watcher_run(&run->watcher, &hooks, err);
}

/* Everything that others can see goes first: ending a command may take seconds. */
static int finish(struct govern_run *run, int result, struct error *err)
{
	struct error later;
	int closed;

	governor_free(run->governor);
	idle_guard_free(run->guard);
	if (run->has_publishers)
		publishers_close(&run->publishers, !run->started);
	closed = recorder_close(run->recorder, !run->started, result ? &later : err);
	if (!result)
		result = closed ? closed : watcher_finish(&run->watcher);
	watcher_close(&run->watcher);
	session_free(run->session);
	return result;
}

/* Returns only if the command cannot start. A governor that cannot is no reason for an outage. */
static int become_command(struct govern_run *run, struct child *child, struct error *err)
{
	struct exec_message message;
	int shim_fd = -1;
	int result;

	exec_receive(&run->link, &message);
	*err = message.err;
	result = message.result;
	if (!result)
		result = prepare_environment(&run->opts, child, message.group, message.run_dir,
					     &shim_fd, err);
	if (result && err->status == EXIT_BAD_INPUT)
		return result;
	if (result)
		note("%s runs without a governor: %s", child_path(child), err->text);
	result = child_become(child, err);
	exec_report_failure(&run->link);
	return result;
}

/* Its errors at the start are for the command's process to print. */
static int govern_from_beside(struct govern_run *run, struct error *err)
{
	struct exec_message message = { .result = start(run, err) };

	message.err = *err;
	if (message.result) {
		finish(run, message.result, err);
		exec_send(&run->link, &message);
		return EXIT_FAILED;
	}
	memcpy(message.group, run->publishers.name, sizeof(message.group));
	snprintf(message.run_dir, sizeof(message.run_dir), "%s", run->publishers.run_dir.path);
	exec_release_descriptors(&run->link);
	run->started = exec_send(&run->link, &message);
	return finish(run, run->started ? govern(run, err) : EXIT_FAILED, err);
}

static int run_with_exec(struct govern_run *run, struct error *err)
{
	struct child *child;
	int result = child_new(run->opts.session.command, run->opts.session.user, &child, err);

	if (result)
		return result;
	result = exec_split(&run->link, err);
	if (!result)
		result = run->link.is_governor ? govern_from_beside(run, err)
					       : become_command(run, child, err);
	child_free(child);
	return result;
}

static int run_command(int argc, char **argv, struct error *err)
{
	struct govern_run run = { 0 };
	int result = govern_options_parse(&govern_command, argc, argv, &run.opts, err);

	if (!result && run.opts.restores_idle)
		return restore_idle(run.opts.run_dir, err);
	if (!result && run.opts.exec)
		return run_with_exec(&run, err);
	if (!result)
		result = start(&run, err);
	if (!result)
		result = govern(&run, err);
	return finish(&run, result, err);
}

const struct command govern_command = {
	.name = "govern",
	.summary = "decide whether a group of threads should spin or park, and publish it",
	.usage = "[OPTIONS] [INTERVAL [COUNT]] -p PID | -c CGROUP | -- CMD ARGS",
	.description =
		"Watches a dispatcher and its workers, and lets each role spin before it parks\n"
		"for as long as that pays. Decisions go to a pinned BPF map and to programs\n"
		"that use libwakelat or run under --preload. The last report says whether the\n"
		"program should spin. With --idle-poll its idle CPUs poll instead of sleeping,\n"
		"which reaches any running service, for as long as its requests gain by that.\n",
	.examples =
		"  wakelat govern --idle-poll --unit redis          a running service\n"
		"  wakelat govern --preload -- java -jar app.jar    an unmodified program\n"
		"  wakelat govern --preload --never -- ./server     ask whether it should spin\n"
		"  wakelat govern --preload --exec -- redis-server  as a service's ExecStart\n"
		"  wakelat govern -p 1617 -i 1s                     a program with libwakelat\n"
		"  wakelat govern -c /app.slice --dispatcher 'comm:io-*' --record run.periods.gz\n",
	.run = run_command,
};
