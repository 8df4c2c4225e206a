#include "explain/holders.h"

#include "explain/thresholds.h"

enum {
	STATES_KEPT = 8,
	STEPS_OF_A_CHAIN = 512,
};

/* The time that the threads of one pool spent in one state, and the way to its longest stretch. */
struct state_sum {
	struct chain chain;
	uint64_t ns;
	uint64_t longest_ns;
};

struct search {
	struct past *past;
	const struct track *waiter;
	struct time_span span;
	struct chain path; /* the links before the thread that is being looked at */
	struct state_sum sums[STATES_KEPT];
	size_t sum_count;
};

void blame_absence(struct past *past, const struct track *thread, const struct absence *absence,
		   struct time_span span, struct blame *blame)
{
	struct wait_event wait = {
		.who = thread->who,
		.start_ns = span.start_ns,
		.queued_ns = absence->woken_ns,
		.end_ns = span.end_ns,
		.throttled_ns = absence->throttled_us * NS_PER_US,
		.cpu = absence->cpu,
		.kind = absence->activity == ACTIVITY_WAITING ? WAIT_PREEMPTED : WAIT_WOKEN,
		.flags = absence->wait_flags,
		.rank = absence->rank,
	};
	long visited;

	/* The throttle came first, so a request that came later has missed some of it. */
	if (wait.flags & WAIT_BEGAN_THROTTLED)
		wait.throttled_ns -= MIN(wait.throttled_ns, span.start_ns - absence->woken_ns);
	memset(wait.affinity, 0xff, sizeof(wait.affinity));
	visited = blame_wait(blame, &wait, span.start_ns, past->source);
	past->has_failed |= visited < 0;
	past->steps -= MAX(visited, 0) / 8;
}

static void count_state(struct search *search, struct link link)
{
	struct state_sum *sum = search->sums, *end = sum + search->sum_count;
	bool is_shared;

	if (!link.ns)
		return;
	for (; sum < end; sum++) {
		const struct link *root = chain_root(&sum->chain);

		if (root->activity == link.activity && root->cause == link.cause &&
		    are_of_one_pool(&root->who, &link.who))
			break;
	}
	if (sum == end) {
		if (search->sum_count == STATES_KEPT)
			return;
		search->sum_count++;
		sum->ns = sum->longest_ns = 0;
	}
	is_shared = sum->ns && (chain_root(&sum->chain)->is_shared ||
				chain_root(&sum->chain)->who.kernel_tid != link.who.kernel_tid);
	sum->ns += link.ns;
	if (link.ns > sum->longest_ns) {
		sum->longest_ns = link.ns;
		sum->chain = search->path;
		sum->chain.links[sum->chain.length++] = link;
	}
	sum->chain.links[sum->chain.length - 1].is_shared = is_shared;
}

static void count_wait(struct search *search, const struct track *thread,
		       const struct absence *absence, struct time_span span)
{
	struct link link = { .who = thread->who, .ns = span_length(span) };
	struct blame blame = blame_empty();

	if (link.ns < SAME_MOMENT_NS)
		return;
	blame_absence(search->past, thread, absence, span, &blame);
	link.activity = ACTIVITY_WAITING;
	link.cause = blame_cause(&blame);
	if (link.cause == CAUSE_CONTENTION && blame.holders.count)
		link.behind = blame_sorted(&blame)[0]->key;
	blame_clear(&blame);
	count_state(search, link);
}

static struct link link_of_block(const struct search *search, const struct track *thread,
				 const struct absence *block, bool is_idle)
{
	struct link link = { .who = thread->who, .activity = block->activity };
	enum part part = part_of_block(search->past->tracks, thread, block);

	/* A holder that waits for a child is not in the lock's queue. */
	if (part == IN_LOCK && !is_for_a_lock(block))
		return link;
	if (part == IN_BACKEND)
		link.peer = awaited_call(thread, block)->peer;
	if (part == IN_UNKNOWN)
		link.activity = ACTIVITY_OTHER;
	else if (part == IN_BACKEND || part == IN_TIMER || (!is_idle && part != IN_INTERNAL))
		link.activity = part_state(part);
	return link;
}

/* False if the path is full. Waiters that pass one lock down their queue make no links. */
static bool lengthen_path(struct search *search, struct link link)
{
	struct chain *path = &search->path;
	const struct identity *before =
		path->length ? &chain_root(path)->who : &search->waiter->who;

	if ((link.activity == ACTIVITY_LOCK || link.activity == LINK_KERNEL_LOCK) &&
	    are_of_one_pool(&link.who, before))
		return true;
	if (path->length == MAX_LINKS - 1)
		return false;
	path->links[path->length++] = link;
	return true;
}

/* A transaction keeps its locks from one request of a connection to the next. */
static bool may_keep_a_lock(const struct track *thread, const struct absence *idle)
{
	size_t next = marks_before(&thread->marks, idle->left_ns);
	const struct mark *marks = thread->marks.items;

	return next && next < thread->marks.count && marks[next - 1].exchange &&
	       marks[next].exchange && marks[next - 1].exchange->tag == marks[next].exchange->tag;
}

/* A holder that met another kind of thread for a moment went on holding the lock after that. */
static bool is_a_detour(const struct search *search, const struct link *link,
			const struct track *waker)
{
	return link->ns < MINOR_SHARE * span_length(search->span) &&
	       !are_of_one_pool(&link->who, &waker->who);
}

/*
 * Moves `*thread` and `*at_ns` to before the block. False if the walk ends there: a thread that was
 * idle for a short while has hardly held the lock meanwhile.
 */
static bool pass_block(struct search *search, const struct track **thread,
		       const struct absence *block, uint64_t *at_ns)
{
	const struct absence *last = last_of_lock_waits(*thread, block);
	const struct track *waker = tracks_find(search->past->tracks, block->waker_tid);
	bool is_idle = (*thread)->serves && was_idle_in(*thread, block);
	struct link link = link_of_block(search, *thread, last, is_idle);
	bool is_brief;

	link.ns = span_length(span_clip(block_span(block), search->span));
	is_brief = is_idle && !is_most_of(link.ns, span_length(search->span)) &&
		   block->source != WAKE_BY_SPAWN;
	if (is_brief && !may_keep_a_lock(*thread, block))
		return false;
	if (waker && !is_brief && !is_a_detour(search, &link, waker) &&
	    link.activity != LINK_BACKEND && link.activity != ACTIVITY_STOPPED &&
	    link.activity != ACTIVITY_DISK && lengthen_path(search, link)) {
		*thread = waker;
		return true;
	}
	count_state(search, link);
	*at_ns -= link.ns;
	return true;
}

/* True if it ends at the waiter. */
static bool walk_holders(struct search *search, const struct track *thread)
{
	uint64_t at_ns = search->span.end_ns, from_ns = search->span.start_ns;

	for (int step = 0; step < STEPS_OF_A_CHAIN; step++, search->past->steps--) {
		size_t count = absences_before(thread, at_ns);
		const struct absence *absence = count ? &thread->absences.items[count - 1] : NULL;
		uint64_t start_ns = MAX(absence ? absence->back_ns : 0, from_ns);

		start_ns = MIN(MAX(start_ns, known_since(search->past, thread)), at_ns);
		count_state(search, (struct link){ .who = thread->who, .ns = at_ns - start_ns });
		if (!absence || start_ns > absence->back_ns)
			return absence && absence->waker_tid == search->waiter->kernel_tid &&
			       absence->woken_ns + NEAR_NS > from_ns;
		at_ns = MAX(absence->woken_ns, from_ns);
		count_wait(search, thread, absence, (struct time_span){ at_ns, start_ns });
		if (absence->waker_tid == search->waiter->kernel_tid)
			return absence->woken_ns + NEAR_NS > from_ns;
		if (at_ns == from_ns || (absence->activity != ACTIVITY_WAITING &&
					 !pass_block(search, &thread, absence, &at_ns)))
			return false;
	}
	return false;
}

static uint64_t weight_of(const struct state_sum *sum)
{
	return sum->ns *
	       (activity_is_imposed(chain_root(&sum->chain)->activity) ? IMPOSED_WEIGHT : 1);
}

bool chain_of_holder(struct past *past, const struct track *waiter, const struct track *holder,
		     struct time_span span, struct chain *chain)
{
	struct search search;
	const struct state_sum *most = search.sums;
	bool was_asked;

	search.past = past;
	search.waiter = waiter;
	search.span = span;
	search.path.length = 0;
	search.sum_count = 0;
	was_asked = walk_holders(&search, holder);
	if (!search.sum_count) {
		*chain = (struct chain){ 1, .links = { { .who = holder->who } } };
		return was_asked;
	}
	for (size_t i = 1; i < search.sum_count; i++)
		if (weight_of(&search.sums[i]) > weight_of(most))
			most = &search.sums[i];
	*chain = most->chain;
	chain->links[chain->length - 1].ns = most->ns;
	chain->ns = 0;
	for (size_t i = 0; i < search.sum_count; i++)
		chain->ns += search.sums[i].ns;
	return was_asked;
}
