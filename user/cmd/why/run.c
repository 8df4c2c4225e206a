#include "cmd/why/run.h"

#include <inttypes.h>

#include "probe/describe.h"
#include "probe/no_match.h"
#include "sched/watcher.h"
#include "base/timestamp.h"
#include "cmd/why/print.h"
#include "lines/why.h"
#include "sched/stacks.h"
#include "lines/wait.h"

struct run {
	const struct why_opts *opts;
	struct session *session;
	struct watcher watcher;
	struct workloads *workloads;
	struct stack_store *stacks; /* may be NULL */
	uint64_t lost_waits;
	bool is_whole_machine;
	char subject[PATH_MAX];
};

struct why_opts why_defaults(void)
{
	return (struct why_opts){
		.session.explains_no_match = true,
		.min_ns = NO_LONG_WAITS,
		.row_count = DEFAULT_ROW_COUNT,
	};
}

static int set_keys(void *field, const char *text, struct error *err)
{
	if (option_keys(field, text, err))
		return -EINVAL;
	if (key_list_mask(field) & KEYS_OF_WAITS)
		return error_input(err, "a thread's time cannot be split by cpu, kind or waker; "
					"'wakelat watch' counts waits by those");
	return 0;
}

const struct option_spec why_options[] = {
	{ "keys", 0, "LIST", "an answer for each workload, process, pod, tid...", set_keys,
	  offsetof(struct why_opts, keys) },
	{ "from", 0, "wakeup|waking", "where a woken wait starts (default wakeup)", option_from,
	  offsetof(struct why_opts, from_waking) },
	{ "size", 0, "N", "threads that the kernel holds at once (default 16384)", option_size,
	  offsetof(struct why_opts, row_count) },
	{ 0 },
};

static int print_long_wait(const struct long_wait *wait, void *context)
{
	struct run *run = context;
	struct named_wait named = { wait, NULL, realtime_at(wait->event->end_ns) };
	FILE *out = session_output(run->session);
	struct named_stack stack;
	struct json json;

	if (wait->stack) {
		stack_store_update(run->stacks);
		stack_name(run->stacks, wait->stack, wait->event->waker.pid, wait->event->start_ns,
			   &stack);
		named.stack = &stack;
	}
	if (!run->opts->session.json) {
		long_wait_print(out, &named, run->opts->previous);
		return 0;
	}
	json = long_wait_begin_json(out, &named, run->workloads);
	json_end_line(&json);
	return 0;
}

static int keep_stack(const struct stack_record *record, void *context)
{
	return stack_store_add(((struct run *)context)->stacks, record);
}

static int print_reports(struct run *run, const struct reports *reports,
			 const struct reports *workloads)
{
	const struct session_opts *opts = &run->opts->session;
	FILE *out = session_output(run->session);
	int result = 0;

	if (!opts->json && (run->watcher.reports || run->opts->min_ns != NO_LONG_WAITS))
		fputc('\n', out);
	if (!opts->json && opts->interval_ns) {
		time_of_day_print(out, realtime_at(table_totals(reports->interval->table)->end_ns),
				  false);
		fputc('\n', out);
	}
	for (size_t i = 0; !result && i < reports->count; i++) {
		struct json json;

		if (opts->json) {
			result = report_begin_json(out, reports->items[i], workloads, &json);
			json_end_line(&json);
		} else {
			fputs(i ? "\n" : "", out);
			result = report_print(out, reports->items[i], workloads);
		}
	}
	if (!opts->json && reports->opts.keys.count)
		reports_print_caveats(out, reports);
	return result;
}

static int answer(struct interval **ended, bool is_last, void *context, struct error *err)
{
	struct run *run = context;
	const struct interval *interval = *ended;
	struct selector *selector = session_selector(run->session);
	struct reports_opts opts = { run->workloads, run->opts->keys, run->subject,
				     .stacks = run->stacks };
	struct reports *reports = NULL, *workloads = NULL;
	char missed[NO_MATCH_SIZE];
	int result;

	(void)is_last;
	if (run->stacks)
		stack_store_update(run->stacks);
	if (!interval->threads.count && selector_no_match(selector, missed, sizeof(missed)))
		opts.no_match = missed;
	else if (selector_omissions(selector, missed, sizeof(missed)))
		opts.omissions = missed;
	result = reports_new(interval, &opts, &reports);
	if (!result && run->is_whole_machine && !opts.keys.count) {
		opts.keys = (struct key_list){ { KEY_WORKLOAD }, 1 };
		result = reports_new(interval, &opts, &workloads);
	}
	if (!result)
		result = print_reports(run, reports, workloads);
	reports_free(workloads);
	reports_free(reports);
	run->lost_waits += interval->lost_waits;
	return result ? error_no_memory(err) : 0;
}

static int flush_waits(void *context, struct error *err)
{
	struct run *run = context;

	if (run->stacks)
		stack_store_update(run->stacks);
	return session_flush(run->session, err);
}

static int follow(struct run *run, struct error *err)
{
	const struct watcher_hooks hooks = { NULL, flush_waits, answer, run };
	int result = watcher_run(&run->watcher, &hooks, err);

	if (result)
		return result;
	if (run->stacks)
		stack_store_note_refusals(run->stacks);
	if (run->lost_waits)
		note("lost %" PRIu64 " long waits, which came faster than they were printed; raise "
		     "MIN, select fewer threads, or write to a file with -o",
		     run->lost_waits);
	return watcher_finish(&run->watcher);
}

static int open_watcher(struct run *run, struct error *err)
{
	const struct why_opts *opts = run->opts;
	bool is_slow = opts->min_ns != NO_LONG_WAITS;
	const struct causes_opts causes = {
		.min_ns = opts->min_ns,
		.with_blocks = true,
		.with_wakers = is_slow,
		.with_waker_stacks = opts->with_stacks && is_slow,
		.on_long_wait = print_long_wait,
		.on_stack = opts->with_stacks && !is_slow ? keep_stack : NULL,
		.context = run,
	};
	const struct collector_opts collector = {
		.kinds = ALL_KINDS,
		.from_waking = opts->from_waking,
		.row_count = opts->row_count,
		.causes = &causes,
	};

	return watcher_open(&run->watcher, run->session, &collector, err);
}

static int start(struct run *run, struct error *err)
{
	const struct why_opts *opts = run->opts;
	struct selector *selector = session_selector(run->session);
	char what[64] = "CPU waits";

	run->workloads = selector_workloads(selector);
	run->is_whole_machine = !selector_subject(selector, run->subject, sizeof(run->subject));
	if (run->is_whole_machine)
		snprintf(run->subject, sizeof(run->subject), "This machine's work");
	if (opts->min_ns != NO_LONG_WAITS)
		snprintf(what, sizeof(what), "CPU waits from %s up",
			 format_exact_duration(opts->min_ns).text);
	if (opts->with_stacks && (stack_store_new(&run->stacks, err) ||
				  session_watch(run->session, stack_store_fd(run->stacks), err)))
		return -EIO;
	if (open_watcher(run, err) || session_start(run->session, what, err))
		return -EIO;
	if (opts->min_ns != NO_LONG_WAITS && !opts->session.json)
		long_wait_print_heading(session_output(run->session), opts->previous);
	return session_flush(run->session, err);
}

int why_run(const struct why_opts *opts, struct error *err)
{
	struct run run = { .opts = opts };
	int result = session_new(&opts->session, &run.session, err);

	if (!result)
		result = start(&run, err);
	if (!result)
		result = follow(&run, err);
	watcher_close(&run.watcher);
	stack_store_free(run.stacks);
	session_free(run.session);
	return result;
}
