#include "explain/interval.h"

#include <errno.h>

struct interval *interval_new(void)
{
	struct interval *interval = calloc(1, sizeof(*interval));

	if (interval)
		interval->threads = HASH_MAP_OF(struct thread_times, key);
	return interval;
}

void interval_free(struct interval *interval)
{
	if (!interval)
		return;
	for (size_t i = 0; i < interval->threads.count; i++) {
		struct thread_times *times = interval->threads.items[i];

		blame_clear(&times->blame);
		blame_clear(&times->open_blame);
		stalls_free(times->stalls);
		free(times->blockages.items);
	}
	hash_map_release(&interval->threads);
	foreach (demand, &interval->demands)
		demand_release(demand);
	free(interval->demands.items);
	table_free(interval->table);
	free(interval);
}

struct thread_times *interval_thread(struct interval *interval, uint64_t key)
{
	struct thread_times *times = hash_map_find_or_add(&interval->threads, &key);

	if (times && !times->blame.holders.item_size)
		times->blame = times->open_blame = blame_empty();
	return times;
}

struct demand *interval_demand(const struct interval *interval, const struct cpu_limit *limit)
{
	foreach (demand, &interval->demands)
		if (limit_equals(&demand->limit, limit))
			return demand;
	return NULL;
}

static uint64_t length_of(struct time_span span)
{
	return span.end_ns - span.start_ns;
}

static struct stalls *stalls_made(struct stalls **stalls)
{
	if (!*stalls && (*stalls = calloc(1, sizeof(**stalls))))
		(*stalls)->blame = blame_empty();
	return *stalls;
}

/* Threads that stall at the same time have met one incident. */
static void add_incident(struct stalls *stalls, struct time_span span)
{
	if (length_of(span) > length_of(stalls->longest))
		stalls->longest = span;
	for (uint32_t i = 0; i < stalls->incident_count; i++) {
		struct time_span *known = &stalls->incidents[i];

		if (span.start_ns < known->end_ns && known->start_ns < span.end_ns)
			return;
	}
	if (stalls->incident_count < INCIDENTS_KEPT)
		stalls->incidents[stalls->incident_count++] = span;
}

int stalls_add_wait(struct stalls **into, struct time_span wait, const struct blame *blame)
{
	struct stalls *stalls = stalls_made(into);
	enum cause cause = blame_cause(blame);

	if (!stalls)
		return -ENOMEM;
	stalls->counts[cause]++;
	if (cause == CAUSE_THROTTLED || cause == CAUSE_BUDGET)
		return 0;
	add_incident(stalls, wait);
	return blame_add(&stalls->blame, blame);
}

int stalls_add(struct stalls **into, const struct stalls *from)
{
	struct stalls *stalls = from ? stalls_made(into) : NULL;

	if (!stalls)
		return from ? -ENOMEM : 0;
	for (int cause = 0; cause < CAUSES; cause++)
		stalls->counts[cause] += from->counts[cause];
	if (from->incident_count)
		add_incident(stalls, from->longest);
	for (uint32_t i = 0; i < from->incident_count; i++)
		add_incident(stalls, from->incidents[i]);
	return blame_add(&stalls->blame, &from->blame);
}

void stalls_free(struct stalls *stalls)
{
	if (stalls)
		blame_clear(&stalls->blame);
	free(stalls);
}

uint64_t stalls_count(const struct stalls *stalls)
{
	uint64_t count = 0;

	for (int cause = 0; stalls && cause < CAUSES; cause++)
		count += stalls->counts[cause];
	return count;
}

const struct named_link *blockage_root(const struct blockage *blockage)
{
	return &blockage->links[blockage->length - 1];
}

static bool end_alike(const struct blockage *left, const struct blockage *right)
{
	const struct named_link *a = blockage_root(left), *b = blockage_root(right);

	return a->activity == b->activity && a->cause == b->cause &&
	       a->who.cgroup == b->who.cgroup && !strncmp(a->who.comm, b->who.comm, COMM_SIZE);
}

static void merge_blockage(struct blockage *into, const struct blockage *from, bool is_new_thread)
{
	struct blockage sum = *into;

	if (from->length < into->length ||
	    (from->length == into->length && from->longest_ns > into->longest_ns))
		sum = *from;
	sum.count = into->count + from->count;
	sum.ns = into->ns + from->ns;
	sum.longest_ns = MAX(into->longest_ns, from->longest_ns);
	sum.threads = into->threads + (is_new_thread ? from->threads : 0);
	*into = sum;
}

int blockages_add(struct blockages *into, const struct blockage *from, bool is_new_thread)
{
	struct blockage *least = NULL;

	foreach (known, into) {
		if (end_alike(known, from)) {
			merge_blockage(known, from, is_new_thread);
			return 0;
		}
		if (!least || known->ns < least->ns)
			least = known;
	}
	if (!least || into->count < BLOCKAGES_KEPT)
		return vector_push(into, *from) ? 0 : -ENOMEM;
	if (from->ns > least->ns)
		*least = *from;
	return 0;
}

static int append_thread(struct thread_times *into, const struct thread_times *next)
{
	into->who = next->who;
	for (int counter = 0; counter < COUNTERS; counter++)
		into->ns[counter] += next->ns[counter];
	for (int cause = 0; cause < CAUSES; cause++)
		into->slow_ns[cause] += next->slow_ns[cause];
	into->slow_own_ns += next->slow_own_ns;
	if (next->limit.cgroup)
		into->limit = next->limit;
	into->interrupted_ns += next->interrupted_ns;
	into->stolen_ns += next->stolen_ns;
	into->reclaim_ns += next->reclaim_ns;
	sources_add_all(&into->interrupters, &next->interrupters, 1);
	into->open_ns = next->open_ns;
	into->open_block_ns = next->open_block_ns;
	into->open_block_activity = next->open_block_activity;
	foreach (blockage, &next->blockages)
		if (blockages_add(&into->blockages, blockage, false))
			return -ENOMEM;
	return blame_add(&into->blame, &next->blame) || stalls_add(&into->stalls, next->stalls) ||
			       blame_add(&into->open_blame, &next->open_blame)
		       ? -ENOMEM
		       : 0;
}

static int append_demand(struct interval *into, const struct demand *next)
{
	if (!interval_demand(into, &next->limit) &&
	    !vector_push(&into->demands, demand_empty(next->limit, next->from_ns)))
		return -ENOMEM;
	return demand_append(interval_demand(into, &next->limit), next);
}

static int append_table(struct interval *into, const struct interval *next)
{
	if (!into->table) {
		into->table = table_new();
		if (!into->table)
			return -ENOMEM;
		table_totals(into->table)->start_ns = table_totals(next->table)->start_ns;
	}
	table_totals(into->table)->end_ns = table_totals(next->table)->end_ns;
	return table_merge(into->table, next->table, ~0U);
}

int interval_append(struct interval *into, const struct interval *next)
{
	for (size_t i = 0; i < into->threads.count; i++) {
		struct thread_times *times = into->threads.items[i];

		times->open_ns = times->open_block_ns = 0;
		blame_clear(&times->open_blame);
	}
	for (size_t i = 0; i < next->threads.count; i++) {
		const struct thread_times *from = next->threads.items[i];
		struct thread_times *times = interval_thread(into, from->key);

		if (!times || append_thread(times, from))
			return -ENOMEM;
	}
	foreach (demand, &next->demands)
		if (append_demand(into, demand))
			return -ENOMEM;
	into->lost_waits += next->lost_waits;
	into->lost_records += next->lost_records;
	into->caveats |= next->caveats;
	return append_table(into, next);
}
