#include "cmd/serve/workload_totals.h"

#include <errno.h>
#include <stdio.h>

#define SEEN_LATELY_NS (2 * NS_PER_S)

enum {
	MOST_HELD_INTERVALS = 16 /* two of the sampler's longest rounds */
};

/* A workload, whose labels are its four names, each with its NUL; or a peer. */
struct name {
	struct shared_labels shared;
	bool is_service;
	uint64_t behind_ns; /* how long it held up the victim that is being added */
};

/* All threads of a process name in a cgroup belong to one workload. */
struct process {
	struct process_key {
		uint64_t cgroup;
		char name[COMM_SIZE];
	} key;
	struct name *name; /* NULL if its names are too long */
};

/*
 * One workload's threads in one interval. A workload that shares the sampler's lane with a storm
 * may have no sample for a round. Its waiting time is then held over for the next sample.
 */
struct tally {
	struct name *name;
	uint64_t run_ns, wait_ns;
	uint64_t stalls[CAUSES];
	struct blame sample;
	uint64_t held_ns;
	unsigned int held_intervals;
};

struct workload_totals {
	struct label_sets *sets;
	struct hash_map names;
	bool hides_processes;
	uint64_t scans;
	struct unseen_shares unseen;
	struct hash_map tallies;
	/* These last for one workload_totals_add(). */
	const struct namer *namer;
	struct hash_map processes;
	VECTOR(struct name *) culprits;
};

static void move_counts(void *into_counts, void *from_counts, uint64_t now_ns)
{
	struct workload_counts *into = into_counts, *from = from_counts;

	into->run_ns += from->run_ns;
	for (int cause = 0; cause < CAUSES; cause++) {
		into->wait_ns[cause] += from->wait_ns[cause];
		into->stalls[cause] += from->stalls[cause];
	}
	culprits_move(&into->culprits, &from->culprits, from->wait_ns[CAUSE_CONTENTION], 0, now_ns);
	request_counts_move(&into->requests, &from->requests, now_ns);
	*from = (struct workload_counts){ 0 };
}

static void release_counts(void *counts)
{
	culprits_release(&((struct workload_counts *)counts)->culprits);
	culprits_release(&((struct workload_counts *)counts)->requests.peers);
}

struct workload_totals *workload_totals_new(size_t limit, bool hides_processes)
{
	const struct counts_type counts = { sizeof(struct workload_counts), move_counts,
					    release_counts };
	struct workload_totals *totals = malloc(sizeof(*totals));

	if (!totals)
		return NULL;
	*totals = (struct workload_totals){ .sets = label_sets_new(limit, &counts),
					    .hides_processes = hides_processes,
					    .names = HASH_MAP_OF(struct name, shared.labels),
					    .processes = HASH_MAP_OF(struct process, key),
					    .tallies = HASH_MAP_OF(struct tally, name) };
	if (totals->sets)
		return totals;
	free(totals);
	return NULL;
}

void workload_totals_free(struct workload_totals *totals)
{
	if (!totals)
		return;
	label_sets_free(totals->sets);
	hash_map_release(&totals->tallies);
	hash_map_release(&totals->names);
	free(totals->culprits.items);
	free(totals);
}

struct label_sets *workload_totals_sets(struct workload_totals *totals)
{
	return totals->sets;
}

static bool pack_labels(char labels[LABELS_SIZE], struct workload workload)
{
	const char *names[] = { workload.name, workload.namespace, workload.pod,
				workload.container };
	size_t used = 0;

	memset(labels, 0, LABELS_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		size_t size = strlen(names[i]) + 1;

		if (used + size > LABELS_SIZE)
			return false;
		memcpy(labels + used, names[i], size);
		used += size;
	}
	return true;
}

struct workload workload_of_labels(const char *labels)
{
	struct workload workload = { .name = labels, .unit = "" };

	workload.namespace = strchr(workload.name, '\0') + 1;
	workload.pod = strchr(workload.namespace, '\0') + 1;
	workload.container = strchr(workload.pod, '\0') + 1;
	return workload;
}

/* NULL stands for `other`, where time also goes when memory is short. */
static struct name *name_of(struct workload_totals *totals, uint64_t cgroup, const char *comm)
{
	struct process_key key = { .cgroup = cgroup };
	char labels[LABELS_SIZE];
	struct workload workload;
	struct process *process;
	bool is_service;

	memcpy(key.name, comm, strnlen(comm, COMM_SIZE));
	process = hash_map_find_or_add(&totals->processes, &key);
	if (!process || process->name)
		return process ? process->name : NULL;
	workload = totals->namer->workload(totals->namer->context, cgroup, key.name);
	is_service = workload_is_service(&workload, key.name);
	if ((is_service || !totals->hides_processes) && pack_labels(labels, workload))
		process->name = hash_map_find_or_add(&totals->names, labels);
	if (process->name)
		process->name->is_service = is_service;
	return process->name;
}

static int tally_thread(struct workload_totals *totals, const struct thread_times *thread)
{
	struct name *name;
	struct tally *tally;

	if (!thread->ns[ACTIVITY_RUNNING] && !thread->ns[ACTIVITY_WAITING] && !thread->stalls)
		return 0;
	name = name_of(totals, thread->who.cgroup, thread->who.process);
	tally = hash_map_find_or_add(&totals->tallies, &name);
	if (!tally)
		return -ENOMEM;
	if (!tally->sample.holders.item_size)
		tally->sample = blame_empty();
	tally->run_ns += thread->ns[ACTIVITY_RUNNING];
	tally->wait_ns += thread->ns[ACTIVITY_WAITING];
	tally->stalls[CAUSE_UNKNOWN] += thread->ns[UNSENT_STALLS];
	for (int cause = 0; thread->stalls && cause < CAUSES; cause++)
		tally->stalls[cause] += thread->stalls->counts[cause];
	return blame_total_ns(&thread->blame) ? blame_add(&tally->sample, &thread->blame) : 0;
}

/* A workload's threads are summed first: each alone may be too small to earn a slot. */
static void note_culprits(struct workload_totals *totals, const struct hash_map *holders,
			  struct culprits *culprits)
{
	totals->culprits.count = 0;
	foreach_in_map (const struct holder, holder, holders) {
		struct name *name = name_of(totals, holder->key.cgroup, holder->key.process);

		if (name && holder->ns && (name->behind_ns || vector_push(&totals->culprits, name)))
			name->behind_ns += holder->ns;
	}
	foreach (name, &totals->culprits) {
		culprits_note(culprits, &(*name)->shared, (*name)->behind_ns, 0);
		(*name)->behind_ns = 0;
	}
}

static struct workload_counts *counts_of(struct workload_totals *totals, const struct name *name,
					 uint64_t wait_ns)
{
	return label_sets_count(totals->sets, name ? name->shared.labels : NULL,
				name && name->is_service, wait_ns);
}

static bool awaits_sample(const struct tally *tally)
{
	return tally->wait_ns && !blame_total_ns(&tally->sample) &&
	       tally->held_intervals < MOST_HELD_INTERVALS;
}

static int add_tally(struct workload_totals *totals, const struct tally *tally)
{
	struct workload_counts *counts = counts_of(totals, tally->name, tally->wait_ns);
	struct blame blame = blame_empty();
	int result = blame_add_scaled(&blame, &tally->sample,
				      awaits_sample(tally) ? 0 : tally->held_ns + tally->wait_ns);

	counts->run_ns += tally->run_ns;
	for (int cause = 0; cause < CAUSES; cause++) {
		counts->wait_ns[cause] += blame.ns[cause];
		counts->stalls[cause] += tally->stalls[cause];
	}
	note_culprits(totals, &blame.holders, &counts->culprits);
	blame_clear(&blame);
	return result;
}

/* A tally that is held over keeps its name alive. Returns whether it is done with. */
static bool end_tally(void *item, void *context)
{
	struct tally *tally = item;
	bool is_held = awaits_sample(tally);

	(void)context;
	blame_clear(&tally->sample);
	if (tally->name)
		tally->name->shared.users += is_held - (tally->held_intervals > 0);
	*tally = (struct tally){ .name = tally->name,
				 .held_ns = tally->held_ns + tally->wait_ns,
				 .held_intervals = tally->held_intervals + 1 };
	return !is_held;
}

static void add_calls(struct workload_totals *totals, struct request_counts *counts,
		      const struct peer_calls *calls)
{
	uint64_t count = calls->latencies.count, ns = calls->sum_ns;
	char labels[LABELS_SIZE] = { 0 };
	struct name *peer;

	counts->calls += count;
	counts->call_ns += ns;
	if (!memcmp(&calls->peer, &(struct peer){ 0 }, sizeof(calls->peer)))
		return;
	snprintf(labels, sizeof(labels), "%s", peer_name(&calls->peer, totals->namer).text);
	peer = hash_map_find_or_add(&totals->names, labels);
	if (peer)
		culprits_note(&counts->peers, &peer->shared, ns, count);
}

static void note_unseen(struct workload_totals *totals, const struct interval *interval)
{
	uint64_t ns = span_length(interval_span(interval));
	double pull = MIN((double)ns / SEEN_LATELY_NS, 1);
	struct unseen_shares *unseen = &totals->unseen;

	unseen->requests += (1 - interval_seen_share(interval) - unseen->requests) * pull;
	unseen->softirqs +=
		(MIN((double)interval->softirqs_unseen_ns / MAX(ns, 1), 1) - unseen->softirqs) *
		pull;
}

static void add_services(struct workload_totals *totals, const struct interval *interval)
{
	bool has_scan = !(interval->blind_spots & BLIND_TO_OPEN_REQUESTS);

	note_unseen(totals, interval);
	totals->scans += has_scan;
	foreach_in_map (const struct service, service, &interval->services) {
		struct name *name = name_of(totals, service->who.cgroup, service->who.process);
		struct request_counts *counts = &counts_of(totals, name, 0)->requests;

		request_counts_add(counts, service, has_scan ? totals->scans : 0);
		foreach (calls, &service->calls)
			add_calls(totals, counts, calls);
	}
}

uint64_t workload_totals_scans(const struct workload_totals *totals)
{
	return totals->scans;
}

struct unseen_shares workload_totals_unseen(const struct workload_totals *totals)
{
	return totals->unseen;
}

static bool is_unused(void *name, void *context)
{
	(void)context;
	return !((struct name *)name)->shared.users;
}

int workload_totals_add(struct workload_totals *totals, const struct interval *interval,
			const struct namer *namer)
{
	const struct hash_map *threads = &interval->threads;
	int result = 0;

	totals->namer = namer;
	for (size_t i = 0; !result && i < threads->count; i++)
		result = tally_thread(totals, threads->items[i]);
	for (size_t i = 0; !result && i < totals->tallies.count; i++)
		result = add_tally(totals, totals->tallies.items[i]);
	add_services(totals, interval);
	hash_map_remove_if(&totals->tallies, end_tally, NULL);
	hash_map_release(&totals->processes);
	hash_map_remove_if(&totals->names, is_unused, NULL);
	return result;
}
