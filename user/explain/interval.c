#include "explain/interval.h"

#include <errno.h>

#include "explain/thresholds.h"

/* No thread has such a key or tid. */
#define FOLDED_KEY (UINT64_C(1) << 63)
#define FOLDED_TID (UINT32_C(1) << 31)

/* Past so many sums, new ones lose their names and pid, and past twice as many their cgroup too. */
enum {
	MOST_SUMS = 512,
	MOST_SERVICES = 2048, /* likewise, but they first lose only their ids */
};

struct throttle *throttles_add(struct throttles *into, const struct throttle *from)
{
	foreach (known, into) {
		if (limit_equals(&known->limit, &from->limit)) {
			known->ns += from->ns;
			known->stalls += from->stalls;
			return known;
		}
	}
	return vector_push(into, *from) ? &into->items[into->count - 1] : NULL;
}

uint64_t lifetime_ns(const uint64_t ns[COUNTERS])
{
	uint64_t total_ns = 0;

	for (int activity = 0; activity < ACTIVITIES; activity++)
		total_ns += ns[activity];
	return total_ns;
}

unsigned int open_block_state(const struct open_block *block)
{
	if (block->object == OBJECT_KERNEL_LOCK && block->activity == ACTIVITY_LOCK)
		return LINK_KERNEL_LOCK;
	return block->object == OBJECT_OUTPUT && block->activity == ACTIVITY_POLL && block->argument
		       ? LINK_PIPE
		       : block->activity;
}

struct interval *interval_new(void)
{
	struct interval *interval = calloc(1, sizeof(*interval));

	if (!interval)
		return NULL;
	interval->threads = HASH_MAP_OF(struct thread_times, key);
	interval->demands = HASH_MAP_OF(struct demand, limit.cgroup);
	interval->services = HASH_MAP_OF(struct service, who);
	return interval;
}

static void release_thread(struct thread_times *times)
{
	blame_clear(&times->blame);
	blame_clear(&times->open_blame);
	stalls_free(times->stalls);
	free(times->throttles.items);
	free(times->chains.items);
}

void interval_free(struct interval *interval)
{
	if (!interval)
		return;
	for (size_t i = 0; i < interval->threads.count; i++)
		release_thread(interval->threads.items[i]);
	hash_map_release(&interval->threads);
	for (size_t i = 0; i < interval->demands.count; i++)
		demand_release(interval->demands.items[i]);
	hash_map_release(&interval->demands);
	for (size_t i = 0; i < interval->services.count; i++)
		service_release(interval->services.items[i]);
	hash_map_release(&interval->services);
	free(interval->disks.items);
	table_free(interval->table);
	free(interval);
}

struct time_span interval_span(const struct interval *interval)
{
	const struct table_totals *totals = table_totals(interval->table);

	return (struct time_span){ totals->start_ns, totals->end_ns };
}

struct thread_times *interval_thread(struct interval *interval, uint64_t key)
{
	struct thread_times *times = hash_map_find_or_add(&interval->threads, &key);

	if (times && !times->blame.holders.item_size)
		times->blame = times->open_blame = blame_empty();
	return times;
}

/* As much of it as `keys` tell apart. */
static struct identity keyed_identity(const struct identity *who, unsigned int keys)
{
	struct identity common = { .cgroup = who->cgroup,
				   .pid = keys & KEY_BIT(KEY_PID) ? who->pid : 0,
				   .tid = keys & KEY_BIT(KEY_TID) ? who->tid : 0,
				   .is_selected = true };
	const char *comm = keys & KEY_BIT(KEY_COMM) ? who->comm : who->process;

	memcpy(common.comm, comm, strnlen(comm, COMM_SIZE));
	memcpy(common.process, who->process, strnlen(who->process, COMM_SIZE));
	return common;
}

struct service *interval_service(struct interval *interval, const struct identity *who,
				 unsigned int keys)
{
	struct hash_map *services = &interval->services;
	struct identity key = keyed_identity(who, keys);

	if (services->count >= MOST_SERVICES && !hash_map_find(services, &key))
		key = keyed_identity(who, 0);
	if (services->count >= 2 * MOST_SERVICES && !hash_map_find(services, &key))
		key = keyed_identity(&(struct identity){ .process = TOO_MANY_NAMES }, 0);
	return hash_map_find_or_add(services, &key);
}

uint64_t interval_counted_ns(const struct interval *interval)
{
	uint64_t ns = span_length(interval_span(interval));

	return ns - MIN(ns, interval->unseen_ns) + interval->made_up_ns;
}

double interval_seen_share(const struct interval *interval)
{
	uint64_t ns = MAX(span_length(interval_span(interval)), 1);

	return 1 - (double)MIN(interval->unseen_ns, ns) / ns;
}

struct demand *interval_demand(const struct interval *interval, const struct cpu_limit *limit)
{
	struct demand *demand = hash_map_find(&interval->demands, &limit->cgroup);

	return demand && limit_equals(&demand->limit, limit) ? demand : NULL;
}

struct demand *interval_follow(struct interval *interval, const struct cpu_limit *limit,
			       uint64_t from_ns)
{
	struct demand *demand = hash_map_find_or_add(&interval->demands, &limit->cgroup);

	if (!demand)
		return NULL;
	demand_release(demand);
	*demand = demand_empty(*limit, from_ns);
	return demand;
}

int interval_pass_demands(struct interval *ended, struct interval *next, uint64_t end_ns)
{
	foreach_in_map (struct demand, demand, &ended->demands) {
		struct demand *later;

		/* Arrivals with gaps in them would look like bursts. */
		if (ended->unseen_ns)
			demand->arrivals_from_ns = 0;
		if (!demand_was_throttled(demand))
			continue;
		later = interval_follow(next, &demand->limit, end_ns);
		if (!later)
			return -ENOMEM;
		later->arrivals_from_ns = end_ns;
	}
	return 0;
}

/* All but what is open. `from_ns` is the start of the interval of `into`. */
static int add_thread(struct thread_times *into, const struct thread_times *from, uint64_t from_ns)
{
	for (int counter = 0; counter < COUNTERS; counter++)
		into->ns[counter] += from->ns[counter];
	for (int cause = 0; cause < CAUSES; cause++)
		into->slow_ns[cause] += from->slow_ns[cause];
	into->slow_own_ns += from->slow_own_ns;
	into->cpus = MAX(into->cpus, from->cpus);
	into->is_in_idle_group |= from->is_in_idle_group;
	into->disk_call = from->disk_call ? from->disk_call : into->disk_call;
	into->interrupted_ns += from->interrupted_ns;
	into->stolen_ns += from->stolen_ns;
	into->reclaim_ns += from->reclaim_ns;
	sources_add_all(&into->interrupters, &from->interrupters, 1);
	foreach (throttle, &from->throttles)
		if (!throttles_add(&into->throttles, throttle))
			return -ENOMEM;
	foreach (total, &from->chains) {
		struct chain_total part = chain_total_since(total, from_ns);

		if (chain_totals_add(&into->chains, &part, into->folded))
			return -ENOMEM;
	}
	if (blame_add(&into->blame, &from->blame))
		return -ENOMEM;
	return stalls_add(&into->stalls, from->stalls, from_ns);
}

static int append_thread(struct interval *into, const struct thread_times *next)
{
	struct thread_times *times = interval_thread(into, next->key);

	if (!times)
		return -ENOMEM;
	times->who = next->who;
	into->sums += next->folded && !times->folded;
	times->folded += next->folded;
	times->has_ended = next->has_ended;
	times->open_ns = next->open_ns;
	times->open_block = next->open_block;
	if (blame_add(&times->open_blame, &next->open_blame))
		return -ENOMEM;
	return add_thread(times, next, interval_span(into).start_ns);
}

static int append_demand(struct interval *into, const struct demand *next)
{
	struct demand *demand = interval_demand(into, &next->limit);

	if (!demand)
		demand = interval_follow(into, &next->limit, next->from_ns);
	return demand ? demand_append(demand, next) : -ENOMEM;
}

static int append_table(struct interval *into, const struct interval *next)
{
	if (!into->table) {
		into->table = table_new();
		if (!into->table)
			return -ENOMEM;
		table_totals(into->table)->start_ns = interval_span(next).start_ns;
	}
	table_totals(into->table)->end_ns = interval_span(next).end_ns;
	return table_merge(into->table, next->table, NULL, NULL);
}

/* The same streams and workers are counted in each interval. */
static int append_service(struct interval *into, const struct service *next)
{
	struct service *service = interval_service(into, &next->who, ~0U);
	uint64_t streams, workers;

	if (!service)
		return -ENOMEM;
	streams = MAX(service->streams, next->streams);
	workers = MAX(service->workers, next->workers);
	if (service_merge(service, next))
		return -ENOMEM;
	service->streams = streams;
	service->workers = workers;
	return 0;
}

static int append_disk(struct interval *into, const struct disk_traffic *next)
{
	foreach (known, &into->disks) {
		if (known->who.cgroup == next->who.cgroup && !strcmp(known->disk, next->disk) &&
		    !strncmp(known->who.process, next->who.process, COMM_SIZE)) {
			known->bytes += next->bytes;
			known->count += next->count;
			return 0;
		}
	}
	return into->disks.count >= MOST_SUMS || vector_push(&into->disks, *next) ? 0 : -ENOMEM;
}

/* What is open is that of the last scan. */
static int append_requests(struct interval *into, const struct interval *next)
{
	bool has_scan = !(next->blind_spots & BLIND_TO_OPEN_REQUESTS);

	for (size_t i = 0; has_scan && i < into->services.count; i++) {
		struct service *service = into->services.items[i];

		service->open = (struct open_requests){ 0 };
		foreach (calls, &service->calls)
			calls->open = 0;
	}
	if (has_scan)
		into->blind_spots &= ~BLIND_TO_OPEN_REQUESTS;
	into->unseen_ns += next->unseen_ns;
	into->made_up_ns += next->made_up_ns;
	into->softirqs_unseen_ns += next->softirqs_unseen_ns;
	into->lost_requests += next->lost_requests;
	for (size_t i = 0; i < next->services.count; i++)
		if (append_service(into, next->services.items[i]))
			return -ENOMEM;
	foreach (disk, &next->disks)
		if (append_disk(into, disk))
			return -ENOMEM;
	return 0;
}

int interval_append(struct interval *into, const struct interval *next)
{
	int result = append_table(into, next);

	foreach_in_map (struct thread_times, times, &into->threads) {
		times->open_ns = 0;
		times->open_block = (struct open_block){ 0 };
		blame_clear(&times->open_blame);
	}
	for (size_t i = 0; !result && i < next->threads.count; i++)
		result = append_thread(into, next->threads.items[i]);
	for (size_t i = 0; !result && i < next->demands.count; i++)
		result = append_demand(into, next->demands.items[i]);
	if (!result)
		result = append_requests(into, next);
	into->realtime_ns = next->realtime_ns;
	into->lost_waits += next->lost_waits;
	into->lost_records += next->lost_records;
	into->caveats |= next->caveats;
	into->blind_spots |= next->blind_spots;
	return result;
}

/* Leads from the rows of a thread that was folded to its sum. */
struct fold {
	uint32_t tid;
	const struct thread_times *sum;
};

/* Gives `common` the tid of its sum, and returns that if it is there. */
static struct thread_times *find_sum(const struct interval *interval, struct identity *common)
{
	struct thread_times *sum;

	/* From a hash, so that the same sum has the same key in the next interval. */
	common->tid = hash_bytes((const char *)common, sizeof(*common));
	do {
		common->tid = FOLDED_TID | (common->tid + 1);
		sum = hash_map_find(&interval->threads, &(uint64_t){ FOLDED_KEY | common->tid });
	} while (sum && memcmp(&sum->who, common, sizeof(*common)));
	return sum;
}

static struct thread_times *sum_for(struct interval *interval, const struct identity *who,
				    unsigned int keys)
{
	const struct identity nameless = { .process = TOO_MANY_NAMES, .cgroup = who->cgroup };
	const struct identity choices[] = {
		keyed_identity(who, keys),
		keyed_identity(&nameless, 0),
		keyed_identity(&(struct identity){ .process = TOO_MANY_NAMES }, 0),
	};

	for (size_t i = 0;; i++) {
		struct identity common = choices[i];
		struct thread_times *sum = find_sum(interval, &common);

		if (sum)
			return sum;
		if (i + 1 < ARRAY_SIZE(choices) && interval->sums >= (i + 1) * MOST_SUMS)
			continue;
		interval->sums++;
		sum = interval_thread(interval, FOLDED_KEY | common.tid);
		if (sum)
			sum->who = common;
		return sum;
	}
}

/* No thread that lives this briefly can clear a gate for one thread, now or later. */
static bool is_foldable(void *item, void *so_far)
{
	static const struct bar lowest = BAR_ONE_THREAD;
	const struct thread_times *times = item;

	return times->has_ended &&
	       lifetime_ns(times->ns) <
		       lowest.of_interval * span_length(*(struct time_span *)so_far);
}

static bool release_if_foldable(void *times, void *so_far)
{
	if (!is_foldable(times, so_far))
		return false;
	release_thread(times);
	return true;
}

static int fold_threads(struct interval *interval, struct time_span so_far, unsigned int keys,
			struct hash_map *folds)
{
	for (size_t i = 0; i < interval->threads.count; i++) {
		const struct thread_times *times = interval->threads.items[i];
		struct thread_times *sum;
		struct fold *fold;

		if (!is_foldable(interval->threads.items[i], &so_far))
			continue;
		sum = sum_for(interval, &times->who, keys);
		fold = hash_map_find_or_add(folds, &times->who.tid);
		if (!sum || !fold)
			return -ENOMEM;
		fold->sum = sum;
		sum->folded++;
		if (add_thread(sum, times, so_far.start_ns))
			return -ENOMEM;
	}
	hash_map_remove_if(&interval->threads, release_if_foldable, &so_far);
	return 0;
}

static void fold_row(struct key *key, void *folds)
{
	const struct fold *fold = hash_map_find(folds, &key->tid);

	if (!fold)
		return;
	key->tid = fold->sum->who.tid;
	key->pid = fold->sum->who.pid;
	if (strcmp(fold->sum->who.process, TOO_MANY_NAMES))
		return;
	if (*key->comm)
		memcpy(key->comm, fold->sum->who.comm, COMM_SIZE);
	if (*key->process)
		memcpy(key->process, fold->sum->who.process, COMM_SIZE);
}

int interval_fold(struct interval *interval, struct table **table, unsigned int keys)
{
	const struct table_totals *totals = table_totals(*table);
	struct time_span so_far = { totals->start_ns, totals->end_ns };
	struct hash_map folds = HASH_MAP_OF(struct fold, tid);
	struct table *folded = table_new();
	int result = folded ? fold_threads(interval, so_far, keys, &folds) : -ENOMEM;

	if (!result)
		result = table_merge(folded, *table, fold_row, &folds);
	hash_map_release(&folds);
	if (result) {
		table_free(folded);
		return result;
	}
	*table_totals(folded) = *totals;
	table_free(*table);
	*table = folded;
	return 0;
}
