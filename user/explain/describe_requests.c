#include "explain/describe_requests.h"

static void describe_queue(struct finding *finding, const struct request_cost *cost,
			   const struct summary *summary)
{
	const struct slice_key *key = &cost->main->slice.key;
	unsigned int doing = key->part == IN_QUEUE ? key->detail : IN_WORK;

	finding->state = part_state(doing);
	finding->queue.workers = summary->service.workers;
	finding->queue.depth = (cost->total_ns + summary->counted_ns / 2) / summary->counted_ns;
	finding->queue.cpus = doing == IN_WORK ? summary_busy_cpus(summary) : 0;
}

/* A wait from before the attach has no name. Later ones for the same holder name the lock. */
static uint32_t lock_name_of(const struct slice_key *key, const struct latencies *requests)
{
	uint32_t name = key->detail;
	uint64_t most_ns = 0;

	foreach (holdup, &requests->holdups) {
		const struct slice *other = &holdup->slice;

		if (key->detail == LOCK_IS_UNNAMED && other->key.part == IN_KERNEL_LOCK &&
		    other->key.detail != LOCK_IS_UNNAMED && other->ns > most_ns &&
		    !memcmp(&other->key.who, &key->who, sizeof(key->who))) {
			name = other->key.detail;
			most_ns = other->ns;
		}
	}
	return name;
}

static void describe_holdup(struct finding *finding, const struct request_cost *cost,
			    const struct summary *summary, const struct namer *names)
{
	const struct slice *slice = &cost->main->slice;
	unsigned int fields = kinds[finding->kind].fields, part = slice->key.part;
	struct string_pool *strings = &finding->strings;

	finding->is_from_requests = true;
	finding->ns = cost->thread_ns;
	finding->longest_ns =
		part == IN_LONG_RUN || part == IN_PAUSE ? cost->longest_ns : cost->worst_ns;
	finding->count = part == IN_LONG_RUN || part == IN_PAUSE ? cost->incidents : cost->count;
	finding->state = part_state(part);
	if (fields & HAS_THREADS && slice->thread.kernel_tid) {
		finding->threads = 1;
		finding->thread = describe_thread(&slice->thread, true, names, strings);
	}
	if (fields & HAS_CHAIN)
		describe_chain(finding, &slice->chain,
			       summary->parts.count && !slice->thread.kernel_tid
				       ? &summary->parts.items[0]->who
				       : &slice->thread,
			       names);
	if (fields & HAS_PEER)
		finding->peer = describe_peer(&slice->key.peer, names, strings);
	if (fields & HAS_LOCK)
		finding->lock = describe_label(
			LABEL_LOCK, lock_name_of(&slice->key, &summary->service.requests), names,
			strings);
	if (fields & HAS_HOLD)
		finding->hold_reason = slice->key.detail;
	if (fields & HAS_QUEUE)
		describe_queue(finding, cost, summary);
}

/* How well what the thread is in explains why requests get no answer. 0 if not at all. */
static unsigned int rank_as_cause(const struct thread_times *times,
				  const struct open_requests *open, uint64_t least_ns)
{
	const struct open_block *block = &times->open_block;
	bool is_reader = times->who.kernel_tid == open->reader;

	if (times->folded || times->has_ended)
		return 0;
	if (block->activity <= ACTIVITY_WAITING)
		return times->ns[ACTIVITY_RUNNING] + times->ns[ACTIVITY_WAITING] >= least_ns
			       ? 3 + is_reader
			       : 0;
	if (block->ns < least_ns)
		return 0;
	if (activity_is_imposed(block->activity) || open_block_state(block) >= ACTIVITIES)
		return 8 + is_reader;
	if (block->object == OBJECT_MUTEX)
		return 6 + is_reader;
	if (open->has_call)
		return 0;
	if (is_reader && open->reader_is_elsewhere && block->object != OBJECT_OTHER)
		return 5;
	return block->object == OBJECT_LIKE_MUTEX ||
	       ((is_reader || times->who.tid == open->pid) && open->reader_is_elsewhere &&
		block->activity != ACTIVITY_LOCK);
}

static unsigned int state_of(const struct thread_times *times)
{
	if (times->open_block.activity > ACTIVITY_WAITING)
		return open_block_state(&times->open_block);
	return times->ns[ACTIVITY_WAITING] > times->ns[ACTIVITY_RUNNING] ? ACTIVITY_WAITING
									 : ACTIVITY_RUNNING;
}

static void describe_unanswered(struct finding *finding, const struct summary *summary,
				const struct namer *names)
{
	const struct open_requests *open = &summary->service.open;
	uint64_t least_ns = STUCK_SHARE * MIN(open->oldest_ns, span_length(summary->span));
	const struct thread_times *best = NULL;
	unsigned int best_rank = 0;

	finding->is_from_requests = true;
	finding->count = open->stuck;
	finding->longest_ns = open->oldest_ns;
	finding->is_older = open->is_older;
	finding->state = open->has_call ? LINK_BACKEND : LINK_INTERNAL;
	if (open->has_call)
		finding->peer = describe_peer(&open->peer, names, &finding->strings);
	foreach (part, &summary->parts) {
		unsigned int rank = rank_as_cause(*part, open, least_ns);

		if ((*part)->who.pid == open->pid && rank > best_rank) {
			best = *part;
			best_rank = rank;
		}
	}
	if (!best)
		return;
	finding->state = state_of(best);
	finding->threads = 1;
	finding->thread = describe_thread(&best->who, true, names, &finding->strings);
	describe_open_block(finding, best, names);
}

void describe_requests(struct finding *finding, const struct cost *cost,
		       const struct summary *summary, const struct namer *names)
{
	const struct request_cost *requests = &cost->requests;

	/* A finding on threads that requests hardly felt has nothing to say of them. */
	if (requests->ns[SLOWEST] >= SLOW_WAIT_NS || !cost->measures[MEASURE_ALL]) {
		finding->request_ns = requests->ns[SLOWEST];
		finding->typical_ns = requests->ns[TYPICAL];
		finding->is_of_streams = requests->is_of_streams;
	}
	if (cost->kind == FINDING_UNANSWERED)
		describe_unanswered(finding, summary, names);
	else if (requests->main && !cost->measures[MEASURE_ALL] &&
		 kinds[cost->kind].role != OF_SCHEDULER)
		describe_holdup(finding, requests, summary, names);
	if (cost->kind == FINDING_DISK && requests->main && finding->request_ns)
		finding->disk.syscall = describe_label(
			LABEL_SYSCALL, requests->main->slice.key.detail, names, &finding->strings);
}
