/* wakelat ping: what one wakeup between two CPUs costs, parked, polling or spinning. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/options.h"
#include "cli/signals.h"
#include "client/pages.h"
#include "governor/claim.h"
#include "governor/idle_guard.h"
#include "sys/cpuidle.h"
#include "sys/directory.h"
#include "sched/collector.h"
#include "cmd/ping/print.h"

#define PROGRESS_EVERY_NS (NS_PER_S / 2)

enum {
	MAX_SAMPLES = 10000000
};

extern const struct command ping_command;

struct opts {
	struct ping_opts ping;
	uint64_t samples;
	bool histogram;
	bool json;
	bool explain;
};

struct ping_run {
	struct directory run_dir; /* these three are for the mode poll */
	struct idle_guard *guard;
	struct idle_request polling;
	struct ping *ping;
	struct selector *selector;
	struct collector *collector; /* with --explain */
	struct wakeup *wakeups;
	size_t count;
	struct ping_sample latest;
};

static volatile sig_atomic_t interrupted;

static const struct option_spec ping_options[] = {
	{ "idle", 0, "TIME", "the pause before each wake (default 10ms)", option_seconds,
	  offsetof(struct opts, ping.idle_ns) },
	{ "hist", 0, NULL, "add a histogram", option_flag, offsetof(struct opts, histogram) },
	{ "json", 0, NULL, "print one JSON object", option_flag, offsetof(struct opts, json) },
	{ "explain", 0, NULL, "split the median into its parts (needs root)", option_flag,
	  offsetof(struct opts, explain) },
	{ 0 },
};

static int parse(int argc, char **argv, struct opts *opts, struct error *err)
{
	const struct option_group groups[] = { { ping_options, opts }, { 0 } };
	uint64_t producer, consumer;
	struct arguments args;
	int mode;

	if (options_parse(&ping_command, groups, argc, argv, &args, err))
		return -EINVAL;
	if (args.count != 4 || args.command)
		return error_input(err, "ping takes two CPUs, a mode and a number of samples, as "
					"in: wakelat ping 0 1 park 500");
	if (parse_number(args.words[0], 0, SELECT_MAX_CPUS - 1, &producer, err) ||
	    parse_number(args.words[1], 0, SELECT_MAX_CPUS - 1, &consumer, err) ||
	    parse_count(args.words[3], 1, MAX_SAMPLES, &opts->samples, err))
		return -EINVAL;
	mode = option_choice(args.words[2], ping_mode_names, err);
	if (mode < 0)
		return mode;
	opts->ping = (struct ping_opts){ producer, consumer, mode, opts->ping.idle_ns };
	return 0;
}

static int take_wait(const struct long_wait *ended, void *context)
{
	const struct wait_event *wait = ended->event;
	struct ping_run *run = context;
	struct wakeup *wakeup = &run->wakeups[run->count];

	if (wait->kind != WAIT_WOKEN || wait->start_ns < run->latest.sent_ns ||
	    wait->end_ns > run->latest.received_ns)
		return 0;
	wakeup->was_seen = true;
	wakeup->waking_ns += wait->queued_ns - wait->start_ns;
	wakeup->queued_ns += wait->end_ns - wait->queued_ns;
	return 0;
}

static int start_collector(struct ping_run *run, struct error *err)
{
	const struct selection consumer = { .tids = { { ping_consumer_tid(run->ping) }, 1 } };
	const struct causes_opts causes = { .on_long_wait = take_wait, .context = run };
	const struct collector_opts opts = {
		.kinds = ALL_KINDS, .from_waking = true, .row_count = 1, .causes = &causes
	};
	int result = selector_new(&consumer, &run->selector, err);

	return result ? result : collector_new(&opts, run->selector, &run->collector, err);
}

/* Before any thread starts. */
static int start_guard(struct ping_run *run, const struct ping_opts *opts, struct error *err)
{
	enum idle_support support = idle_support();

	if (support == IDLE_CANNOT_POLL || support == IDLE_OUT_OF_REACH)
		return error_fail(err, -EOPNOTSUPP, "%s; use park or spin",
				  idle_support_text(support));
	if (support != IDLE_CAN_POLL)
		note("%s", idle_support_text(support));
	if (geteuid())
		return error_fail(err, -EPERM, "only root can make a CPU poll; run it with sudo");
	run->polling.awaits_answer = true;
	cpu_mask_add(&run->polling.cpus, opts->consumer_cpu);
	if (directory_prepare(&run->run_dir, default_run_dir(), RUN_DIR_VARIABLE, err))
		return -EPERM;
	return idle_guard_start(run->run_dir.path, &run->guard, err);
}

static int keep_polling(struct ping_run *run, const struct ping_opts *opts, struct error *err)
{
	uint64_t sampled_ns = monotonic_ns() + opts->idle_ns;
	int result;

	if (!run->guard || sampled_ns + IDLE_LEASE_NS / 2 < run->polling.until_ns)
		return 0;
	run->polling.until_ns = sampled_ns + IDLE_LEASE_NS;
	result = idle_guard_ask(run->guard, &run->polling, err);
	if (!result && !idle_guard_usage(run->guard).cpus)
		return error_fail(err, -EBUSY, "%s holds another's setting; choose another CPU",
				  cpu_limit_path(opts->consumer_cpu).text);
	return result;
}

static void on_signal(int number)
{
	interrupted = number;
}

static void catch_stop_signals(void)
{
	sigset_t stops = stop_signals();

	for (int number = 1; number <= SIGRTMAX; number++)
		if (sigismember(&stops, number) > 0)
			signal(number, on_signal);
}

static int take_samples(struct ping_run *run, const struct opts *opts, struct error *err)
{
	uint64_t samples = opts->samples;
	bool on_terminal = isatty(STDERR_FILENO);
	uint64_t progress_ns = monotonic_ns() + PROGRESS_EVERY_NS;

	catch_stop_signals();
	do {
		if (keep_polling(run, &opts->ping, err))
			return -EIO;
		run->latest = ping_once(run->ping);
		run->wakeups[run->count].total_ns = run->latest.received_ns - run->latest.sent_ns;
		if (run->collector && causes_drain(collector_causes(run->collector), err))
			return -ENOMEM;
		run->count++;
		if (run->latest.received_ns >= progress_ns) {
			fprintf(stderr, "%zu of %" PRIu64 " samples%c", run->count, samples,
				on_terminal ? '\r' : '\n');
			fflush(stderr);
			progress_ns = run->latest.received_ns +
				      (on_terminal ? 1 : 10) * PROGRESS_EVERY_NS;
		}
	} while (run->count < samples && !interrupted);
	fprintf(stderr, "%zu of %" PRIu64 " samples, %" PRIu64 " spurious wakes discarded\n",
		run->count, samples, ping_spurious(run->ping));
	return 0;
}

static int report(const struct ping_run *run, const struct opts *opts, struct error *err)
{
	struct ping_result result = { .opts = &opts->ping,
				      .spurious = ping_spurious(run->ping),
				      .explained = opts->explain };
	int code = wakeups_summarise(run->wakeups, run->count, &result.figures);

	if (!code && opts->json)
		ping_json(stdout, &result);
	else if (!code)
		ping_print(stdout, &result, opts->histogram);
	histogram_release(&result.figures.fine);
	return code ? error_no_memory(err) : 0;
}

static int run_ping(int argc, char **argv, struct error *err)
{
	struct opts opts = { .ping.idle_ns = 10 * NS_PER_MS };
	struct ping_run run = { 0 };
	int result = parse(argc, argv, &opts, err);

	if (result)
		return result;
	run.wakeups = calloc(opts.samples, sizeof(*run.wakeups));
	if (!run.wakeups)
		return error_no_memory(err);
	if (opts.ping.mode == PING_POLL)
		result = start_guard(&run, &opts.ping, err);
	if (!result)
		result = ping_new(&opts.ping, &run.ping, err);
	if (!result && opts.explain)
		result = start_collector(&run, err);
	if (!result)
		result = take_samples(&run, &opts, err);
	if (!result)
		result = report(&run, &opts, err);
	collector_free(run.collector);
	selector_free(run.selector);
	ping_free(run.ping);
	idle_guard_free(run.guard);
	free(run.wakeups);
	return result;
}

const struct command ping_command = {
	.name = "ping",
	.summary = "measure one wakeup between two CPUs: parked, polling or spinning",
	.usage = "[OPTIONS] PRODUCER_CPU CONSUMER_CPU park|poll|spin|auto SAMPLES",
	.description =
		"A producer thread pauses, takes the time and wakes a consumer, which waits on\n"
		"a condition variable (park), does so on a CPU that polls while idle (poll),\n"
		"spins on a word (spin), or does as the adaptive policy decides (auto). Prints\n"
		"the delays in nanoseconds. Only poll and --explain need root.\n",
	.examples = "  wakelat ping 0 1 park 500\n"
		    "  sudo wakelat ping 0 1 poll 500\n"
		    "  wakelat ping 0 1 spin 500 --hist\n"
		    "  wakelat ping 0 1 auto 50000 --idle 10us\n"
		    "  sudo wakelat ping 0 1 park 500 --explain\n",
	.run = run_ping,
};
