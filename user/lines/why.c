#include "lines/why.h"

#include "lines/blame.h"
#include "explain/poll_advice.h"
#include "lines/finding.h"
#include "lines/interval.h"
#include "lines/open_waits.h"
#include "lines/requests.h"
#include "lines/usual.h"
#include "symbols/frames.h"

enum {
	WHY_VERSION = 2
};

/* A finding, and whose it is. */
struct listed {
	const struct report *report;
	const struct finding *finding;
	uint64_t weight; /* a remark has that of the finding before it */
	size_t place;
};

typedef VECTOR(struct listed) listed_findings;

static int weightiest_first(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->place, b->place);
}

/* Among workloads, one that only runs a lot comes after those that were held up. */
static int list_findings(listed_findings *list, const struct report *report, bool is_one_of_many)
{
	uint64_t weight = 0;

	foreach (finding, &report->findings) {
		if (kinds[finding->kind].role == OF_OWN_WORK && is_one_of_many)
			weight = 0;
		else if (finding == report->findings.items && is_one_of_many)
			weight = report->harm;
		else if (kinds[finding->kind].role != REMARK)
			weight = finding_weight(finding);
		if (!vector_reserve(list, 1))
			return -ENOMEM;
		list->items[list->count] = (struct listed){ report, finding, weight, list->count };
		list->count++;
	}
	return 0;
}

static int findings_json(struct json *json, const listed_findings *list, bool with_workload,
			 struct stack_store *stacks)
{
	struct named_stack stack;
	int result = 0;

	json_begin_array(json, "findings");
	foreach (item, list) {
		json_begin_object(json, NULL);
		result = result ? result : finding_json(json, item->finding);
		if (with_workload)
			json_string(json, "workload", item->report->subject);
		if (finding_stack(stacks, item->finding, false, &stack))
			frames_json(json, "stack", &stack);
		if (finding_stack(stacks, item->finding, true, &stack))
			frames_json(json, "culprit_stack", &stack);
		json_end_object(json);
	}
	json_end_array(json);
	return result;
}

static int cgroups_json(struct json *json, const struct blame *blame, size_t most,
			const struct namer *names)
{
	struct blame merged = blame_empty();
	int result = blame_merge_holders(&merged, blame, BY_CGROUP);
	struct holder **holders = blame_sorted(&merged);

	json_begin_array(json, "cgroups");
	for (size_t i = 0; i < MIN(merged.holders.count, most ? most : SIZE_MAX); i++) {
		json_begin_object(json, NULL);
		json_string(json, "cgroup", cgroup_of(names, holders[i]->key.cgroup));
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
		json_uint(json, state_names[activity], summary->ns[activity]);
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
	caveats_json(json, interval->caveats);
}

static int members_json(struct json *json, const struct report *report, const struct finding *first)
{
	const struct reports_opts *opts = &report->reports->opts;
	const struct interval *interval = report->reports->interval;
	const struct summary *summary = &report->summary;

	json_uint(json, "start_ns", summary->span.start_ns);
	json_uint(json, "end_ns", summary->span.end_ns);
	json_time(json, "time", interval->realtime_ns);
	json_string(json, "subject", report->subject);
	if (summary->threads)
		keys_json(json, &report->entry.key, &opts->keys);
	json_string(json, "verdict", findings_verdict(first, summary));
	json_double(json, "wait_percent", summary_wait_percent(summary));
	figures_json(json, &summary->waits);
	times_json(json, summary);
	losses_json(json, interval);
	if (opts->notes.omissions)
		json_string(json, "left_out", opts->notes.omissions);
	if (requests_json(json, summary, interval, opts->names))
		return -ENOMEM;
	change_json(json, &report->change);
	causes_json(json, &summary->blame);
	holders_json(json, &summary->blame, opts->most_holders, opts->names);
	return cgroups_json(json, &summary->blame, opts->most_holders, opts->names);
}

int why_line_write(FILE *out, const struct report *report, const struct reports *workloads,
		   struct stack_store *stacks)
{
	listed_findings list = { 0 };
	int result = workloads ? 0 : list_findings(&list, report, false);
	struct poll_advice_text advice;
	struct json json;

	if (!result)
		result = poll_advice_of(report, &advice);
	for (size_t i = 0; workloads && !result && i < workloads->count; i++)
		result = list_findings(&list, workloads->items[i], true);
	vector_sort(&list, weightiest_first);
	if (!result) {
		json = json_begin_line(out, "why", WHY_VERSION);
		result = members_json(&json, report, list.count ? list.items[0].finding : NULL);
		if (!result)
			result = findings_json(&json, &list, workloads, stacks);
		if (advice.share)
			json_string(&json, "idle_poll_command", advice.command);
		json_end_line(&json);
	}
	free(list.items);
	return result;
}
