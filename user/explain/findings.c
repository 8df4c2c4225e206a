/*
 * A cost counts if it is both a real part of the interval and a real part of the time in which the
 * program had work to do. The first keeps a nearly idle program's microseconds out, and the second
 * a large program's ordinary friction.
 */
#include "explain/findings.h"

#include <errno.h>

#include "base/units.h"

#define LEAST_COST_NS (20 * NS_PER_MS)

enum {
	FEW_INCIDENTS = 4,
	SLOW_IDLE_EXIT_NS = 200000,
	SLOW_INTERRUPTS_NS = 50000,
};

const char *const finding_names[FINDING_KINDS] = {
	"no-match",    "starved", "stall",	"throttled", "budget",	  "neighbours",
	"own-threads", "pinned",  "interrupts", "steal",     "idle-exit", "unknown",
	"disk",	       "memory",  "blocked",	"cpu-bound",
};

/* Waiting time, and the part of it in slow waits. */
struct cost {
	uint64_t ns;
	uint64_t slow_ns;
};

struct judge {
	const struct summary *summary;
	struct findings *findings;
	uint64_t wanted_ns; /* running and waiting */
	/* What no finding has taken yet. Contention is split into these two. */
	struct cost causes[CAUSES];
	struct cost own;
	struct cost neighbours;
};

static struct finding *add(struct judge *judge, enum finding_kind kind, uint64_t ns)
{
	struct finding *finding = &judge->findings->items[judge->findings->count++];

	*finding = (struct finding){ .kind = kind, .ns = ns, .behind = blame_empty() };
	return finding;
}

static bool lasts(const struct judge *judge, uint64_t ns, double percent_of_span)
{
	uint64_t span_ns = judge->summary->span_ns;

	return ns && ns >= MIN(LEAST_COST_NS, span_ns / 4) && ns >= span_ns * percent_of_span / 100;
}

static bool counts(const struct judge *judge, uint64_t ns, double percent_of_span,
		   double percent_of_wanted)
{
	return lasts(judge, ns, percent_of_span) &&
	       ns >= judge->wanted_ns * percent_of_wanted / 100;
}

/* Slow waits are a client's tail, and a great many short ones its throughput. */
static bool is_felt(const struct judge *judge, struct cost cost)
{
	return counts(judge, cost.slow_ns, 3, 20) || counts(judge, cost.slow_ns, 7, 7) ||
	       counts(judge, cost.ns, 20, 20);
}

/* Threads of one program always meet now and then. It matters when they lack CPUs. */
static bool is_crowded(const struct judge *judge, struct cost cost)
{
	return counts(judge, cost.slow_ns, 20, 20) || counts(judge, cost.ns, 50, 30);
}

static bool cause_is_felt(const struct judge *judge, enum cause cause)
{
	return is_felt(judge, judge->causes[cause]) ||
	       judge->summary->single_thread_causes & 1U << cause;
}

static void deduct(struct cost *cost, uint64_t ns)
{
	cost->ns -= MIN(cost->ns, ns);
	cost->slow_ns -= MIN(cost->slow_ns, ns);
}

/* Gives long waits to the finding, so that they make no second one. */
static int claim(struct judge *judge, struct finding *finding, const struct blame *blame)
{
	uint64_t own_ns = blame_own_ns(blame);

	for (int cause = 0; cause < CAUSES; cause++)
		deduct(&judge->causes[cause], blame->ns[cause]);
	deduct(&judge->own, own_ns);
	deduct(&judge->neighbours, blame->ns[CAUSE_CONTENTION] - own_ns);
	finding->ns += blame_total_ns(blame);
	return blame_add(&finding->behind, blame);
}

static bool same_culprit(const struct blame *a, const struct blame *b)
{
	if (!a->holders.count || !b->holders.count)
		return blame_cause(a) == blame_cause(b);
	return blame_sorted(a)[0]->key.pid == blame_sorted(b)[0]->key.pid;
}

/* Stalls that come often, or that fill half of the time, are a state of affairs. */
static bool stalls_are_chronic(const struct summary *summary)
{
	const struct stalls *stalls = summary->stalls;
	uint64_t ns = 0;

	for (uint32_t i = 0; i < stalls->incident_count; i++)
		ns += stalls->incidents[i].end_ns - stalls->incidents[i].start_ns;
	return stalls->incident_count > FEW_INCIDENTS ||
	       (stalls->incident_count > 1 && !summary->starved.threads &&
		2 * ns >= summary->span_ns);
}

static int judge_long_waits(struct judge *judge)
{
	const struct summary *summary = judge->summary;
	const struct stalls *stalls = summary->stalls;
	struct finding *starved = NULL;

	if (summary->starved.threads) {
		starved = add(judge, FINDING_STARVED, 0);
		if (claim(judge, starved, &summary->starved_blame))
			return -ENOMEM;
	}
	if (!stalls || !stalls->incident_count || stalls_are_chronic(summary))
		return 0;
	/* A starved thread gets a moment now and then, which ends one wait and begins the next. */
	if (starved && same_culprit(&stalls->blame, &summary->starved_blame))
		return claim(judge, starved, &stalls->blame);
	return claim(judge, add(judge, FINDING_STALL, 0), &stalls->blame);
}

static int add_contention(struct judge *judge, bool is_own, uint64_t ns)
{
	struct finding *finding = add(judge, is_own ? FINDING_OWN_THREADS : FINDING_NEIGHBOURS, ns);
	const struct blame *blame = &judge->summary->blame;

	for (size_t i = 0; i < blame->holders.count; i++) {
		const struct holder *holder = blame->holders.items[i];
		uint64_t left_ns = holder->ns;

		/* What a stall has taken is not said again. */
		for (const struct finding *other = judge->findings->items; other < finding;
		     other++) {
			const struct holder *same =
				hash_map_find(&other->behind.holders, &holder->key);

			left_ns -= same ? MIN(left_ns, same->ns) : 0;
		}
		if (holder->key.is_own == is_own &&
		    blame_add_holder(&finding->behind, holder->key, left_ns))
			return -ENOMEM;
	}
	return 0;
}

static int judge_contention(struct judge *judge)
{
	const struct summary *summary = judge->summary;
	bool neighbours = is_felt(judge, judge->neighbours) || summary->single_thread_neighbours;
	bool own = is_crowded(judge, judge->own) ||
		   summary->single_thread_causes & 1U << CAUSE_CONTENTION;

	if (!own && !neighbours && is_crowded(judge, judge->causes[CAUSE_CONTENTION])) {
		own = judge->own.ns > judge->neighbours.ns;
		neighbours = !own;
	}
	if (neighbours && add_contention(judge, false, judge->neighbours.ns))
		return -ENOMEM;
	return own ? add_contention(judge, true, judge->own.ns) : 0;
}

/* Only beside a finding of contention, of which it says how to end it. */
static void judge_pinning(struct judge *judge)
{
	const struct blame *blame = &judge->summary->blame;
	uint64_t most_ns = 0;

	for (size_t i = 0; i < judge->findings->count; i++)
		most_ns = MAX(most_ns, judge->findings->items[i].behind.ns[CAUSE_CONTENTION]);
	if (most_ns && 2 * blame->pinning.ns >= blame->ns[CAUSE_CONTENTION])
		add(judge, FINDING_PINNED,
		    (uint64_t)((double)most_ns * blame->pinning.ns / blame->ns[CAUSE_CONTENTION]));
}

/* Each of these waits is long, so their time alone decides. */
static bool limit_is_felt(const struct judge *judge, enum cause cause)
{
	const struct summary *summary = judge->summary;

	return lasts(judge, summary->blame.ns[cause], 1) ||
	       (summary->stalls && summary->stalls->counts[cause]);
}

static void judge_limits(struct judge *judge)
{
	const struct blame *blame = &judge->summary->blame;

	if (limit_is_felt(judge, CAUSE_THROTTLED))
		add(judge, FINDING_THROTTLED, blame->ns[CAUSE_THROTTLED]);
	/* All real-time threads share one limit. A thread that others keep out did not use it up.
	 */
	if (limit_is_felt(judge, CAUSE_BUDGET) &&
	    4 * blame->ns[CAUSE_BUDGET] >= blame->ns[CAUSE_CONTENTION])
		add(judge, FINDING_BUDGET, blame->ns[CAUSE_BUDGET]);
}

static bool is_slow_each_time(const struct judge *judge, enum cause cause, uint64_t each_ns)
{
	uint64_t ns = judge->causes[cause].ns;

	return ns >= each_ns * judge->summary->waits.count && counts(judge, ns, 3, 25);
}

/* Interrupts and a hypervisor also take the CPU from a thread that counts as running. */
static void judge_machine(struct judge *judge)
{
	const struct summary *summary = judge->summary;
	uint64_t interrupts_ns = judge->causes[CAUSE_INTERRUPTS].ns + summary->interrupted_ns;
	uint64_t steal_ns = judge->causes[CAUSE_STEAL].ns + summary->stolen_ns;

	if (cause_is_felt(judge, CAUSE_INTERRUPTS) || counts(judge, interrupts_ns, 15, 25) ||
	    is_slow_each_time(judge, CAUSE_INTERRUPTS, SLOW_INTERRUPTS_NS))
		add(judge, FINDING_INTERRUPTS, interrupts_ns);
	if (cause_is_felt(judge, CAUSE_STEAL) || counts(judge, steal_ns, 10, 15))
		add(judge, FINDING_STEAL, steal_ns);
	/* Waking an idle CPU always takes microseconds, however many of them add up. */
	if (counts(judge, judge->causes[CAUSE_IDLE].slow_ns, 3, 20) ||
	    is_slow_each_time(judge, CAUSE_IDLE, SLOW_IDLE_EXIT_NS))
		add(judge, FINDING_IDLE_EXIT, judge->causes[CAUSE_IDLE].ns);
}

/* Whatever its causes, felt waiting must never come out as an all-clear. */
static void judge_remainder(struct judge *judge)
{
	static const enum finding_kind kinds[CAUSES] = {
		[CAUSE_INTERRUPTS] = FINDING_INTERRUPTS,
		[CAUSE_STEAL] = FINDING_STEAL,
		[CAUSE_UNKNOWN] = FINDING_UNKNOWN,
	};
	struct cost unknown = judge->causes[CAUSE_UNKNOWN], all = judge->neighbours;
	enum cause most = CAUSE_UNKNOWN;

	for (int cause = 0; cause < CAUSES; cause++) {
		if (!kinds[cause])
			continue;
		all.ns += judge->causes[cause].ns;
		all.slow_ns += judge->causes[cause].slow_ns;
		most = judge->causes[cause].ns > judge->causes[most].ns ? (enum cause)cause : most;
	}
	if (judge->findings->count) {
		if (is_felt(judge, unknown) &&
		    3 * unknown.ns >= judge->summary->ns[ACTIVITY_WAITING])
			add(judge, FINDING_UNKNOWN, unknown.ns);
	} else if (cause_is_felt(judge, CAUSE_UNKNOWN) || is_crowded(judge, all)) {
		add(judge, kinds[most], judge->causes[most].ns);
	}
}

/* Chronic stalls get a finding too if they are few, or if the usual wait would hide them. */
static int judge_chronic_stalls(struct judge *judge)
{
	const struct summary *summary = judge->summary;
	const struct stalls *stalls = summary->stalls;
	struct finding *finding;

	if (!stalls || !stalls_are_chronic(summary))
		return 0;
	if (judge->findings->count && stalls->incident_count > FEW_INCIDENTS &&
	    stalls->longest.end_ns - stalls->longest.start_ns <
		    10 * row_percentile(&summary->waits, 990))
		return 0;
	finding = add(judge, FINDING_STALL, blame_total_ns(&stalls->blame));
	return blame_add(&finding->behind, &stalls->blame);
}

/* A database that commits waits for its disk a little all the time, and is well. */
static void judge_storage(struct judge *judge)
{
	const struct summary *summary = judge->summary;
	uint64_t disk_ns = summary->ns[ACTIVITY_DISK];
	uint64_t memory_ns = summary->ns[ACTIVITY_MEMORY] + summary->reclaim_ns;
	/* A program that has to reclaim also reads back what it lost, so the two count together. */
	bool thrashes = lasts(judge, memory_ns, 1) && counts(judge, memory_ns + disk_ns, 10, 10);

	if ((thrashes && disk_ns > memory_ns) || lasts(judge, summary->ns[PART_SLOW_DISK], 10) ||
	    summary->ns[PART_SLOW_DISK] >= 2 * STARVED_NS + summary->span_ns / 100 ||
	    counts(judge, summary->busy_disk_ns, 25, 15) || counts(judge, disk_ns, 100, 50))
		add(judge, FINDING_DISK, disk_ns);
	if (thrashes || counts(judge, memory_ns, 5, 5))
		add(judge, FINDING_MEMORY, memory_ns);
}

/* The finding that says what the last thread of the chain suffered from, if that is ours too. */
static struct finding *finding_of_root(struct judge *judge, const struct named_link *root)
{
	enum finding_kind kind = root->activity == ACTIVITY_DISK ? FINDING_DISK : FINDING_MEMORY;

	if (root->activity == ACTIVITY_WAITING && root->cause == CAUSE_THROTTLED)
		kind = FINDING_THROTTLED;
	else if (root->activity == ACTIVITY_WAITING)
		kind = root->behind.is_own ? FINDING_OWN_THREADS : FINDING_NEIGHBOURS;
	else if (root->activity != ACTIVITY_DISK && root->activity != ACTIVITY_MEMORY)
		return NULL;
	return root->who.is_selected ? (struct finding *)findings_find(judge->findings, kind)
				     : NULL;
}

/* A backend that is not held up takes its time over a request, which is well while that is short.
 */
static bool blockage_is_felt(const struct judge *judge, const struct blockage *blockage)
{
	bool is_usual = blockage->activity == ACTIVITY_POLL &&
			blockage->longest_ns < DEFAULT_STALL_NS &&
			!activity_is_imposed(blockage_root(blockage)->activity);

	return blockage->longest_ns >= STARVED_NS ||
	       lasts(judge, blockage->ns, is_usual ? 100 : 10);
}

static void judge_blocks(struct judge *judge)
{
	const struct summary *summary = judge->summary;

	for (size_t i = 0; i < MIN(summary->blockages.count, MAX_BLOCKED_FINDINGS); i++) {
		const struct blockage *blockage = &summary->blockages.items[i];
		struct finding *root = finding_of_root(judge, blockage_root(blockage));

		if (!blockage_is_felt(judge, blockage) ||
		    10 * blockage->ns < summary->blockages.items[0].ns)
			continue;
		add(judge, FINDING_BLOCKED, blockage->ns)->blockage = blockage;
		if (root && blockage->activity != ACTIVITY_STOPPED) {
			root->ns += blockage->ns;
			root->induced_ns += blockage->ns;
		}
	}
	if (summary->open_locks.threads)
		add(judge, FINDING_BLOCKED, summary->open_locks.ns)->unended = &summary->open_locks;
	if (summary->stopped.threads)
		add(judge, FINDING_BLOCKED, summary->stopped.ns)->unended = &summary->stopped;
}

static struct judge judge_for(const struct summary *summary, struct findings *findings)
{
	struct judge judge = { summary, findings,
			       .wanted_ns = summary->ns[ACTIVITY_RUNNING] +
					    summary->ns[ACTIVITY_WAITING] };
	struct cost contention;

	for (int cause = 0; cause < CAUSES; cause++)
		judge.causes[cause] =
			(struct cost){ summary->blame.ns[cause], summary->slow_ns[cause] };
	contention = judge.causes[CAUSE_CONTENTION];
	judge.own.ns = blame_own_ns(&summary->blame);
	judge.own.slow_ns = MIN(MIN(summary->slow_own_ns, judge.own.ns), contention.slow_ns);
	judge.neighbours.ns = contention.ns - judge.own.ns;
	judge.neighbours.slow_ns = MIN(contention.slow_ns - judge.own.slow_ns, judge.neighbours.ns);
	return judge;
}

static int costliest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->kind, b->kind);
}

int findings_of(const struct summary *summary, bool is_part, struct findings *findings)
{
	struct judge judge = judge_for(summary, findings);

	findings->count = 0;
	if (judge_long_waits(&judge) || judge_contention(&judge))
		return -ENOMEM;
	judge_limits(&judge);
	judge_machine(&judge);
	if (judge_chronic_stalls(&judge))
		return -ENOMEM;
	judge_remainder(&judge);
	judge_pinning(&judge);
	judge_storage(&judge);
	judge_blocks(&judge);
	/* If no other cost is large enough by itself, a thread that never rests is still the limit.
	 */
	if ((summary->is_surely_cpu_bound || !findings->count) &&
	    lasts(&judge, summary->cpu_bound.ns, 0))
		add(&judge, FINDING_CPU_BOUND, summary->cpu_bound.ns);
	/* A part that hardly ran says nothing about the program. */
	if (!summary->threads ||
	    (is_part && !findings->count && judge.wanted_ns < summary->span_ns / 100))
		add(&judge, FINDING_NO_MATCH, 0);
	qsort(findings->items, findings->count, sizeof(findings->items[0]), costliest_first);
	return 0;
}

void findings_release(struct findings *findings)
{
	while (findings->count)
		blame_clear(&findings->items[--findings->count].behind);
}

const struct finding *findings_find(const struct findings *findings, enum finding_kind kind)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].kind == kind)
			return &findings->items[i];
	return NULL;
}

const struct finding *findings_of_scheduler(const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].kind < FINDING_DISK &&
		    findings->items[i].kind != FINDING_PINNED)
			return &findings->items[i];
	return NULL;
}

const char *findings_verdict(const struct findings *findings, const struct summary *summary)
{
	const struct finding *first = findings_of_scheduler(findings);

	if (!first)
		return summary->waits.count ? "fine" : "no-waits";
	return first->kind == FINDING_IDLE_EXIT ? "idle" : finding_names[first->kind];
}
