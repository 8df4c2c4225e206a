#include "explain/findings.h"

#include <errno.h>
#include <stdio.h>

#include "base/text.h"
#include "explain/describe.h"
#include "explain/describe_disk.h"
#include "explain/describe_requests.h"
#include "explain/gates.h"
#include "explain/request_costs.h"

/* Inserts a finding of no time at `index`. NULL without memory. */
static struct finding *insert(struct findings *findings, size_t index, enum finding_kind kind)
{
	struct finding *finding;

	if (!vector_reserve(findings, 1))
		return NULL;
	finding = &findings->items[index];
	memmove(finding + 1, finding, (findings->count++ - index) * sizeof(*finding));
	*finding = (struct finding){ .kind = kind };
	return finding;
}

static int add_chosen(struct findings *findings, const struct ledger *ledger,
		      const struct interval *interval, const struct namer *names)
{
	bool *chosen = calloc(ledger->costs.count, sizeof(*chosen));
	int result = chosen ? choose_costs(ledger, chosen) : -ENOMEM;

	for (size_t i = 0; !result && i < ledger->costs.count; i++) {
		const struct cost *cost = &ledger->costs.items[i];
		struct finding *finding;

		if (!chosen[i])
			continue;
		finding = insert(findings, findings->count, cost->kind);
		result = finding ? describe_cost(finding, cost, ledger, interval, names) : -ENOMEM;
		if (result)
			break;
		if (kinds[cost->kind].fields & HAS_DISK)
			describe_disk(finding, ledger->summary, interval, names);
		describe_requests(finding, cost, ledger->summary, names);
		result = finding->strings.has_failed ? -ENOMEM : 0;
	}
	free(chosen);
	return result;
}

/* If the last thread of a chain is the program's own, the finding on what it suffered from. */
static struct finding *cause_of(struct findings *findings, const struct finding *blocked)
{
	const struct named_link *root;
	enum finding_kind kind;

	if (!blocked->chain_length || blocked->state == ACTIVITY_STOPPED)
		return NULL;
	root = &blocked->chain[blocked->chain_length - 1];
	if (root->activity == ACTIVITY_WAITING)
		kind = kind_of_cause(root->cause, root->behind.is_own);
	else if (root->activity == ACTIVITY_DISK || root->activity == ACTIVITY_MEMORY)
		kind = root->activity == ACTIVITY_DISK ? FINDING_DISK : FINDING_MEMORY;
	else
		return NULL;
	return root->who.is_own ? (struct finding *)findings_find(findings, kind) : NULL;
}

uint64_t finding_weight(const struct finding *finding)
{
	return finding->request_ns ? (UINT64_C(1) << 62) + finding->request_ns
				   : finding->ns + finding->induced_ns;
}

static int weightiest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	int order = COMPARE(finding_weight(b), finding_weight(a));

	return order ? order : COMPARE(a->kind, b->kind);
}

static void put_in_order(struct findings *findings)
{
	vector_sort(findings, weightiest_first);
	foreach (finding, findings) {
		struct finding *cause = cause_of(findings, finding);

		if (cause && !finding->is_from_requests)
			cause->induced_ns += finding->ns;
	}
	vector_sort(findings, weightiest_first);
}

/* It follows the finding that has most contention, and says how to end that. */
static int remark_on_pinning(struct findings *findings, const struct blame *blame)
{
	const struct pinning *pinning = &blame->pinning;
	uint64_t contention_ns = blame->ns[CAUSE_CONTENTION], most_ns = 0;
	struct finding *remark;
	size_t after = 0;

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		if (kinds[finding->kind].fields & HAS_HOLDERS && finding->holders.ns > most_ns) {
			most_ns = finding->holders.ns;
			after = i;
		}
	}
	if (!most_ns || pinning->ns < PINNED_SHARE * contention_ns)
		return 0;
	remark = insert(findings, after + 1, FINDING_PINNED);
	if (!remark)
		return -ENOMEM;
	remark->ns = MIN(most_ns, (uint64_t)((double)most_ns * pinning->ns / contention_ns));
	memcpy(remark->cpus, pinning->cpus, sizeof(remark->cpus));
	memcpy(remark->idle_cpus, pinning->idle_cpus, sizeof(remark->idle_cpus));
	return 0;
}

static int remark_on_selection(struct findings *findings, const struct summary *summary,
			       struct selection_notes notes)
{
	bool hardly_ran =
		summary_wanted_ns(summary) < HARDLY_RAN_SHARE * span_length(summary->span);
	struct finding *remark;
	char *reason;
	int length;

	if (findings->count || (summary->threads && !(notes.omissions && hardly_ran)))
		return 0;
	if (summary->threads)
		length = asprintf(&reason, "What matched hardly ran, and %s.", notes.omissions);
	else if (notes.no_match)
		length = asprintf(&reason, "N%s%s", notes.no_match + 1,
				  notes.no_match[strlen(notes.no_match) - 1] == '?' ? "" : ".");
	else
		length = asprintf(&reason, "No thread matched in this time.");
	if (length < 0)
		return -ENOMEM;
	remark = insert(findings, 0, FINDING_NO_MATCH);
	if (remark)
		remark->reason = string_pool_add(&remark->strings, reason, WHOLE_STRING);
	free(reason);
	return !remark || remark->strings.has_failed ? -ENOMEM : 0;
}

int findings_of(const struct summary *summary, const struct interval *interval,
		const struct namer *names, struct selection_notes notes, struct findings *findings)
{
	struct ledger ledger;
	int result = ledger_build(&ledger, summary);

	*findings = (struct findings){ 0 };
	if (!result)
		result = ledger_add_requests(&ledger);
	if (!result)
		result = add_chosen(findings, &ledger, interval, names);
	ledger_release(&ledger);
	if (result)
		return result;
	put_in_order(findings);
	result = remark_on_pinning(findings, &summary->blame);
	return result ? result : remark_on_selection(findings, summary, notes);
}

void findings_release(struct findings *findings)
{
	foreach (finding, findings)
		string_pool_release(&finding->strings);
	free(findings->items);
	*findings = (struct findings){ 0 };
}

const struct finding *findings_find(const struct findings *findings, enum finding_kind kind)
{
	foreach (finding, findings)
		if (finding->kind == kind)
			return finding;
	return NULL;
}

const char *findings_verdict(const struct finding *first, const struct summary *summary)
{
	if (!first)
		return summary->waits.count ? "fine" : "no-waits";
	return kinds[first->kind].verdict ? kinds[first->kind].verdict : kinds[first->kind].name;
}
