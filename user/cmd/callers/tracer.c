#include "cmd/callers/tracer.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "probe/mapped.h"
#include "probe/diagnose_probes.h"
#include "probe/misses.h"
#include "probe/probes.h"
#include "probe/skeleton.h"

#include "callers.skel.h"
#include "sys/helper.h"

#define CAUGHT_UP (-ETIME)

struct tracer {
	struct callers_bpf *skel;
	struct ring_buffer *ring;
	struct user_symbols *symbols;
	struct kernel_symbols *kernel;
	struct hooks *hooks;
	struct sites *sites;
	struct helper guard;
	bool is_closing; /* events are read only to let their processes go on */
	struct callers_totals reported;
	uint64_t start_ns;
	uint64_t stop_ns;  /* 0 while it runs */
	bool has_reported; /* so the rows of an interval are still held */
	uint64_t drain_until_ns;
	uint64_t unprobed;
	struct error unprobed_why;
};

/* One process that cannot be probed is no reason to give up the counts of the others. */
static void serve(struct tracer *tracer, const struct callers_event *event)
{
	struct error why;

	if (hooks_serve(tracer->hooks, event, &why) && !tracer->unprobed++)
		tracer->unprobed_why = why;
}

static int handle_event(struct tracer *tracer, const void *data)
{
	const struct callers_event *event = data;

	if (event->kind == CALLERS_IFUNC || event->kind == CALLERS_EXEC) {
		if (!tracer->is_closing)
			serve(tracer, event);
		if (event->is_stopped && event->sample.pid)
			kill((pid_t)event->sample.pid, SIGCONT);
		return 0;
	}
	if (tracer->is_closing)
		return 0;
	return event->kind == CALLERS_SITE ? sites_add(tracer->sites, event)
					   : sites_add_stack(tracer->sites, data);
}

/* A busy program fills the ring as fast as we empty it, so a drain ends at the time it began. */
static int on_event(void *context, void *data, size_t size __attribute__((unused)))
{
	struct tracer *tracer = context;
	const struct callers_event *event = data;
	int result = handle_event(tracer, data);

	return !result && event->sample.time_ns > tracer->drain_until_ns ? CAUGHT_UP : result;
}

/* Stops no more processes, and lets the stopped ones go on. See ask_for_probes() in the BPF. */
static void resume_processes(struct tracer *tracer)
{
	struct pollfd ring = { .fd = bpf_map__fd(tracer->skel->maps.events), .events = POLLIN };

	tracer->is_closing = true;
	tracer->drain_until_ns = UINT64_MAX;
	tracer->skel->bss->is_counting = false;
	store_seq_cst(tracer->skel->bss->stops_processes, 0);
	/* Unlike ring_buffer__consume(), poll() also sees an event that is only reserved. */
	while (poll(&ring, 1, 0) > 0 && ring.revents == POLLIN)
		ring_buffer__consume(tracer->ring);
}

/* The guard: a process that we stopped must go on, even if we are killed. */
static int resume_after_us(int socket, void *tracer)
{
	helper_wait_for_close(socket);
	resume_processes(tracer);
	return 0;
}

static int allow_stops(struct tracer *tracer, struct error *err)
{
	const struct helper_opts opts = {
		.name = "callers-guard",
		.has_own_session = true,
		.kept_fds = { bpf_map__fd(tracer->skel->maps.events) },
		.kept_count = 1,
		.run = resume_after_us,
		.context = tracer,
	};
	int result = helper_start(&tracer->guard, &opts);

	if (result)
		return error_system(err, result, "start the process that guards the command");
	tracer->skel->bss->stops_processes = 1;
	return 0;
}

static int load(struct tracer *tracer, const struct tracer_opts *opts, struct error *err)
{
	bool takes_stacks = opts->view != VIEW_SITES;

	if (probes_begin(err))
		return -EPERM;

	struct callers_bpf *skel = tracer->skel = callers_bpf__open();

	if (!skel)
		return probes_open_failed(err);
	skel->rodata->config = (struct callers_config){
		.own_pid = getpid(),
		.page_shift = __builtin_ctz(getpagesize()),
		.takes_stacks = takes_stacks,
	};
	selector_install(opts->selector, skel->obj, &skel->rodata->select_config);
	hooks_choose_programs(skel, opts->target);
	bpf_map__set_max_entries(skel->maps.sites, opts->size + 1);
	if (takes_stacks)
		bpf_map__set_max_entries(skel->maps.events, CALLERS_STACKS_RING_SIZE);
	if (probes_start(skel->skeleton, err) || selector_start(opts->selector, err))
		return -EIO;
	/* The entry for our own calls is made first, so that it takes no site's room. */
	bpf_map__update_elem(skel->maps.sites, &(struct code_location){ 0 },
			     sizeof(struct code_location), &(struct site_counts){ 0 },
			     sizeof(struct site_counts), BPF_ANY);
	tracer->ring = ring_buffer__new(bpf_map__fd(skel->maps.events), on_event, tracer, NULL);
	return tracer->ring ? 0 : error_system(err, -errno, "map the ring buffer");
}

static int attach(struct tracer *tracer, const struct tracer_opts *opts, struct error *err)
{
	int result = user_symbols_new(&tracer->symbols);

	if (result)
		return diagnose_perf_failure(result, err);
	result = function_name_is_kernel(opts->target) ? kernel_symbols_load(&tracer->kernel) : 0;
	if (result)
		return error_system(err, result, "read /proc/kallsyms");

	const struct hooks_opts hooks = {
		.target = opts->target,
		.selection = opts->selection,
		.program = opts->program,
		.arguments = opts->arguments,
		.symbols = tracer->symbols,
		.kernel = tracer->kernel,
	};

	result = hooks_new(tracer->skel, &hooks, &tracer->hooks, err);
	if (result)
		return result;
	tracer->sites = sites_new(&(struct sites_opts){
		.view = opts->view,
		.function = opts->target->function,
		.is_indirect = hooks_state(tracer->hooks).is_indirect,
		.symbols = tracer->symbols,
		.kernel = tracer->kernel,
	});
	return tracer->sites ? 0 : error_no_memory(err);
}

int tracer_new(const struct tracer_opts *opts, struct tracer **out, struct error *err)
{
	struct tracer *tracer = calloc(1, sizeof(*tracer));

	if (!tracer)
		return error_no_memory(err);

	int result = load(tracer, opts, err);

	if (!result)
		result = attach(tracer, opts, err);
	/* Only the command that we started: never a service that somebody depends on. */
	if (!result && opts->selection->by_descent && hooks_state(tracer->hooks).is_indirect)
		result = allow_stops(tracer, err);
	if (result) {
		tracer_free(tracer);
		return result;
	}
	*out = tracer;
	return 0;
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	/* The guard may have been killed, so we do its work too. */
	if (tracer->guard.pid) {
		hooks_detach(tracer->hooks);
		resume_processes(tracer);
	}
	helper_stop(&tracer->guard);
	sites_free(tracer->sites);
	hooks_free(tracer->hooks);
	kernel_symbols_free(tracer->kernel);
	user_symbols_free(tracer->symbols);
	ring_buffer__free(tracer->ring);
	callers_bpf__destroy(tracer->skel);
	free(tracer);
}

struct hooks_state tracer_hooks(const struct tracer *tracer)
{
	return hooks_state(tracer->hooks);
}

void tracer_start(struct tracer *tracer)
{
	tracer->start_ns = monotonic_ns();
	tracer->skel->bss->is_counting = true;
}

void tracer_stop(struct tracer *tracer)
{
	tracer->skel->bss->is_counting = false;
	tracer->stop_ns = monotonic_ns();
	hooks_detach(tracer->hooks);
}

void tracer_fds(const struct tracer *tracer, int fds[TRACER_FDS])
{
	fds[0] = ring_buffer__epoll_fd(tracer->ring);
	fds[1] = user_symbols_fd(tracer->symbols);
	fds[2] = hooks_fd(tracer->hooks);
}

int tracer_drain(struct tracer *tracer, struct error *err)
{
	if (tracer->has_reported)
		sites_begin_interval(tracer->sites);
	tracer->has_reported = false;

	int result = hooks_poll(tracer->hooks, err);

	if (result)
		return result;
	tracer->drain_until_ns = monotonic_ns();
	result = ring_buffer__consume(tracer->ring);
	user_symbols_update(tracer->symbols);
	return result < 0 && result != CAUGHT_UP ? error_system(err, result, "name the callers")
						 : 0;
}

int tracer_read(struct tracer *tracer, struct callers_interval *out, struct error *err)
{
	int result = tracer_drain(tracer, err);

	if (result)
		return result;

	struct callers_totals totals = tracer->skel->bss->totals;

	*out = (struct callers_interval){
		.start_ns = tracer->start_ns,
		.end_ns = tracer->stop_ns ? tracer->stop_ns : monotonic_ns(),
		.realtime_ns = clock_ns(CLOCK_REALTIME),
		.dropped = totals.dropped - tracer->reported.dropped,
	};
	tracer->has_reported = true;
	result = sites_end_interval(tracer->sites, bpf_map__fd(tracer->skel->maps.sites),
				    &out->sums);
	if (result)
		return error_system(err, result, "read the counts");
	if (out->sums.calls + out->dropped)
		out->call_cost_ns = hooks_cost_ns(tracer->hooks);
	out->total_cost_ns = out->call_cost_ns * (out->sums.calls + out->dropped) +
			     totals.copying_ns - tracer->reported.copying_ns;
	tracer->reported = totals;
	tracer->start_ns = out->end_ns;
	return 0;
}

struct tracer_caveats tracer_caveats(const struct tracer *tracer)
{
	struct hooks_state hooks = hooks_state(tracer->hooks);

	return (struct tracer_caveats){
		.late = hooks.late,
		.skipped = hooks.skipped,
		.unprobed = tracer->unprobed,
		.unprobed_why = tracer->unprobed_why.text,
		.lost_events = tracer->skel->bss->totals.lost_events +
			       program_misses(tracer->skel->progs.on_exec),
		.jit_refusal = jit_maps_refusal(user_symbols_jit(tracer->symbols)),
		.lost_track = user_symbols_lost_track(tracer->symbols),
	};
}
