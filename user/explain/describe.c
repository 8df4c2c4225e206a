#include "explain/describe.h"

#include <errno.h>

#include "base/text.h"
#include "explain/thresholds.h"

struct party describe_thread(const struct identity *who, bool own, const struct namer *names,
			     struct string_pool *strings)
{
	return (struct party){
		.comm = string_pool_add(strings, who->comm, COMM_SIZE),
		.cgroup = string_pool_add(strings, cgroup_of(names, who->cgroup), WHOLE_STRING),
		.workload = string_pool_add(strings, workload_of(names, who).name, WHOLE_STRING),
		.place = own ? "" : string_pool_add(strings, place_of(names, who), WHOLE_STRING),
		.pid = who->pid,
		.tid = who->tid,
		.processes = 1,
		.policy = who->policy,
		.is_own = own,
	};
}

const char *describe_peer(const struct peer *peer, const struct namer *names,
			  struct string_pool *strings)
{
	return string_pool_add(strings, peer_name(peer, names).text, WHOLE_STRING);
}

const char *describe_label(enum label_kind kind, uint64_t id, const struct namer *names,
			   struct string_pool *strings)
{
	return string_pool_add(strings, label_of(names, kind, id), WHOLE_STRING);
}

struct party describe_holder(const struct holder *holder, const struct namer *names,
			     struct string_pool *strings)
{
	struct identity who = holder_identity(&holder->key);
	struct party party = describe_thread(&who, holder->key.is_own, names, strings);

	party.ns = holder->ns;
	return party;
}

/* `merged` has no pid. It gets that of its longest process. */
static struct party describe_merged(struct holder merged, const struct blame *blame,
				    const struct namer *names, struct string_pool *strings)
{
	struct holder **holders = blame_sorted(blame);
	struct party party = describe_holder(&merged, names, strings);

	party.processes = 0;
	for (size_t i = 0; i < blame->holders.count; i++) {
		struct holder_key key = holders[i]->key;

		key.pid = 0;
		if (!memcmp(&key, &merged.key, sizeof(key)) && !party.processes++)
			party.pid = holders[i]->key.pid;
	}
	return party;
}

int describe_culprits(struct party *culprits, size_t *count, const struct blame *blame,
		      const struct namer *names, struct string_pool *strings)
{
	struct blame merged = blame_empty();
	int result = blame_merge_holders(&merged, blame, BY_NAME_AND_CGROUP);
	struct holder **holders = blame_sorted(&merged);

	*count = result ? 0 : MIN(*count, merged.holders.count);
	for (size_t i = 0; i < *count; i++)
		culprits[i] = describe_merged(*holders[i], blame, names, strings);
	blame_clear(&merged);
	return result;
}

static int describe_holders(struct finding *finding, const struct blame *blame,
			    const struct namer *names)
{
	struct holders *holders = &finding->holders;
	struct holder **sorted = blame_sorted(blame);

	holders->ns = blame->ns[CAUSE_CONTENTION];
	holders->process_count = MIN(blame->holders.count, HOLDERS_IN_A_FINDING);
	for (size_t i = 0; i < holders->process_count; i++)
		holders->processes[i] = describe_holder(sorted[i], names, &finding->strings);
	holders->name_count = CULPRITS_IN_A_SENTENCE;
	return describe_culprits(holders->names, &holders->name_count, blame, names,
				 &finding->strings);
}

static int describe_waits(struct finding *finding, const struct cost *cost,
			  const struct ledger *ledger, const struct namer *names)
{
	struct blame blame = blame_empty();
	int result = ledger_blame(ledger, cost, &blame);

	finding->cause = blame_cause(&blame);
	if (!result)
		result = describe_holders(finding, &blame, names);
	blame_clear(&blame);
	return result;
}

/* One quota serves all who are under it, so who is `own` depends on whom it throttled. */
static int describe_users(struct finding *finding, const struct blame *users,
			  const struct identity *throttled, const struct namer *names)
{
	struct blame blame = blame_empty();
	int result = 0;

	for (size_t i = 0; !result && i < users->holders.count; i++) {
		const struct holder *user = users->holders.items[i];
		struct identity who = holder_identity(&user->key);

		result = blame_add_holder(
			&blame, holder_key_of(&who, is_own(names, throttled, &who)), user->ns);
	}
	if (!result)
		result = describe_holders(finding, &blame, names);
	blame_clear(&blame);
	return result;
}

static int describe_quota(struct finding *finding, const struct cost *cost,
			  const struct interval *interval, const struct namer *names)
{
	const struct cpu_limit *limit = &cost->limit;
	const struct demand *demand = interval_demand(interval, limit);
	struct quota_advice advice = { 0 };

	if (!limit->cgroup)
		return 0;
	if (demand && demand_advise(demand, &advice))
		return -ENOMEM;
	finding->quota = (struct quota){
		.cgroup = string_pool_add(&finding->strings, cgroup_of(names, limit->cgroup),
					  WHOLE_STRING),
		.quota_ns = limit->quota_ns,
		.period_ns = limit->period_ns,
		.burst_ns = limit->burst_ns,
		.suggested_ns = advice.outlook == QUOTA_SUGGESTED ? advice.quota_ns : 0,
		.pace_ns = advice.outlook == QUOTA_NO_TOP ? advice.quota_ns : 0,
		.periods = advice.periods,
		.throttled_periods = advice.throttled_periods,
	};
	if (limit->other_cgroup &&
	    limit->other_quota_ns < MAX(advice.quota_ns, QUOTA_MARGIN * limit->quota_ns))
		finding->quota.other_cgroup = string_pool_add(
			&finding->strings, cgroup_of(names, limit->other_cgroup), WHOLE_STRING);
	return demand ? describe_users(finding, &demand->users, &cost->threads.most, names) : 0;
}

static void describe_sources(struct finding *finding, const struct sources *sources,
			     const struct namer *names)
{
	for (size_t i = 0; i < MAX_SOURCES && sources->items[i].ns; i++) {
		finding->sources[finding->source_count++] = string_pool_add(
			&finding->strings, names->interrupt(sources->items[i].source).text,
			WHOLE_STRING);
		finding->main_sources += sources->items[i].ns > MINOR_SHARE * sources->items[0].ns;
	}
}

/* A link was measured in its own block, which may reach beyond that of the link before it. */
void describe_chain(struct finding *finding, const struct chain *chain,
		    const struct identity *waiter, const struct namer *names)
{
	uint64_t ns = finding->chain_ns = chain->ns;

	finding->chain_length = chain->length;
	for (uint32_t i = 0; i < chain->length; i++) {
		const struct link *link = &chain->links[i];
		struct named_link *named = &finding->chain[i];

		named->who = describe_thread(&link->who, is_own(names, waiter, &link->who), names,
					     &finding->strings);
		named->who.ns = ns = MIN(link->ns, ns);
		named->activity = link->activity;
		named->cause = link->cause;
		named->is_shared = link->is_shared;
		if (link->activity == LINK_BACKEND)
			named->peer = describe_peer(&link->peer, names, &finding->strings);
		if (link->activity == ACTIVITY_WAITING && link->cause == CAUSE_CONTENTION)
			named->behind = describe_holder(&(struct holder){ link->behind, 0 }, names,
							&finding->strings);
	}
}

void describe_open_block(struct finding *finding, const struct thread_times *times,
			 const struct namer *names)
{
	const struct open_block *block = &times->open_block;
	const struct chain chain = { .length = 1,
				     .links = { { block->holder, .activity = block->holder_activity,
						  .cause = CAUSE_UNKNOWN } } };

	if (open_block_state(block) == LINK_KERNEL_LOCK)
		finding->lock =
			describe_label(LABEL_LOCK, block->lock_name, names, &finding->strings);
	if (block->holder.kernel_tid)
		describe_chain(finding, &chain, &times->who, names);
}

static void describe_blocks(struct finding *finding, const struct chain_total *total,
			    const struct namer *names)
{
	finding->count = total->count;
	if (total->activity == LINK_KERNEL_LOCK)
		finding->lock =
			describe_label(LABEL_LOCK, total->lock_name, names, &finding->strings);
	describe_chain(finding, &total->chain, &total->blocked, names);
}

static bool is_idle_class(const struct summary *summary)
{
	uint64_t ns = 0;

	foreach (part, &summary->parts)
		if ((*part)->is_in_idle_group || (*part)->who.policy == POLICY_IDLE)
			ns += (*part)->ns[ACTIVITY_WAITING];
	return is_most_of(ns, summary->ns[ACTIVITY_WAITING]);
}

static void describe_stalls(struct finding *finding, const struct stalls *stalls,
			    const struct interval *interval)
{
	finding->count = stalls->incident_count;
	finding->longest_ns = span_length(stalls->longest);
	finding->realtime_ns =
		interval->realtime_ns + stalls->longest.end_ns - interval_span(interval).end_ns;
}

int describe_cost(struct finding *finding, const struct cost *cost, const struct ledger *ledger,
		  const struct interval *interval, const struct namer *names)
{
	unsigned int fields = kinds[cost->kind].fields;
	int result = 0;

	finding->kind = cost->kind;
	finding->ns = cost->measures[MEASURE_ALL];
	finding->wanted_ns = summary_wanted_ns(ledger->summary);
	finding->caveats = interval->caveats;
	finding->slow_ns = cost->measures[MEASURE_SLOW];
	finding->is_short_of_memory = cost->measures[MEASURE_REREAD];
	finding->state = cost->state;
	finding->is_summed = finding->ns > span_length(ledger->summary->span);
	finding->is_idle_class = fields & HAS_HOLDERS && is_idle_class(ledger->summary);
	if (fields & HAS_THREADS && cost->threads.count) {
		finding->threads = cost->threads.count;
		finding->thread =
			describe_thread(&cost->threads.most, true, names, &finding->strings);
		finding->longest_ns = cost->threads.most_ns;
	}
	if (fields & HAS_TIME)
		describe_stalls(finding, ledger->summary->stalls, interval);
	if (fields & HAS_SOURCES)
		describe_sources(finding, &cost->sources, names);
	if (fields & HAS_CHAIN && cost->total)
		describe_blocks(finding, cost->total, names);
	if (cost->open)
		describe_open_block(finding, cost->open, names);
	if (fields & HAS_HOLDERS)
		result = describe_waits(finding, cost, ledger, names);
	if (fields & HAS_QUOTA)
		result = describe_quota(finding, cost, interval, names);
	return finding->strings.has_failed ? -ENOMEM : result;
}
