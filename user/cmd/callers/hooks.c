#include "cmd/callers/hooks.h"

#include <stdio.h>

#include "callers.skel.h"
#include "cmd/callers/breakpoints.h"
#include "cmd/callers/cost.h"
#include "probe/diagnose.h"
#include "probe/diagnose_probes.h"
#include "probe/misses.h"
#include "probe/uprobes.h"

struct hooks {
	struct callers_bpf *skel;
	struct hooks_opts opts;
	struct pids running; /* sorted */
	struct definitions definitions;
	struct uprobes *uprobes;
	struct breakpoints breakpoints;
	struct bpf_link *kprobe;
	struct bpf_link *on_exec;
	bool is_listed; /* the processes are named by their ids, so no others can come */
	bool are_stepped;
	bool is_detached;
	uint64_t late;
	uint64_t kprobe_misses; /* read as it is detached */
	uint64_t cost_ns;
};

void hooks_choose_programs(struct callers_bpf *skel, const struct function_name *target)
{
	bool is_kernel = function_name_is_kernel(target);
	struct bpf_program *for_user[] = {
		skel->progs.on_user_call,  skel->progs.on_resolver_return, skel->progs.on_exec,
		skel->progs.on_breakpoint, skel->progs.list_processes,
	};

	uprobe_prepare(skel->progs.on_user_call);
	uprobe_prepare(skel->progs.on_resolver_return);
	bpf_program__set_autoload(skel->progs.on_kernel_call, is_kernel);
	for (size_t i = 0; i < ARRAY_SIZE(for_user); i++) {
		bpf_program__set_autoload(for_user[i], !is_kernel);
		bpf_program__set_autoattach(for_user[i], false);
	}
}

static int attach_tracepoint(const struct bpf_program *program, struct bpf_link **link,
			     struct error *err)
{
	*link = bpf_program__attach(program);
	return *link ? 0 : diagnose_failure(-errno, "attach the BPF programs", err);
}

/* Uprobes */

static int attach_uprobe(struct hooks *hooks, const struct definition *definition,
			 struct error *err)
{
	const struct definition *last =
		&hooks->definitions.list.items[hooks->definitions.list.count - 1];
	bool is_resolver = definition->kind == DEFINITION_RESOLVER;
	const struct uprobe_request request = {
		.definition = *definition,
		.program = is_resolver ? hooks->skel->progs.on_resolver_return
				       : hooks->skel->progs.on_user_call,
		.at_return = is_resolver,
	};

	if (definition->kind == DEFINITION_VDSO)
		return 0;
	if (is_resolver && diagnose_return_probes(err)) {
		/* The listed processes have chosen already, so their resolver can go unwatched. */
		if (hooks->is_listed && last->kind == DEFINITION_PLAIN)
			return 0;
		error_prefix(err, "an IFUNC needs -p on a process that has called it, as ");
		return -EOPNOTSUPP;
	}

	int result = uprobes_attach(hooks->uprobes, &request, err);

	hooks->are_stepped = uprobes_are_stepped(hooks->uprobes);
	return result;
}

static int attach_uprobes_from(struct hooks *hooks, size_t first, struct error *err)
{
	int result = 0;

	for (size_t i = first; !result && i < hooks->definitions.list.count; i++)
		result = attach_uprobe(hooks, &hooks->definitions.list.items[i], err);
	return result;
}

static int start_uprobes(struct hooks *hooks, struct error *err)
{
	int result = uprobes_new(hooks->is_listed ? &hooks->running : &(struct pids){ 0 },
				 &hooks->uprobes, err);

	return result ? result : attach_uprobes_from(hooks, 0, err);
}

int hooks_fd(const struct hooks *hooks)
{
	return hooks->uprobes ? uprobes_fd(hooks->uprobes) : -1;
}

int hooks_poll(struct hooks *hooks, struct error *err)
{
	int result = hooks->uprobes ? uprobes_poll(hooks->uprobes, err) : 0;

	hooks->late += result > 0;
	return MIN(result, 0);
}

static int probe_ifunc_target(struct hooks *hooks, const struct callers_event *event,
			      struct error *err)
{
	const struct sample *sample = &event->sample;
	size_t known = hooks->definitions.list.count;
	struct user_place place;
	int result = -ENOENT;

	if (user_symbols_locate(hooks->opts.symbols, sample->pid, sample->time_ns, sample->address,
				&place))
		result = definitions_add_place(&hooks->definitions, &place);
	if (result)
		return error_fail(err, result,
				  "%s is an IFUNC, and process %u chose code for it that is in no "
				  "file that can be "
				  "probed; trace the function that it chose by its own name",
				  hooks->opts.target->function, sample->pid);
	if (hooks->definitions.list.count > known && !event->is_stopped)
		hooks->late++;
	result = attach_uprobes_from(hooks, known, err);
	bpf_map__update_elem(hooks->skel->maps.known_ifunc_targets, &event->location,
			     sizeof(event->location), &(uint8_t){ 1 }, 1, BPF_ANY);
	return result;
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
static int start_breakpoints(struct hooks *hooks, struct error *err)
{
	int program = bpf_program__fd(hooks->skel->progs.on_breakpoint);
	int result = breakpoints_try(program, err);

	hooks->breakpoints.symbols = hooks->opts.symbols;
	hooks->breakpoints.offset = vdso_definition(hooks)->offset;
	hooks->breakpoints.follow_forks = !hooks->is_listed;
	if (!result)
		result = attach_tracepoint(hooks->skel->progs.on_exec, &hooks->on_exec, err);
	for (int round = 0; !result && round < MOST_ROUNDS; round++) {
		size_t seen = hooks->breakpoints.threads.count;

		result = pids_list(&hooks->running, hooks->skel->progs.list_processes, err);
		if (!result)
			result = breakpoints_round(&hooks->breakpoints, &hooks->running, program,
						   err);
		if (round >= FEWEST_ROUNDS - 1 && hooks->breakpoints.threads.count == seen)
			break;
	}
	return result;
}

/* All together */

static int start_user(struct hooks *hooks, struct error *err)
{
	const struct function_scope scope = {
		.symbols = hooks->opts.symbols,
		.running = &hooks->running,
		.program = hooks->opts.program,
		.arguments = hooks->opts.arguments,
	};
	int result = pids_list(&hooks->running, hooks->skel->progs.list_processes, err);

	if (!result && hooks->is_listed && !hooks->running.count)
		return error_input(err, "no selected thread runs a program; for a kernel thread, "
					"write kernel:FUNC");
	if (!result)
		result = function_find(hooks->opts.target, &scope, &hooks->definitions, err);
	if (!result)
		result = start_uprobes(hooks, err);
	if (!result && vdso_definition(hooks))
		result = start_breakpoints(hooks, err);
	return result;
}

static int start_kernel(struct hooks *hooks, struct error *err)
{
	const char *function = hooks->opts.target->function;

	if (diagnose_kernel_function(hooks->opts.kernel, function, err))
		return -EINVAL;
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
	hooks->is_listed = opts->selection->pids.count || opts->selection->tids.count;

	int result = function_name_is_kernel(opts->target) ? start_kernel(hooks, err)
							   : start_user(hooks, err);

	if (result) {
		hooks_free(hooks);
		return result;
	}
	*out = hooks;
	return 0;
}

int hooks_serve(struct hooks *hooks, const struct callers_event *event, struct error *err)
{
	const struct sample *sample = &event->sample;

	if (hooks->is_detached)
		return 0;
	if (event->kind == CALLERS_IFUNC)
		return probe_ifunc_target(hooks, event, err);
	hooks->late += !event->is_stopped;
	return breakpoints_after_exec(&hooks->breakpoints, sample->pid, sample->time_ns,
				      bpf_program__fd(hooks->skel->progs.on_breakpoint), err);
}

void hooks_detach(struct hooks *hooks)
{
	if (hooks->is_detached)
		return;
	hooks->is_detached = true;
	bpf_link__destroy(hooks->on_exec);
	if (hooks->kprobe)
		hooks->kprobe_misses = kprobe_misses(bpf_link__fd(hooks->kprobe));
	bpf_link__destroy(hooks->kprobe);
	uprobes_free(hooks->uprobes);
	hooks->uprobes = NULL;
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

struct hooks_state hooks_state(const struct hooks *hooks)
{
	struct hooks_state state = {
		.mechanism = vdso_definition(hooks) ? "breakpoint" : "uprobe",
		.is_loaded = hooks->definitions.is_loaded,
		.unread = hooks->definitions.unread,
		.late = hooks->late,
	};

	if (function_name_is_kernel(hooks->opts.target))
		return (struct hooks_state){
			.mechanism = "kprobe",
			.where = "the kernel",
			.is_loaded = true,
			.unread = "",
			.skipped = program_misses(hooks->skel->progs.on_kernel_call) +
				   hooks->kprobe_misses,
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
	if (function_name_is_kernel(hooks->opts.target))
		hooks->cost_ns = cost_of_kprobe_ns(skel->progs.on_kernel_call);
	else if (vdso_definition(hooks))
		hooks->cost_ns = cost_of_breakpoint_ns(skel->progs.on_breakpoint);
	else
		hooks->cost_ns = cost_of_uprobe_ns(skel->progs.on_user_call, hooks->opts.symbols,
						   hooks->are_stepped);
	return hooks->cost_ns;
}
