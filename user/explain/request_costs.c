#include "explain/request_costs.h"

#include <errno.h>

#include "explain/gates.h"

/* Requests, or the unread bytes of streams. */
struct sample {
	const struct latencies *latencies;
	struct profile profiles[GROUPS];
	bool is_of_streams;
};

static enum finding_kind kind_of_part(const struct slice_key *key)
{
	static const enum finding_kind by_part[PARTS] = {
		[IN_WORK] = FINDING_WORK,	  [IN_QUEUE] = FINDING_SATURATED,
		[IN_LONG_RUN] = FINDING_LONG_RUN, [IN_PAUSE] = FINDING_PAUSE,
		[IN_LOCK] = FINDING_BLOCKED,	  [IN_KERNEL_LOCK] = FINDING_KERNEL_LOCK,
		[IN_PIPE] = FINDING_BLOCKED,	  [IN_DISK] = FINDING_DISK,
		[IN_MEMORY] = FINDING_MEMORY,	  [IN_TIMER] = FINDING_INTERNAL,
		[IN_STOPPED] = FINDING_BLOCKED,	  [IN_BACKEND] = FINDING_BACKEND,
		[IN_NETWORK] = FINDING_NETWORK,	  [IN_INTERNAL] = FINDING_INTERNAL,
	};

	return key->part < CAUSES ? kind_of_cause(key->part, key->who.is_own) : by_part[key->part];
}

/* Threads' waits for one cause may be under a stall or a quota. This is the cost that has most. */
static size_t cost_of_cells(const struct ledger *ledger, const struct slice_key *key)
{
	size_t best = kind_of_part(key);
	uint64_t most_ns = 0;

	foreach (cell, &ledger->cells) {
		bool fits = key->part == IN_STOPPED
				    ? cell->account == ACTIVITY_STOPPED
				    : cell->account == ACTIVITY_WAITING &&
					      cell->cause == key->part &&
					      !memcmp(&cell->holder, &key->who, sizeof(key->who));

		if (fits && cell->ns > most_ns) {
			best = cell->cost;
			most_ns = cell->ns;
		}
	}
	return best;
}

static bool lacks_peer(const struct slice_key *key)
{
	return !memcmp(&key->peer, &(struct peer){ 0 }, sizeof(key->peer));
}

/* Calls whose peer is not known get no finding apart, lest neither half pass the gate. */
static bool belong_together(const struct slice_key *a, const struct slice_key *b)
{
	if (a->part == IN_BACKEND)
		return b->part == IN_BACKEND && (lacks_peer(a) || lacks_peer(b) ||
						 !memcmp(&a->peer, &b->peer, sizeof(a->peer)));
	return a->part == b->part && (a->part != IN_NETWORK || a->detail == b->detail);
}

/* Then waiting behind its own threads is queueing behind other requests. */
static bool requests_fill_its_cpus(const struct summary *summary)
{
	uint64_t work_ns = 0;

	foreach (holdup, &summary->service.requests.holdups)
		work_ns += holdup->slice.key.part == IN_WORK ? holdup->slice.ns : 0;
	return summary_busy_cpus(summary) &&
	       is_most_of(work_ns, summary_cpus_used(summary) * summary->counted_ns);
}

/* NULL without memory. */
static struct cost *cost_for(struct ledger *ledger, const struct slice_key *key)
{
	enum finding_kind kind = kind_of_part(key);
	size_t index =
		key->part < CAUSES || key->part == IN_STOPPED ? cost_of_cells(ledger, key) : kind;

	if (kind == FINDING_OWN_THREADS && requests_fill_its_cpus(ledger->summary))
		return &ledger->costs.items[FINDING_SATURATED];
	if (index != kind ||
	    (kind != FINDING_BLOCKED && kind != FINDING_BACKEND && kind != FINDING_NETWORK))
		return &ledger->costs.items[index];
	foreach (cost, &ledger->costs)
		if (cost->requests.main && belong_together(&cost->requests.main->slice.key, key))
			return cost;
	if (!vector_push(&ledger->costs, ((struct cost){ kind, .state = part_state(key->part) })))
		return NULL;
	return &ledger->costs.items[ledger->costs.count - 1];
}

/* That a stream's bytes wait for its reader to get round to them is no news. */
static bool is_judged(const struct sample *sample, const struct slice_key *key)
{
	return !sample->is_of_streams ||
	       (key->part != IN_WORK && key->part != IN_INTERNAL && key->part != IN_UNKNOWN);
}

static uint64_t holdup_ns(const struct sample *sample, size_t index)
{
	return sample->profiles[SLOWEST].ns[index] + sample->profiles[TYPICAL].ns[index];
}

/* Of calls that are about as long, those whose peer was seen say more. */
static bool says_more(const struct holdup *a, const struct holdup *b)
{
	return a->slice.key.part == IN_BACKEND && !lacks_peer(&a->slice.key) &&
	       lacks_peer(&b->slice.key) && is_most_of(a->worst_ns, b->worst_ns);
}

static void add_holdup(struct request_cost *sum, const struct sample *sample, size_t index)
{
	const struct holdup *holdup = &sample->latencies->holdups.items[index];
	uint64_t ns = holdup_ns(sample, index);

	if (!sum->main || says_more(holdup, sum->main) ||
	    (ns > sum->main_ns && !says_more(sum->main, holdup))) {
		sum->main = holdup;
		sum->main_ns = ns;
		sum->is_of_streams = sample->is_of_streams;
	}
	for (int group = 0; group < GROUPS; group++)
		sum->ns[group] += sample->profiles[group].ns[index];
	if (holdup->worst_ns > sum->worst_ns)
		sum->worst = holdup;
	sum->worst_ns = MAX(sum->worst_ns, holdup->worst_ns);
	sum->worst_share = (double)sum->worst_ns / MAX(sample->latencies->max_ns, 1);
	sum->longest_ns = MAX(sum->longest_ns, span_length(holdup->slice.longest));
	sum->count += holdup->requests;
	sum->total_ns += holdup->slice.ns;
	sum->incidents += holdup->incidents;
	sum->thread_ns +=
		holdup->slice.key.part == IN_LONG_RUN || holdup->slice.key.part == IN_PAUSE
			? holdup->incident_ns
			: holdup->slice.thread_ns;
}

/* Streams count for a cost only where requests have not shown it, and have less of it. */
static int add_sample(struct ledger *ledger, const struct latencies *latencies, bool is_of_streams)
{
	struct sample sample = { latencies, .is_of_streams = is_of_streams };

	for (int group = 0; group < GROUPS; group++)
		latencies_profile(latencies, group, &sample.profiles[group]);
	for (size_t i = 0; i < latencies->holdups.count; i++) {
		const struct slice_key *key = &latencies->holdups.items[i].slice.key;
		struct cost *cost;

		if (!is_judged(&sample, key))
			continue;
		cost = cost_for(ledger, key);
		if (!cost)
			return -ENOMEM;
		if (is_of_streams && !cost->requests.is_of_streams) {
			if (cost_request_load(cost) >= 1 ||
			    holdup_ns(&sample, i) < cost->requests.main_ns)
				continue;
			cost->requests = (struct request_cost){ 0 };
		}
		add_holdup(&cost->requests, &sample, i);
		cost->requests.share = MAX((double)cost->requests.ns[SLOWEST] /
						   MAX(sample.profiles[SLOWEST].total_ns, 1),
					   (double)cost->requests.ns[TYPICAL] /
						   MAX(sample.profiles[TYPICAL].total_ns, 1));
	}
	return 0;
}

/* A service whose requests all take that long has open ones at any moment, and is not stuck. */
static void add_unanswered(struct ledger *ledger)
{
	const struct summary *summary = ledger->summary;
	const struct service *service = &summary->service;
	struct request_cost *cost = &ledger->costs.items[FINDING_UNANSWERED].requests;
	uint64_t usual_ns = service->requests.max_ns;

	if (service->open.stuck &&
	    (service->open.oldest_ns > UNANSWERED_FACTOR * usual_ns ||
	     service->replied_ns + MAX(UNANSWERED_NS, usual_ns) < summary->span.end_ns))
		cost->worst_ns = cost->ns[SLOWEST] = service->open.oldest_ns;
}

/* Requests say better than threads which blocks held work up, and which were in the background. */
static void supersede_blocks(struct ledger *ledger)
{
	const struct summary *summary = ledger->summary;
	bool is_busy = summary->service.requests.count * NS_PER_S >=
		       BUSY_REQUESTS_PER_S * MAX(summary->counted_ns, NS_PER_S);
	bool has_finding = false;

	foreach (cost, &ledger->costs)
		has_finding |= kinds[cost->kind].role != OF_SCHEDULER &&
			       cost_request_load(cost) >= 1 && cost->kind != FINDING_UNANSWERED;
	foreach (cost, &ledger->costs) {
		if (cost->total && cost->state != ACTIVITY_STOPPED)
			cost->is_superseded =
				is_busy || has_finding ||
				(cost->state == ACTIVITY_POLL && summary->service.requests.count);
		else if (cost->open && cost->state == ACTIVITY_LOCK)
			cost->is_superseded = is_busy && !summary->service.open.stuck;
		else if (cost->kind == FINDING_DISK)
			cost->is_superseded =
				is_busy && cost->requests.share < FELT_SHARE &&
				!ledger->costs.items[FINDING_UNANSWERED].requests.worst_ns;
	}
}

/*
 * A lock or a pipe that slows all requests alike is a finding, though each loses little. The chain
 * of a background thread says nothing about theirs.
 */
static void carry_over_chains(struct ledger *ledger, const struct cost *chain)
{
	foreach (cost, &ledger->costs)
		if (cost->requests.main && cost->kind == chain->kind && !cost->total &&
		    are_of_one_pool(&cost->requests.main->slice.thread, &chain->total->blocked) &&
		    cost->requests.share >= FELT_SHARE && cost_load(chain, ledger->summary) >= 1)
			cost->requests.is_felt = true;
}

/* A finding that stands on one request must name what held that one up. */
static void name_worst_holdup(struct cost *cost)
{
	struct request_cost *sum = &cost->requests;

	if (sum->worst && cost_group_load(cost) < 1 && cost_request_load(cost) >= 1 &&
	    !is_most_of(sum->main->worst_ns, sum->worst->worst_ns))
		sum->main = sum->worst;
}

int ledger_add_requests(struct ledger *ledger)
{
	const struct service *service = &ledger->summary->service;

	if (add_sample(ledger, &service->requests, false) ||
	    add_sample(ledger, &service->unread, true))
		return -ENOMEM;
	add_unanswered(ledger);
	foreach (cost, &ledger->costs)
		if (cost->total && cost->state != ACTIVITY_STOPPED && cost->state != ACTIVITY_POLL)
			carry_over_chains(ledger, cost);
	foreach (cost, &ledger->costs)
		name_worst_holdup(cost);
	supersede_blocks(ledger);
	return 0;
}
