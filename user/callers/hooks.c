#include "callers/hooks.h"

#include <bpf/bpf.h>
#include <signal.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "callers.skel.h"
#include "callers/breakpoints.h"
#include "callers/cost.h"
#include "callers/uprobes.h"
#include "collect/diagnose.h"
#include "collect/diagnose_probes.h"

/* Past this many processes one probe for all is better: each takes a while to remove. */
#define MOST_PROBED_APART 8

struct hooks {
	struct callers_bpf *skel;
	struct hooks_opts opts;
	struct pids running; /* sorted */
	struct definitions definitions;
	struct uprobes uprobes;
	struct breakpoints breakpoints;
	struct bpf_link *kprobe;
	struct bpf_link *on_exec;
	struct bpf_link *on_thread_exit;
	bool is_apart; /* uprobes are in the running processes only, so no other pays for them */
	bool is_detached;
	uint64_t late;
	uint64_t cost_ns;
};

void hooks_choose_programs(struct callers_bpf *skel, const struct target *target)
{
	bool is_kernel = target_is_kernel(target);
	struct bpf_program *for_user[] = {
		skel->progs.on_user_call,   skel->progs.on_choice,     skel->progs.on_exec,
		skel->progs.on_thread_exit, skel->progs.on_breakpoint, skel->progs.list_processes,
	};

	uprobe_prepare(skel->progs.on_user_call);
	uprobe_prepare(skel->progs.on_choice);
	bpf_program__set_autoload(skel->progs.on_kernel_call, is_kernel);
	for (size_t i = 0; i < ARRAY_SIZE(for_user); i++) {
		bpf_program__set_autoload(for_user[i], !is_kernel);
		bpf_program__set_autoattach(for_user[i], false);
	}
}

static int read_pids(int fd, struct pids *pids)
{
	uint32_t batch[1024];
	ssize_t size;

	while ((size = read(fd, batch, sizeof(batch))) > 0) {
		for (size_t i = 0; i < size / sizeof(batch[0]); i++) {
			if (!vector_push(pids, batch[i]))
				return -ENOMEM;
		}
	}
	return size ? -errno : 0;
}

/* The selector itself says which processes are meant. */
static int list_running(struct hooks *hooks, struct error *err)
{
	struct bpf_link *link = bpf_program__attach_iter(hooks->skel->progs.list_processes, NULL);
	int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -errno;
	struct pids *running = &hooks->running;
	size_t kept = 0;

	running->count = 0;

	int status = fd < 0 ? fd : read_pids(fd, running);

	if (fd >= 0)
		close(fd);
	bpf_link__destroy(link);
	vector_sort(running, pids_compare);
	foreach (pid, running) {
		if (!kept || *pid != running->items[kept - 1])
			running->items[kept++] = *pid;
	}
	running->count = kept;
	return status ? diagnose_failure(status, "list the selected processes", err) : 0;
}

static int attach_tracepoint(const struct bpf_program *program, struct bpf_link **link,
			     struct error *err)
{
	*link = bpf_program__attach(program);
	return *link ? 0 : diagnose_failure(-errno, "attach the BPF programs", err);
}

/* Uprobes */

static bool return_probes_are_risky(void)
{
	struct utsname system;

	return !uname(&system) && !strcmp(system.machine, "x86_64") &&
	       uprobes_return_is_risky(system.release);
}

static int attach_uprobe(struct hooks *hooks, const struct definition *definition,
			 struct error *err)
{
	int status = 0;

	if (definition->kind == DEFINITION_VDSO)
		return 0;
	if (definition->kind == DEFINITION_RESOLVER && return_probes_are_risky()) {
		if (hooks->definitions.list.items[hooks->definitions.list.count - 1].kind ==
			    DEFINITION_PLAIN &&
		    hooks->is_apart)
			return 0;
		return error_fail(
			err, -EOPNOTSUPP,
			"on this kernel, watching an IFUNC being resolved can kill programs under "
			"seccomp; "
			"use -p on a process that has called it, or Linux 6.12.14 or later");
	}
	if (!hooks->is_apart)
		return uprobes_attach(&hooks->uprobes, definition, EVERY_PROCESS, err);
	foreach (pid, &hooks->running) {
		if (!status)
			status = uprobes_attach(&hooks->uprobes, definition, (int)*pid, err);
	}
	return status;
}

static int attach_uprobes_from(struct hooks *hooks, size_t first, struct error *err)
{
	int status = 0;

	for (size_t i = first; !status && i < hooks->definitions.list.count; i++)
		status = attach_uprobe(hooks, &hooks->definitions.list.items[i], err);
	return status;
}

/* The kernel ties a process's uprobe to its main thread, which need not outlive the others. */
static bool main_threads_live(const struct pids *pids)
{
	foreach (pid, pids) {
		char path[32];
		char target;

		snprintf(path, sizeof(path), "/proc/%u/exe", *pid);
		if (readlink(path, &target, 1) < 0)
			return false;
	}
	return true;
}

static int start_uprobes(struct hooks *hooks, bool is_listed, struct error *err)
{
	int status = 0;

	hooks->uprobes.on_call = hooks->skel->progs.on_user_call;
	hooks->uprobes.on_choice = hooks->skel->progs.on_choice;
	if (is_listed && hooks->running.count <= MOST_PROBED_APART) {
		status = attach_tracepoint(hooks->skel->progs.on_thread_exit,
					   &hooks->on_thread_exit, err);
		hooks->is_apart = main_threads_live(&hooks->running);
	}
	return status ? status : attach_uprobes_from(hooks, 0, err);
}

static int widen_uprobes(struct hooks *hooks, uint32_t pid, struct error *err)
{
	if (!hooks->is_apart || !hooks->uprobes.links.count ||
	    !bsearch(&pid, hooks->running.items, hooks->running.count, sizeof(pid), pids_compare))
		return 0;
	hooks->late++;
	hooks->is_apart = false;
	uprobes_detach_all(&hooks->uprobes);
	return attach_uprobes_from(hooks, 0, err);
}

static int probe_choice(struct hooks *hooks, const struct notice *notice, struct error *err)
{
	const struct sighting *seen = &notice->sighting;
	size_t known = hooks->definitions.list.count;
	struct user_place place;
	int status = -ENOENT;

	if (user_symbols_locate(hooks->opts.symbols, seen->pid, seen->time_ns, seen->address,
				&place))
		status = definitions_add_place(&hooks->definitions, &place);
	if (status)
		return error_fail(err, status,
				  "%s is an IFUNC, and process %u chose code for it that is in no "
				  "file that can be "
				  "probed; trace the function that it chose by its own name",
				  hooks->opts.target->function, seen->pid);
	if (hooks->definitions.list.count > known && !hooks->skel->rodata->config.holds)
		hooks->late++;
	status = attach_uprobes_from(hooks, known, err);
	bpf_map__update_elem(hooks->skel->maps.known_choices, &notice->place, sizeof(notice->place),
			     &(uint8_t){ 1 }, 1, BPF_ANY);
	return status;
}

/* Breakpoints */

static const struct definition *vdso_definition(const struct hooks *hooks)
{
	foreach (definition, &hooks->definitions.list) {
		if (definition->kind == DEFINITION_VDSO)
			return definition;
	}
	return NULL;
}

enum {
	FEWEST_ROUNDS = 3,
	MOST_ROUNDS = 64
};

/*
 * A later round finds the threads that were born to ones which the round before had not reached.
 * Threads that live for less than a round can slip through one, so rounds go on while any are new.
 */
static int start_breakpoints(struct hooks *hooks, bool is_listed, struct error *err)
{
	int program = bpf_program__fd(hooks->skel->progs.on_breakpoint);
	int status = diagnose_breakpoints(err);

	hooks->breakpoints.symbols = hooks->opts.symbols;
	hooks->breakpoints.offset = vdso_definition(hooks)->offset;
	hooks->breakpoints.follow_forks = !is_listed;
	if (!status)
		status = attach_tracepoint(hooks->skel->progs.on_exec, &hooks->on_exec, err);
	for (int round = 0; !status && round < MOST_ROUNDS; round++) {
		size_t seen = hooks->breakpoints.threads.count;

		status = list_running(hooks, err);
		if (!status)
			status = breakpoints_round(&hooks->breakpoints, &hooks->running, program,
						   err);
		if (round >= FEWEST_ROUNDS - 1 && hooks->breakpoints.threads.count == seen)
			break;
	}
	return status;
}

/* All together */

static int start_user(struct hooks *hooks, struct error *err)
{
	const struct selection *selection = hooks->opts.selection;
	bool is_listed = selection->pids.count || selection->tids.count;
	const struct definitions_scope scope = {
		.symbols = hooks->opts.symbols,
		.running = &hooks->running,
		.program = hooks->opts.program,
		.arguments = hooks->opts.arguments,
	};
	int status = list_running(hooks, err);

	if (!status && is_listed && !hooks->running.count)
		return error_input(err, "no selected thread runs a program; for a kernel thread, "
					"write kernel:FUNC");
	if (!status)
		status = definitions_find(hooks->opts.target, &scope, &hooks->definitions, err);
	if (!status)
		status = start_uprobes(hooks, is_listed, err);
	if (!status && vdso_definition(hooks))
		status = start_breakpoints(hooks, is_listed, err);
	return status;
}

static int start_kernel(struct hooks *hooks, struct error *err)
{
	const char *function = hooks->opts.target->function;
	char phrase[NEAREST_PHRASE_SIZE];
	struct nearest nearest;
	unsigned int count = kernel_symbols_count_functions(hooks->opts.kernel, function, &nearest);

	if (!count)
		return error_input(err, "the kernel has no function '%s'%s", function,
				   nearest.count ? nearest_phrase(&nearest, phrase)
						 : "; it may be inlined, or its module not loaded");
	if (count > 1)
		return error_input(err,
				   "%u kernel functions are named '%s'; trace one that it calls, "
				   "with --stacks",
				   count, function);
	if (diagnose_kprobes(err) || diagnose_kernel_addresses(hooks->opts.kernel, err))
		return -EPERM;
	hooks->kprobe =
		bpf_program__attach_kprobe(hooks->skel->progs.on_kernel_call, false, function);
	return hooks->kprobe ? 0 : diagnose_kprobe_failure(-errno, function, err);
}

int hooks_new(struct callers_bpf *skel, const struct hooks_opts *opts, struct hooks **out,
	      struct error *err)
{
	struct hooks *hooks = calloc(1, sizeof(*hooks));

	if (!hooks)
		return error_no_memory(err);
	hooks->skel = skel;
	hooks->opts = *opts;

	int status =
		target_is_kernel(opts->target) ? start_kernel(hooks, err) : start_user(hooks, err);

	if (status) {
		hooks_free(hooks);
		return status;
	}
	*out = hooks;
	return 0;
}

static int act_on(struct hooks *hooks, const struct notice *notice, struct error *err)
{
	const struct sighting *seen = &notice->sighting;

	if (notice->kind == NOTICE_CHOICE)
		return probe_choice(hooks, notice, err);
	if (notice->kind == NOTICE_LEADER_GONE)
		return widen_uprobes(hooks, seen->pid, err);
	hooks->late += !hooks->skel->rodata->config.holds;
	return breakpoints_after_exec(&hooks->breakpoints, seen->pid, seen->time_ns,
				      bpf_program__fd(hooks->skel->progs.on_breakpoint), err);
}

int hooks_serve(struct hooks *hooks, const struct notice *notice, struct error *err)
{
	int status = hooks->is_detached ? 0 : act_on(hooks, notice, err);

	if (hooks->skel->rodata->config.holds && notice->sighting.pid)
		kill((pid_t)notice->sighting.pid, SIGCONT);
	return status;
}

void hooks_detach(struct hooks *hooks)
{
	if (hooks->is_detached)
		return;
	hooks->is_detached = true;
	bpf_link__destroy(hooks->on_exec);
	bpf_link__destroy(hooks->on_thread_exit);
	bpf_link__destroy(hooks->kprobe);
	uprobes_detach_all(&hooks->uprobes);
	breakpoints_release(&hooks->breakpoints);
}

void hooks_free(struct hooks *hooks)
{
	if (!hooks)
		return;
	hooks_detach(hooks);
	definitions_release(&hooks->definitions);
	free(hooks->running.items);
	free(hooks);
}

/* Kernels before 6.7 leave this at 0. */
static uint64_t skipped_hits(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	return bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size)
		       ? 0
		       : info.recursion_misses;
}

struct hooks_state hooks_state(const struct hooks *hooks)
{
	struct hooks_state state = {
		.mechanism = vdso_definition(hooks) ? "breakpoint" : "uprobe",
		.is_loaded = hooks->definitions.is_loaded,
		.unread = hooks->definitions.unread,
		.late = hooks->late,
	};

	if (target_is_kernel(hooks->opts.target))
		return (struct hooks_state){
			.mechanism = "kprobe",
			.where = "the kernel",
			.is_loaded = true,
			.unread = "",
			.skipped = skipped_hits(hooks->skel->progs.on_kernel_call),
		};
	foreach (definition, &hooks->definitions.list) {
		size_t used = strlen(state.where);

		state.is_indirect |= definition->kind != DEFINITION_PLAIN;
		if (!strstr(state.where, definition->file_name))
			snprintf(state.where + used, sizeof(state.where) - used, "%s%.64s",
				 used ? " and " : "", definition->file_name);
	}
	return state;
}

uint64_t hooks_cost_ns(struct hooks *hooks)
{
	const struct callers_bpf *skel = hooks->skel;

	if (hooks->cost_ns)
		return hooks->cost_ns;
	if (target_is_kernel(hooks->opts.target))
		hooks->cost_ns = cost_of_kprobe_ns(skel->progs.on_kernel_call);
	else if (vdso_definition(hooks))
		hooks->cost_ns = cost_of_breakpoint_ns(skel->progs.on_breakpoint);
	else
		hooks->cost_ns = cost_of_uprobe_ns(skel->progs.on_user_call, hooks->opts.symbols,
						   hooks->uprobes.are_stepped);
	return hooks->cost_ns;
}
