#include "lines/why.h"

#include "base/clock.h"
#include "symbols/frames.h"
#include "lines/open_waits.h"
#include "lines/interval.h"
#include "explain/culprits.h"
#include "explain/sentences.h"
#include "sched/stacks.h"

enum {
	WHY_VERSION = 1,
	HOLDERS_IN_A_FINDING = 16,
};

/* A finding, and whose it is. */
struct listed {
	const struct report *report;
	const struct finding *finding;
};

static void cpus_json(struct json *json, const char *key, const uint64_t cpus[AFFINITY_WORDS])
{
	json_begin_array(json, key);
	for (unsigned int cpu = 0; cpu < 64 * AFFINITY_WORDS; cpu++)
		if (cpus[cpu / 64] >> cpu % 64 & 1)
			json_uint(json, NULL, cpu);
	json_end_array(json);
}

static void quota_json(struct json *json, const struct report *report)
{
	struct workloads *workloads = report->reports->opts.workloads;
	const struct cpu_limit *limit = &report->summary.limit;
	const struct blame nobody = blame_empty();

	if (limit->cgroup) {
		json_string(json, "cgroup",
			    cgroup_name(workloads_cgroups(workloads), limit->cgroup));
		json_uint(json, "quota_ns", limit->quota_ns);
		json_uint(json, "period_ns", limit->period_ns);
	} else {
		json_null(json, "cgroup");
		json_null(json, "quota_ns");
		json_null(json, "period_ns");
	}
	holders_json(json, "used_by", report->demand ? &report->demand->users : &nobody,
		     HOLDERS_IN_A_FINDING, workloads);
	if (report->advice.outlook == QUOTA_SUGGESTED)
		json_uint(json, "suggested_quota_ns", report->advice.quota_ns);
	else
		json_null(json, "suggested_quota_ns");
}

static void chain_json(struct json *json, const struct finding *finding,
		       struct workloads *workloads)
{
	const struct blockage *blockage = finding->blockage;

	json_uint(json, "threads", blockage ? blockage->threads : finding->unended->threads);
	json_uint(json, "longest_ns", blockage ? blockage->longest_ns : finding->unended->most_ns);
	json_begin_array(json, "chain");
	for (uint32_t i = 0; blockage && i < blockage->length; i++) {
		json_begin_object(json, NULL);
		thread_json(json, &blockage->links[i].who, workloads);
		json_string(json, "state", link_state_name(&blockage->links[i]));
		json_uint(json, "ns", blockage->links[i].ns);
		json_end_object(json);
	}
	json_end_array(json);
}

static uint64_t longest_wait_ns(const struct summary *summary, enum finding_kind kind)
{
	if (kind == FINDING_STARVED)
		return summary->starved.most_ns;
	return summary->stalls->longest.end_ns - summary->stalls->longest.start_ns;
}

static void details_json(struct json *json, const struct report *report,
			 const struct finding *finding)
{
	struct workloads *workloads = report->reports->opts.workloads;
	struct sources sources = { 0 };

	switch (finding->kind) {
	case FINDING_STALL:
		json_time(json, "time", stall_realtime_ns(report));
		/* fall through */
	case FINDING_STARVED:
		json_uint(json, "longest_ns", longest_wait_ns(&report->summary, finding->kind));
		json_string(json, "cause", cause_names[blame_cause(&finding->behind)]);
		/* fall through */
	case FINDING_NEIGHBOURS:
	case FINDING_OWN_THREADS:
		holders_json(json, "behind", &finding->behind, HOLDERS_IN_A_FINDING, workloads);
		break;
	case FINDING_PINNED:
		cpus_json(json, "cpus", report->summary.blame.pinning.cpus);
		cpus_json(json, "idle_cpus", report->summary.blame.pinning.idle_cpus);
		break;
	case FINDING_THROTTLED:
		quota_json(json, report);
		break;
	case FINDING_INTERRUPTS:
		sources = report_sources(report);
		/* fall through */
	case FINDING_STEAL:
		sources_json(json, &sources);
		break;
	case FINDING_BLOCKED:
		chain_json(json, finding, workloads);
		break;
	default:
		break;
	}
}

static int finding_json(struct json *json, struct listed item, bool with_workload)
{
	char *text = finding_text(item.report, item.finding);
	struct stack_store *stacks = item.report->reports->opts.stacks;
	struct named_stack stack;

	if (!text)
		return -ENOMEM;
	json_begin_object(json, NULL);
	json_string(json, "kind", finding_names[item.finding->kind]);
	json_uint(json, "ns", item.finding->ns);
	json_string(json, "text", text);
	free(text);
	if (with_workload)
		json_string(json, "workload", item.report->subject);
	details_json(json, item.report, item.finding);
	if (finding_stack(stacks, item.finding, &item.report->summary, false, &stack))
		frames_json(json, "stack", &stack);
	if (finding_stack(stacks, item.finding, &item.report->summary, true, &stack))
		frames_json(json, "culprit_stack", &stack);
	json_end_object(json);
	return 0;
}

static int costliest_first(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;

	return a->finding->ns != b->finding->ns ? COMPARE(b->finding->ns, a->finding->ns)
						: COMPARE(a->finding->kind, b->finding->kind);
}

static int findings_json(struct json *json, struct report *const *reports, size_t count,
			 bool with_workload)
{
	VECTOR(struct listed) list = { 0 };
	int result = 0;

	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; !result && j < reports[i]->findings.count; j++)
			if (!vector_push(&list,
					 ((struct listed){ reports[i],
							   &reports[i]->findings.items[j] })))
				result = -ENOMEM;
	vector_sort(&list, costliest_first);
	json_begin_array(json, "findings");
	for (size_t i = 0; !result && i < list.count; i++)
		result = finding_json(json, list.items[i], with_workload);
	json_end_array(json);
	free(list.items);
	return result;
}

static int cgroups_json(struct json *json, const struct blame *blame, struct workloads *workloads)
{
	struct blame merged = blame_empty();
	int result = blame_merge_holders(&merged, blame, BY_CGROUP);
	struct holder **holders = blame_sorted(&merged);

	json_begin_array(json, "cgroups");
	for (size_t i = 0; i < merged.holders.count; i++) {
		json_begin_object(json, NULL);
		json_string(json, "cgroup",
			    cgroup_name(workloads_cgroups(workloads), holders[i]->key.cgroup));
		json_uint(json, "ns", holders[i]->ns);
		json_end_object(json);
	}
	json_end_array(json);
	blame_clear(&merged);
	return result;
}

static void times_json(struct json *json, const struct summary *summary)
{
	json_uint(json, "threads", summary->threads);
	json_begin_object(json, "time_ns");
	json_uint(json, "running", summary->ns[ACTIVITY_RUNNING]);
	json_uint(json, "waiting", summary->ns[ACTIVITY_WAITING]);
	json_uint(json, "blocked", summary_blocked_ns(summary));
	json_end_object(json);
	json_begin_object(json, "blocked_ns");
	for (int activity = FIRST_BLOCKED; activity < ACTIVITIES; activity++)
		json_uint(json, activity_names[activity], summary->ns[activity]);
	json_end_object(json);
	json_begin_array(json, "open_waits");
	foreach (wait, &summary->open_waits)
		open_wait_json(json, &wait->who, wait->ns);
	json_end_array(json);
}

static void losses_json(struct json *json, const struct interval *interval)
{
	json_uint(json, "dropped", table_totals(interval->table)->dropped);
	json_uint(json, "discarded", table_totals(interval->table)->discarded);
	json_uint(json, "lost", interval->lost_waits);
	json_uint(json, "lost_records", interval->lost_records);
	json_begin_array(json, "caveats");
	if (interval->caveats & CAVEAT_SCHED_EXT)
		json_string(json, NULL, "sched_ext");
	if (interval->caveats & CAVEAT_CORE_SCHEDULING)
		json_string(json, NULL, "core-scheduling");
	json_end_array(json);
}

/* Of the whole machine: that of the worst workload which the scheduler held up. */
static const char *verdict_of(const struct report *report, const struct reports *workloads)
{
	static const struct findings none;

	for (size_t i = 0; workloads && i < workloads->count; i++)
		if (findings_of_scheduler(&workloads->items[i]->findings))
			return findings_verdict(&workloads->items[i]->findings, &report->summary);
	return findings_verdict(workloads ? &none : &report->findings, &report->summary);
}

int report_begin_json(FILE *out, const struct report *report, const struct reports *workloads,
		      struct json *json)
{
	const struct reports_opts *opts = &report->reports->opts;
	const struct table_totals *totals = table_totals(report->reports->interval->table);
	const struct summary *summary = &report->summary;

	*json = json_begin_line(out, "why", WHY_VERSION);
	json_uint(json, "start_ns", totals->start_ns);
	json_uint(json, "end_ns", totals->end_ns);
	json_time(json, "time", realtime_at(totals->end_ns));
	json_string(json, "subject", report->subject);
	if (summary->threads)
		keys_json(json, &report->entry.key, &opts->keys);
	json_string(json, "verdict", verdict_of(report, workloads));
	json_double(json, "wait_percent", summary_wait_percent(summary));
	figures_json(json, &summary->waits);
	times_json(json, summary);
	losses_json(json, report->reports->interval);
	if (opts->omissions)
		json_string(json, "left_out", opts->omissions);
	causes_json(json, &summary->blame);
	holders_json(json, "behind", &summary->blame, SIZE_MAX, opts->workloads);
	if (cgroups_json(json, &summary->blame, opts->workloads))
		return -ENOMEM;
	return workloads ? findings_json(json, workloads->items, workloads->count, true)
			 : findings_json(json, (struct report *const *)&report, 1, false);
}
