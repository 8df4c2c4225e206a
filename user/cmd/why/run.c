#include "cmd/why/run.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/timestamp.h"
#include "cmd/why/print_requests.h"
#include "history/usuals.h"
#include "lines/requests.h"
#include "lines/wait.h"
#include "probe/describe.h"
#include "probe/no_match.h"
#include "sched/watcher.h"
#include "sys/cpuidle.h"

struct why_run {
	const struct why_opts *opts;
	struct session *session;
	struct watcher watcher;
	struct stack_store *stacks; /* may be NULL */
	struct usuals usuals;
	uint64_t lost_waits;
	uint64_t lost_requests;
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
	{ "no-requests", 0, NULL, "do not time requests, and judge by threads alone", option_flag,
	  offsetof(struct why_opts, no_requests) },
	{ "from", 0, "wakeup|waking", "where a woken wait starts (default wakeup)", option_from,
	  offsetof(struct why_opts, from_waking) },
	{ "size", 0, "N", "threads that the kernel holds at once (default 16384)", option_size,
	  offsetof(struct why_opts, row_count) },
	{ 0 },
};

static int print_long_wait(const struct long_wait *wait, void *context)
{
	struct why_run *run = context;
	struct named_wait named = { wait, .realtime_ns = realtime_at(wait->event->end_ns) };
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
	json = long_wait_begin_json(out, &named, &run->watcher.names);
	json_end_line(&json);
	return 0;
}

static int print_request(const struct ended_request *request, void *context)
{
	struct why_run *run = context;
	uint64_t realtime_ns = realtime_at(request->exchange->end_ns);
	FILE *out = session_output(run->session);

	return run->opts->session.json
		       ? request_line_write(out, request, realtime_ns, NULL, &run->watcher.names)
		       : request_print(out, request, realtime_ns, &run->watcher.names);
}

static int keep_stack(const struct stack_record *record, void *context)
{
	return stack_store_add(((struct why_run *)context)->stacks, record);
}

static int tap_block(const struct block_fact *fact, void *context)
{
	const struct why_tap *tap = ((struct why_run *)context)->opts->tap;

	return tap->on_block(fact, tap->context);
}

static void print_heading(const struct why_run *run, const struct interval *interval)
{
	FILE *out = session_output(run->session);

	if (run->watcher.reports || run->opts->min_ns != NO_LONG_WAITS || run->opts->lists_requests)
		fputc('\n', out);
	if (run->opts->session.interval_ns) {
		time_of_day_print(out, interval->realtime_ns, false);
		fputc('\n', out);
	}
}

/* Only a name that needs no quotes is offered for pasting. Returns NULL if there is none. */
static const char *group_option(const struct selection *whom, char *text, size_t size)
{
	const char *const options[][2] = { { "--container", whom->container },
					   { "--pod", whom->pod },
					   { "--unit", whom->unit },
					   { "-c", whom->cgroup } };

	if (whom->by_descent)
		return "-- CMD";
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		const char *name = options[i][1];

		if (name && !fnmatch("+([[:alnum:]_@:./-])", name, FNM_EXTMATCH) &&
		    (size_t)snprintf(text, size, "%s %s", options[i][0], name) < size)
			return text;
	}
	if (whom->ancestors.count != 1)
		return NULL;
	snprintf(text, size, "--children -p %u", whom->ancestors.ids[0]);
	return text;
}

static int answer(struct interval **ended, bool is_last, void *context, struct error *err)
{
	struct why_run *run = context;
	const struct why_tap *tap = run->opts->tap;
	const struct interval *interval = *ended;
	struct selector *selector = session_selector(run->session);
	struct question question = {
		.about = { &run->watcher.names, run->opts->keys, .subject = run->subject,
			   .usual_of = usual_of_workload, .history = &run->usuals },
		.is_whole_machine = run->is_whole_machine,
		.json = run->opts->session.json,
		.stacks = run->stacks,
	};
	char missed[NO_MATCH_SIZE], option[200];

	(void)is_last;
	if (run->stacks)
		stack_store_update(run->stacks);
	if (!interval->threads.count && selector_no_match(selector, missed, sizeof(missed)))
		question.about.notes.no_match = missed;
	else if (selector_omissions(selector, missed, sizeof(missed)))
		question.about.notes.omissions = missed;
	question.about.can_poll = !run->is_whole_machine && idle_support() == IDLE_CAN_POLL;
	question.about.group_option =
		group_option(selector_selection(selector), option, sizeof(option));
	if (!question.json)
		print_heading(run, interval);
	run->lost_waits += interval->lost_waits;
	run->lost_requests += interval->lost_requests;
	if (answer_write(session_output(run->session), interval, &question) ||
	    (tap && tap->on_interval(interval, &question, tap->context)))
		return error_no_memory(err);
	return 0;
}

static int flush_waits(void *context, struct error *err)
{
	struct why_run *run = context;

	if (run->stacks)
		stack_store_update(run->stacks);
	return session_flush(run->session, err);
}

static int follow(struct why_run *run, struct error *err)
{
	const struct watcher_hooks hooks = { NULL, flush_waits, answer, run };
	int result = watcher_run(&run->watcher, &hooks, err);

	if (result)
		return result;
	if (run->stacks)
		stack_store_note_refusals(run->stacks);
	if (run->lost_waits && run->opts->min_ns != NO_LONG_WAITS)
		note("lost %" PRIu64 " long waits, which came faster than they were printed; raise "
		     "MIN, select fewer threads, or write to a file with -o",
		     run->lost_waits);
	if (run->lost_requests)
		note("left out %" PRIu64 " requests, which came faster than they were split; raise "
		     "MIN, or select fewer threads",
		     run->lost_requests);
	return watcher_finish(&run->watcher);
}

static int open_watcher(struct why_run *run, struct error *err)
{
	const struct why_opts *opts = run->opts;
	bool is_slow = opts->min_ns != NO_LONG_WAITS;
	const struct causes_opts causes = {
		.min_ns = opts->min_ns,
		.for_findings = true,
		.with_requests = !opts->no_requests,
		.min_request_ns = opts->min_request_ns,
		.on_request = opts->lists_requests ? print_request : NULL,
		.thread_keys = key_list_mask(&opts->keys),
		.with_wakers = is_slow,
		.with_waker_stacks = opts->with_stacks && is_slow,
		.on_long_wait = print_long_wait,
		.on_stack = opts->with_stacks && !is_slow ? keep_stack : NULL,
		.on_block = opts->tap ? tap_block : NULL,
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

static int start(struct why_run *run, struct error *err)
{
	const struct why_opts *opts = run->opts;
	struct selector *selector = session_selector(run->session);
	char what[64] = "requests and CPU waits";

	run->is_whole_machine = !selector_subject(selector, run->subject, sizeof(run->subject));
	if (run->is_whole_machine)
		snprintf(run->subject, sizeof(run->subject), "This machine's work");
	if (opts->lists_requests)
		snprintf(what, sizeof(what), "requests from %s up",
			 format_exact_duration(opts->min_request_ns).text);
	else if (opts->min_ns != NO_LONG_WAITS)
		snprintf(what, sizeof(what), "CPU waits from %s up",
			 format_exact_duration(opts->min_ns).text);
	else if (opts->no_requests)
		snprintf(what, sizeof(what), "CPU waits");
	if (opts->with_stacks && (stack_store_new(&run->stacks, err) ||
				  session_watch(run->session, stack_store_fd(run->stacks), err)))
		return -EIO;
	if (open_watcher(run, err) || session_start(run->session, what, err))
		return -EIO;
	if (opts->min_ns != NO_LONG_WAITS && !opts->session.json)
		long_wait_print_heading(session_output(run->session), opts->previous);
	if (opts->lists_requests && !opts->session.json)
		request_print_heading(session_output(run->session));
	return session_flush(run->session, err);
}

int why_run(const struct why_opts *opts, struct error *err)
{
	struct why_run run = { .opts = opts, .usuals = usuals_empty() };
	int result = opts->no_requests ? 0 : usuals_load(&run.usuals, opts->history, err);

	if (!result)
		result = session_new(&opts->session, &run.session, err);
	if (!result)
		result = start(&run, err);
	if (!result)
		result = follow(&run, err);
	watcher_close(&run.watcher);
	usuals_release(&run.usuals);
	stack_store_free(run.stacks);
	session_free(run.session);
	return result;
}
