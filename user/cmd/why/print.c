#include "cmd/why/print.h"

#include <inttypes.h>

#include "base/units.h"
#include "symbols/frames.h"
#include "cmd/why/print_requests.h"
#include "explain/describe.h"
#include "explain/poll_advice.h"
#include "explain/unseen.h"
#include "sched/stacks.h"

enum {
	CULPRITS_ON_A_SCREEN = 4,
	WORKLOADS_ON_A_SCREEN = 10,
	FRAMES_ON_A_SCREEN = 24,
	LEAST_CULPRIT_PERCENT = 5,
	DETAIL_COLUMN = 19,
	FINDING_COLUMN = 5,
};

static double percent(uint64_t ns, uint64_t whole_ns)
{
	return whole_ns ? 100.0 * ns / whole_ns : 0;
}

static void print_share(FILE *out, const char *label, uint64_t ns, uint64_t whole_ns)
{
	double share = percent(ns, whole_ns);

	if (ns && share < 0.5)
		fprintf(out, "  %-11s <1%%", label);
	else
		fprintf(out, "  %-11s%3.0f%%", label, share);
}

/* The figure that matters comes first. */
static void print_wait_figures(FILE *out, const struct report *report)
{
	const struct finding *starved = findings_find(&report->findings, FINDING_STARVED);
	const struct summary *summary = &report->summary;
	const struct row *waits = &summary->waits;
	uint64_t max_ns = waits->max_ns, p99_ns = row_percentile(waits, 990);

	if (summary->stalls)
		max_ns = MAX(max_ns, span_length(summary->stalls->longest));
	fputs("  for a CPU", out);
	if (starved)
		fprintf(out, "; %s and not over", format_duration(starved->longest_ns).text);
	if (waits->count && max_ns >= DEFAULT_STALL_NS)
		fprintf(out, "; max %s, p99 %s", format_duration(max_ns).text,
			format_duration(p99_ns).text);
	else if (waits->count)
		fprintf(out, "; p99 %s, max %s", format_duration(p99_ns).text,
			format_duration(max_ns).text);
	fputc('\n', out);
}

/* The parts of a hundredth or more, longest first. */
static void print_parts(FILE *out, const char *const *names, const uint64_t *ns, int count,
			uint64_t whole_ns)
{
	int at = DETAIL_COLUMN - 2;

	for (unsigned int done = 0;;) {
		int most = -1;

		for (int i = 0; i < count; i++)
			if (!(done >> i & 1) && (most < 0 || ns[i] > ns[most]))
				most = i;
		if (most < 0 || percent(ns[most], whole_ns) < 0.5 ||
		    at + (int)strlen(names[most]) + 8 > TEXT_COLUMNS)
			break;
		at += fprintf(out, "%s%s %.0f%%", done ? "   " : "  ", names[most],
			      percent(ns[most], whole_ns));
		done |= 1U << most;
	}
	fputc('\n', out);
}

static uint64_t held_up_ns(const uint64_t ns[COUNTERS])
{
	return ns[ACTIVITY_DISK] + ns[ACTIVITY_MEMORY] + ns[ACTIVITY_STOPPED];
}

/* Such threads would dilute the shares of those that work. */
static bool is_idle(const struct thread_times *times, const struct summary *summary)
{
	uint64_t least_ns = HARDLY_RAN_SHARE * span_length(summary->span);
	uint64_t idle_ns = IDLE_THREAD_SHARE * span_length(summary->span);

	return summary_wanted_ns(summary) >= MAX(least_ns, idle_ns * summary->parts.count) &&
	       !times->folded && !times->chains.count && times->open_block.object != OBJECT_MUTEX &&
	       times->ns[ACTIVITY_RUNNING] + times->ns[ACTIVITY_WAITING] + held_up_ns(times->ns) <
		       idle_ns;
}

static void print_times(FILE *out, const struct report *report)
{
	static const char *const blocks[ACTIVITIES - FIRST_BLOCKED] = {
		"socket or poll", "lock", "timer", "disk", "memory", "stopped", "other",
	};
	uint64_t ns[COUNTERS] = { 0 }, idle = 0, whole_ns;

	foreach (part, &report->summary.parts) {
		bool is_left_out = is_idle(*part, &report->summary);

		idle += is_left_out;
		for (int activity = 0; !is_left_out && activity < ACTIVITIES; activity++)
			ns[activity] += (*part)->ns[activity];
	}
	whole_ns = lifetime_ns(ns);
	print_share(out, "running", ns[ACTIVITY_RUNNING], whole_ns);
	if (idle)
		fprintf(out, "  of the time of %" PRIu64 " thread%s, as %" PRIu64 " stayed idle",
			report->summary.threads - idle,
			report->summary.threads - idle == 1 ? "" : "s", idle);
	fputc('\n', out);
	print_share(out, "waiting", ns[ACTIVITY_WAITING], whole_ns);
	print_wait_figures(out, report);
	print_share(out, "blocked", whole_ns - ns[ACTIVITY_RUNNING] - ns[ACTIVITY_WAITING],
		    whole_ns);
	print_parts(out, blocks, ns + FIRST_BLOCKED, ARRAY_SIZE(blocks), whole_ns);
}

static void print_culprit(FILE *out, const struct party *culprit)
{
	char who[64], fitted[FITTED_SIZE(TEXT_COLUMNS)];
	int room = TEXT_COLUMNS - DETAIL_COLUMN - COMM_SIZE - 1;

	room -= snprintf(who, sizeof(who),
			 culprit->processes > 1 ? "(%" PRIu64 " processes%s)"
						: "(pid %" PRIu64 "%s)",
			 culprit->processes > 1 ? culprit->processes : culprit->pid,
			 culprit->is_own ? ", its own" : "");
	fprintf(out, "  %s ",
		text_fit(fitted, sizeof(fitted), culprit->comm, COMM_SIZE, COMM_SIZE - 1));
	if (*culprit->place)
		fprintf(out, "%s  ",
			text_fit(fitted, sizeof(fitted), culprit->place, WHOLE_STRING,
				 MIN(text_columns(culprit->place, WHOLE_STRING), room - 2)));
	fprintf(out, "%s\n", who);
}

/* As shares of the time spent waiting. */
static int print_causes(FILE *out, const struct report *report)
{
	const struct blame *blame = &report->summary.blame;
	struct party culprits[CULPRITS_ON_A_SCREEN];
	size_t count = ARRAY_SIZE(culprits);
	struct string_pool strings = { 0 };
	int result =
		describe_culprits(culprits, &count, blame, report->reports->opts.names, &strings);
	uint64_t whole_ns = blame_total_ns(blame);

	fprintf(out, "Waiting\n  %-15s", "by cause");
	print_parts(out, cause_names, blame->ns, CAUSES, whole_ns);
	for (size_t i = 0; i < count && percent(culprits[i].ns, whole_ns) >= LEAST_CULPRIT_PERCENT;
	     i++) {
		print_share(out, i ? "" : "behind", culprits[i].ns, whole_ns);
		print_culprit(out, &culprits[i]);
	}
	return string_pool_release(&strings) ?: result;
}

static void print_stack(FILE *out, struct stack_store *stacks, const struct finding *finding,
			bool of_culprit)
{
	struct named_stack stack;

	if (!finding_stack(stacks, finding, of_culprit, &stack))
		return;
	fprintf(out, "%*s%s\n", FINDING_COLUMN, "",
		!of_culprit ? "Where it was blocked:"
		: finding->chain_length && finding->kind != FINDING_PAUSE
			? "Where the other thread woke it:"
			: "Where that thread was running, at one moment:");
	stack.is_cut |= stack.depth > FRAMES_ON_A_SCREEN;
	stack.depth = MIN(stack.depth, FRAMES_ON_A_SCREEN);
	frames_print(out, &stack, FINDING_COLUMN + 2);
}

static int print_findings(FILE *out, const struct report *report, struct stack_store *stacks)
{
	for (size_t i = 0; i < report->findings.count; i++) {
		const struct finding *finding = &report->findings.items[i];
		char *text = finding_text(finding, IN_LOCAL_TIME);

		if (!text)
			return -ENOMEM;
		text_print_wrapped(out, text, fprintf(out, "%3zu. ", i + 1), FINDING_COLUMN,
				   TEXT_COLUMNS);
		free(text);
		print_stack(out, stacks, finding, false);
		print_stack(out, stacks, finding, true);
	}
	return 0;
}

static void print_title(FILE *out, const struct report *report)
{
	const struct summary *summary = &report->summary;
	bool has_requests = summary->service.requests.count || summary->service.open.count;
	uint64_t count = has_requests ? summary->service.requests.count : summary->threads;
	char title[PATH_MAX + 96];
	int length = snprintf(title, sizeof(title), "%.*s: %" PRIu64 " %s%s %s %s", PATH_MAX,
			      report->subject, count, has_requests ? "request" : "thread",
			      count == 1 ? "" : "s", has_requests ? "in" : "over",
			      format_duration(span_length(summary->span)).text);

	if (summary->threads)
		snprintf(title + length, sizeof(title) - length, ", on %.2f CPUs",
			 summary_cpus_used(summary));
	text_print_wrapped(out, title, 0, 2, TEXT_COLUMNS);
}

static int print_requests(FILE *out, const struct report *report)
{
	if (latencies_print(out, &report->summary.service, report->reports->opts.names))
		return -ENOMEM;
	if (report->change.usual.over_ns)
		text_print_wrapped(out, change_text(&report->change).text,
				   fprintf(out, "  %-13s", "usual"), 15, TEXT_COLUMNS);
	return 0;
}

static int print_workloads(FILE *out, const struct reports *workloads, struct stack_store *stacks)
{
	size_t count = 0;

	while (count < workloads->count && workloads->items[count]->findings.count)
		count++;
	for (size_t i = 0; i < MIN(count, WORKLOADS_ON_A_SCREEN); i++) {
		fputc('\n', out);
		print_title(out, workloads->items[i]);
		if (print_requests(out, workloads->items[i]) ||
		    print_findings(out, workloads->items[i], stacks))
			return -ENOMEM;
	}
	if (count > WORKLOADS_ON_A_SCREEN)
		fprintf(out,
			"\n%zu more workloads have findings; --keys workload prints them all.\n",
			count - WORKLOADS_ON_A_SCREEN);
	return 0;
}

void reports_print_caveats(FILE *out, const struct reports *reports)
{
	const struct interval *interval = reports->interval;
	const struct table_totals *totals = table_totals(interval->table);
	const struct {
		const char *label;
		uint64_t count;
		const char *what;
	} losses[] = {
		{ "lost", interval->lost_waits, "long waits that came faster than they were read" },
		{ "lost", interval->lost_records,
		  "records of threads' births, ends and long blocks" },
		{ "dropped", totals->dropped, "waits that had no room for a row" },
		{ "discarded", totals->discarded, "waits whose start or end was not seen" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
		if (losses[i].count)
			fprintf(out, "  %-12s %" PRIu64 " %s\n", losses[i].label, losses[i].count,
				losses[i].what);
	if (interval->caveats & CAVEAT_SCHED_EXT)
		fputs("  not known    whom ordinary threads wait behind, as sched_ext schedules "
		      "them\n",
		      out);
	if (interval->caveats & CAVEAT_CORE_SCHEDULING)
		fputs("  not known    when core scheduling keeps a CPU idle for its sibling\n",
		      out);
}

static bool has_scheduler_finding(const struct report *report)
{
	foreach (finding, &report->findings)
		if (kinds[finding->kind].role == OF_SCHEDULER)
			return true;
	return false;
}

static bool has_chain_to_scheduler(const struct report *report)
{
	foreach (finding, &report->findings)
		if (finding->chain_length &&
		    finding->chain[finding->chain_length - 1].activity == ACTIVITY_WAITING)
			return true;
	return false;
}

/* Never of threads that were not measured. */
static void print_all_clear(FILE *out, const struct report *report)
{
	const struct interval *interval = report->reports->interval;
	bool is_whole = !table_totals(interval->table)->dropped && !interval->lost_records &&
			!report->reports->opts.notes.omissions;

	if (has_scheduler_finding(report) || has_chain_to_scheduler(report))
		return;
	if (!report->findings.count && report->summary.service.requests.count) {
		fputs(is_whole ? "Nothing held its requests up"
			       : "Nothing that was measured held its requests up",
		      out);
		fputs(" for long; their time is as above.\n", out);
		return;
	}
	fputs(is_whole ? "The scheduler is not the problem"
		       : "In what was measured, the scheduler is not the problem",
	      out);
	fputs(report->findings.count ? ".\n" : ", and no other hold-up was seen.\n", out);
}

static int print_poll_advice(FILE *out, const struct report *report)
{
	struct poll_advice_text advice;
	int result = poll_advice_of(report, &advice);

	if (!result && advice.share)
		fprintf(out,
			"Waking an idle CPU is %.0f%% of a typical request. To test whether "
			"polling pays:\n"
			"  %s\n",
			100 * advice.share, advice.command);
	return result;
}

static void print_unseen(FILE *out, const struct report *report)
{
	struct unseen_list unseen = unseen_of(&report->summary, report->reports->interval);

	for (size_t i = 0; i < unseen.count; i++)
		text_print_wrapped(out, unseen.items[i],
				   fprintf(out, "  %-13s", i ? "" : "not seen"), 17, TEXT_COLUMNS);
}

/* Where there are requests, threads' shares say little: most of a server's time is idle. */
static int print_heading(FILE *out, const struct report *report, bool is_whole_machine)
{
	const struct summary *summary = &report->summary;
	const struct namer *names = report->reports->opts.names;

	print_title(out, report);
	if (print_requests(out, report))
		return -ENOMEM;
	if (!is_whole_machine)
		calls_print(out, &summary->service, names);
	if (summary->threads && (has_scheduler_finding(report) ||
				 !(summary->service.requests.count || summary->service.open.count)))
		print_times(out, report);
	print_unseen(out, report);
	if (!report->reports->opts.keys.count)
		reports_print_caveats(out, report->reports);
	return 0;
}

int report_print(FILE *out, const struct report *report, const struct reports *workloads,
		 struct stack_store *stacks)
{
	const char *omissions = report->reports->opts.notes.omissions;
	bool is_no_match = findings_find(&report->findings, FINDING_NO_MATCH);

	if (print_heading(out, report, workloads))
		return -ENOMEM;
	if (omissions && !is_no_match && !report->reports->opts.keys.count)
		text_print_wrapped(out, omissions, fprintf(out, "  left out     "), 15,
				   TEXT_COLUMNS);
	if (workloads && workloads->items[0]->findings.count)
		return print_workloads(out, workloads, stacks);
	if (workloads) {
		fputs("No workload has a finding.\n", out);
		return 0;
	}
	if (has_scheduler_finding(report) && print_causes(out, report))
		return -ENOMEM;
	if (report->findings.count)
		fputs("Findings\n", out);
	if (print_findings(out, report, stacks))
		return -ENOMEM;
	if (!is_no_match)
		print_all_clear(out, report);
	return print_poll_advice(out, report);
}
