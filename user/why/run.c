#include "why/run.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/files.h"
#include "watch/watcher.h"
#include "sys/cgroup_names.h"
#include "probe/diagnose_probes.h"
#include "why/print.h"

struct inquiry {
	const struct inquiry_opts *opts;
	struct session *session;
	struct watcher watcher;
	struct cgroup_namer cgroups;
	struct kernel_symbols *kernel; /* with stacks, like user */
	struct user_symbols *user;
	uint64_t lost_waits;
	size_t named_holders; /* of the summary */
	char subject[PATH_MAX];
};

struct inquiry_opts inquiry_defaults(void)
{
	return (struct inquiry_opts){ .min_ns = NO_LONG_WAITS, .row_count = DEFAULT_ROW_COUNT };
}

const struct option_spec inquiry_options[] = {
	{ "from", 0, "wakeup|waking", "where a woken wait starts (default wakeup)", option_from,
	  offsetof(struct inquiry_opts, from_waking) },
	{ "size", 0, "N", "threads that the kernel holds at once (default 16384)", option_size,
	  offsetof(struct inquiry_opts, row_count) },
	{ 0 },
};

/* Returns false for the whole machine. */
static bool name_subject(const struct session_opts *opts, char subject[PATH_MAX])
{
	const struct selection *whom = &opts->selection;
	const struct id_list *ids = whom->tids.count ? &whom->tids : &whom->pids;
	char path[32], comm[COMM_SIZE + 1];

	snprintf(path, sizeof(path), "/proc/%u/comm", ids->ids[0]);
	if (ids->count == 1 && !read_small_file(path, comm, sizeof(comm)))
		snprintf(subject, PATH_MAX, "%s (%u)", comm, ids->ids[0]);
	else if (ids->count)
		snprintf(subject, PATH_MAX, "The group of %u %s", ids->count,
			 whom->tids.count ? "threads" : "processes");
	else if (whom->comm || whom->by_descent)
		snprintf(subject, PATH_MAX, "%s",
			 whom->comm ? whom->comm : basename(opts->command[0]));
	else if (whom->cgroup)
		snprintf(subject, PATH_MAX, "The cgroup %s", whom->cgroup);
	else
		snprintf(subject, PATH_MAX, "This machine's work");
	return ids->count || whom->comm || whom->by_descent || whom->cgroup;
}

static const char *name_cgroup(void *names, uint64_t id)
{
	const char *path = cgroup_name(names, id);

	return path ? path : "(out of memory)";
}

/* The innermost frames are the tracer's own. */
static void drop_our_frames(struct named_stack *stack)
{
	static const char *const ours[] = { "bpf_prog_", "bpf_trace_run", "__bpf_trace_",
					    "__traceiter_" };
	size_t first = 0;

	for (size_t i = 0; i < MIN(stack->depth, 6); i++)
		for (size_t j = 0; j < ARRAY_SIZE(ours); j++)
			if (stack->frames[i].function &&
			    !strncmp(stack->frames[i].function, ours[j], strlen(ours[j])))
				first = i + 1;
	stack->depth -= first;
	memmove(stack->frames, stack->frames + first, stack->depth * sizeof(stack->frames[0]));
}

static int print_long_wait(const struct wait_event *event, struct blame *blame,
			   const struct waker_stack *stack, void *context)
{
	struct inquiry *inquiry = context;
	struct long_wait wait = { event, blame, NULL, realtime_at(event->end_ns) };
	struct named_stack named;

	if (stack) {
		struct stack_source source = {
			.head = &stack->head,
			.copy = event->waker.type == WAKER_TASK ? stack->copy : NULL,
			.pid = event->waker.pid,
			.time_ns = event->start_ns,
		};

		stacks_name(inquiry->kernel, inquiry->user, &source, &named);
		drop_our_frames(&named);
		wait.stack = &named;
	}
	if (inquiry->opts->session.json)
		long_wait_json(session_output(inquiry->session), &wait, &inquiry->cgroups);
	else
		long_wait_print(session_output(inquiry->session), &wait, inquiry->opts->previous);
	return 0;
}

static int print_answer(struct inquiry *inquiry, struct error *err)
{
	struct causes *causes = collector_causes(inquiry->watcher.collector);
	struct table *table = collector_table(inquiry->watcher.collector);
	struct row *waits = table_row(table, &(struct key){ 0 });
	FILE *out = session_output(inquiry->session);
	struct answer answer = {
		.subject = inquiry->subject,
		.waits = waits,
		.blame = &causes_summary(causes)->blame,
		.totals = table_totals(table),
		.lost_waits = causes_summary(causes)->lost_waits,
		.realtime_ns = realtime_at(table_totals(table)->end_ns),
	};
	const struct session_opts *opts = &inquiry->opts->session;

	if (!opts->json && (inquiry->watcher.reports || inquiry->opts->min_ns != NO_LONG_WAITS))
		fputc('\n', out);
	if (!opts->json && opts->interval_ns) {
		time_of_day_print(out, answer.realtime_ns, false);
		fputc('\n', out);
	}
	if (!waits || (opts->json ? answer_json : answer_print)(out, &answer, &inquiry->cgroups))
		return error_no_memory(err);
	waits->run_ns = 0; /* it is reported, also where no wait ended */
	inquiry->lost_waits += answer.lost_waits;
	causes_clear_summary(causes);
	inquiry->named_holders = 0;
	return watcher_end_report(&inquiry->watcher, err);
}

/* A culprit's cgroup may be gone by the time of the report, so its name is looked up at once. */
static void name_new_cgroups(struct inquiry *inquiry, const struct hash_map *holders)
{
	for (; inquiry->named_holders < holders->count; inquiry->named_holders++) {
		const struct holder *holder = holders->items[inquiry->named_holders];

		cgroup_name(inquiry->cgroups.context, holder->key.cgroup);
	}
}

static int follow(struct inquiry *inquiry, struct error *err)
{
	struct causes *causes = collector_causes(inquiry->watcher.collector);
	int event, result;

	do {
		event = watcher_wait(&inquiry->watcher, causes_deadline(causes), err);
		if (event < 0)
			return event;
		if (inquiry->user)
			user_symbols_update(inquiry->user);
		result = causes_drain(causes, err);
		name_new_cgroups(inquiry, &causes_summary(causes)->blame.holders);
		if (!result)
			result = event == SESSION_REPORT || event == SESSION_END
					 ? print_answer(inquiry, err)
					 : session_flush(inquiry->session, err);
	} while (!result && event != SESSION_END);
	if (result)
		return result;
	if (inquiry->lost_waits)
		note("lost %" PRIu64 " long waits, which came faster than they were printed; raise "
		     "MIN, select fewer threads, or write to a file with -o",
		     inquiry->lost_waits);
	return watcher_finish(&inquiry->watcher);
}

static int load_symbols(struct inquiry *inquiry, struct error *err)
{
	int result = kernel_symbols_load(&inquiry->kernel);
	struct error hidden;

	if (result)
		return error_system(err, result, "read the kernel's symbols from /proc/kallsyms");
	if (diagnose_kernel_addresses(inquiry->kernel, &hidden))
		note("%s", hidden.text);
	result = user_symbols_new(&inquiry->user);
	if (result)
		return diagnose_perf_failure(result, err);
	return session_watch(inquiry->session, user_symbols_fd(inquiry->user), err);
}

static int start(struct inquiry *inquiry, struct error *err)
{
	const struct inquiry_opts *opts = inquiry->opts;
	const struct causes_opts causes = {
		.min_ns = opts->min_ns,
		.with_stacks = opts->with_stacks,
		.selected_are_own = name_subject(&opts->session, inquiry->subject),
		.on_long_wait = print_long_wait,
		.context = inquiry,
	};
	const struct collector_opts collector = {
		.kinds = ALL_KINDS,
		.from_waking = opts->from_waking,
		.row_count = opts->row_count,
		.causes = &causes,
	};
	char what[64] = "CPU waits";

	inquiry->cgroups = (struct cgroup_namer){ name_cgroup, cgroup_names_new() };
	if (!inquiry->cgroups.context)
		return error_no_memory(err);
	if (opts->min_ns != NO_LONG_WAITS)
		snprintf(what, sizeof(what), "CPU waits from %s up",
			 format_exact_duration(opts->min_ns).text);
	if (watcher_open(&inquiry->watcher, inquiry->session, &collector, err) ||
	    session_watch(inquiry->session, causes_fd(collector_causes(inquiry->watcher.collector)),
			  err) ||
	    (opts->with_stacks && load_symbols(inquiry, err)) ||
	    session_start(inquiry->session, what, err))
		return -EIO;
	if (opts->min_ns != NO_LONG_WAITS && !opts->session.json)
		long_wait_print_heading(session_output(inquiry->session), opts->previous);
	return session_flush(inquiry->session, err);
}

int inquiry_run(const struct inquiry_opts *opts, struct error *err)
{
	struct inquiry inquiry = { .opts = opts };
	int result = session_new(&opts->session, &inquiry.session, err);

	if (!result)
		result = start(&inquiry, err);
	if (!result)
		result = follow(&inquiry, err);
	user_symbols_free(inquiry.user);
	kernel_symbols_free(inquiry.kernel);
	watcher_close(&inquiry.watcher);
	cgroup_names_free(inquiry.cgroups.context);
	session_free(inquiry.session);
	return result;
}
