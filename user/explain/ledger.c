#include "explain/ledger.h"

#include <errno.h>

enum finding_kind kind_of_cause(enum cause cause, bool is_own)
{
	static const enum finding_kind by_cause[CAUSES] = {
		[CAUSE_CONTENTION] = FINDING_NEIGHBOURS, [CAUSE_THROTTLED] = FINDING_THROTTLED,
		[CAUSE_IDLE] = FINDING_IDLE_EXIT,	 [CAUSE_UNKNOWN] = FINDING_UNKNOWN,
		[CAUSE_INTERRUPTS] = FINDING_INTERRUPTS, [CAUSE_STEAL] = FINDING_STEAL,
		[CAUSE_BUDGET] = FINDING_BUDGET,
	};

	return cause == CAUSE_CONTENTION && is_own ? FINDING_OWN_THREADS : by_cause[cause];
}

/* A ledger while it is filled. Nothing is booked after memory has run out. */
struct books {
	struct ledger *ledger;
	const struct summary *summary;
	uint64_t interval_ns;
	bool has_failed;
	/* The costs of blocks that have no waker, and what is summed of all threads' chains. */
	size_t open_locks;
	size_t open_kernel_locks;
	size_t open_pipes;
	size_t stopped;
	/* The time that long waits take out of the other cells. */
	struct blame starved;
	const struct stalls *stalls; /* NULL unless they are reported one by one */
	enum finding_kind stalls_go_to;
};

static struct cost *cost_at(const struct books *books, size_t index)
{
	return &books->ledger->costs.items[index];
}

/* Returns its index. Without memory it is that of the kind, which is always there. */
static size_t add_cost(struct books *books, struct cost cost)
{
	if (vector_push(&books->ledger->costs, cost))
		return books->ledger->costs.count - 1;
	books->has_failed = true;
	return cost.kind;
}

static void book(struct books *books, size_t cost, struct cell cell, uint64_t ns)
{
	cell.cost = cost;
	cell.ns = ns;
	if (ns && !vector_push(&books->ledger->cells, cell))
		books->has_failed = true;
	cost_at(books, cost)->measures[MEASURE_ALL] += ns;
}

/* Takes up to `ns` out of `*left_ns`. */
static uint64_t take(uint64_t *left_ns, uint64_t ns)
{
	ns = MIN(ns, *left_ns);
	*left_ns -= ns;
	return ns;
}

static void tally_add(struct thread_tally *tally, const struct identity *who, uint64_t ns)
{
	tally->count++;
	if (ns > tally->most_ns) {
		tally->most_ns = ns;
		tally->most = *who;
	}
}

/* Waiting. */

/* A quota or a budget has a finding of its own, which says more. */
static bool is_starved(const struct thread_times *times)
{
	enum cause cause = blame_cause(&times->open_blame);

	return times->open_ns >= STARVED_NS && cause != CAUSE_THROTTLED && cause != CAUSE_BUDGET;
}

static void find_starved(struct books *books)
{
	struct cost *cost = cost_at(books, FINDING_STARVED);

	foreach (part, &books->summary->parts) {
		const struct thread_times *times = *part;

		if (!is_starved(times))
			continue;
		tally_add(&cost->threads, &times->who, times->open_ns);
		cost->measures[MEASURE_EVENTS]++;
		books->has_failed |=
			blame_add_scaled(&books->starved, &times->open_blame,
					 MIN(times->open_ns, times->ns[ACTIVITY_WAITING]));
	}
	cost->sources = books->starved.sources;
}

static bool same_culprit(const struct blame *a, const struct blame *b)
{
	if (!a->holders.count || !b->holders.count)
		return blame_cause(a) == blame_cause(b);
	return blame_sorted(a)[0]->key.pid == blame_sorted(b)[0]->key.pid;
}

/* Frequent stalls are reported under their cause, and not one by one. */
static bool stalls_are_frequent(const struct books *books, const struct stalls *stalls)
{
	uint64_t ns = 0;

	for (uint32_t i = 0; i < stalls->incident_count; i++)
		ns += span_length(span_clip(stalls->incidents[i], books->summary->span));
	if (stalls->incident_count >= SEVERAL_STALLS &&
	    ns >= FREQUENT_STALLS_SHARE * books->interval_ns &&
	    !cost_at(books, FINDING_STARVED)->threads.count)
		return true;
	return stalls->incident_count > FEW_STALLS &&
	       span_length(stalls->longest) <
		       OUTLIER_FACTOR * row_percentile(&books->summary->waits, 990);
}

static void place_stalls(struct books *books)
{
	const struct stalls *stalls = books->summary->stalls;
	uint64_t unsent = books->summary->ns[UNSENT_STALLS];
	const struct blame *blame;

	/* Those that found no room have no cause, and matter if they may be the larger part. */
	if (unsent && (!stalls || unsent >= stalls->counts[blame_cause(&stalls->blame)]))
		cost_at(books, FINDING_UNKNOWN)->measures[MEASURE_EVENTS] += unsent;
	if (!stalls || !stalls->incident_count)
		return;
	blame = &stalls->blame;
	if (stalls_are_frequent(books, stalls)) {
		books->stalls_go_to =
			kind_of_cause(blame_cause(blame),
				      is_most_of(blame_own_ns(blame), blame->ns[CAUSE_CONTENTION]));
	} else {
		/* A starved thread gets a moment now and then, which splits its wait. */
		bool is_starving = cost_at(books, FINDING_STARVED)->threads.count &&
				   same_culprit(blame, &books->starved);

		books->stalls = stalls;
		books->stalls_go_to = is_starving ? FINDING_STARVED : FINDING_STALL;
		sources_add_all(&cost_at(books, books->stalls_go_to)->sources, &blame->sources, 1);
	}
	cost_at(books, books->stalls_go_to)->measures[MEASURE_EVENTS] += stalls->incident_count;
}

static uint64_t part_in(const struct blame *blame, const struct cell *cell)
{
	const struct holder *holder;

	if (cell->cause != CAUSE_CONTENTION)
		return blame->ns[cell->cause];
	holder = hash_map_find(&blame->holders, &cell->holder);
	return holder ? holder->ns : 0;
}

/* Starvation and stalls take their time out of the cell that they describe. */
static void book_wait(struct books *books, struct cell cell, uint64_t ns)
{
	cell.account = ACTIVITY_WAITING;
	book(books, FINDING_STARVED, cell, take(&ns, part_in(&books->starved, &cell)));
	if (books->stalls)
		book(books, books->stalls_go_to, cell,
		     take(&ns, part_in(&books->stalls->blame, &cell)));
	book(books, kind_of_cause(cell.cause, cell.holder.is_own), cell, ns);
}

/* Returns the sampled time that all quotas together throttled the threads for. */
static uint64_t sum_throttles(struct books *books, struct throttles *sum)
{
	uint64_t sampled_ns = 0;

	foreach (part, &books->summary->parts) {
		sampled_ns += (*part)->blame.ns[CAUSE_THROTTLED];
		foreach (throttle, &(*part)->throttles) {
			const struct throttle *same = throttles_add(sum, throttle);
			size_t index = same ? FINDING_KINDS + (size_t)(same - sum->items) : 0;

			if (index == books->ledger->costs.count)
				add_cost(books, (struct cost){ FINDING_THROTTLED,
							       .limit = throttle->limit });
			books->has_failed |= !same;
			if (books->has_failed)
				return 0;
			tally_add(&cost_at(books, index)->threads, &(*part)->who, throttle->ns);
		}
	}
	return sampled_ns;
}

static void book_limited(struct books *books, size_t index, uint64_t ns, uint64_t stalls)
{
	book(books, index, (struct cell){ .account = ACTIVITY_WAITING, .cause = CAUSE_THROTTLED },
	     ns);
	cost_at(books, index)->measures[MEASURE_SLOW] = ns;
	cost_at(books, index)->measures[MEASURE_EVENTS] = stalls;
}

/* A cost for each quota. These are the first that are added, so they follow the kinds' own. */
static void book_throttles(struct books *books)
{
	const struct summary *summary = books->summary;
	uint64_t exact_ns = summary->blame.ns[CAUSE_THROTTLED], left_ns = exact_ns;
	uint64_t stalls = summary->stalls ? summary->stalls->counts[CAUSE_THROTTLED] : 0;
	struct throttles sum = { 0 };
	uint64_t sampled_ns = sum_throttles(books, &sum);

	for (size_t i = 0; sampled_ns && i < sum.count; i++) {
		double share = (double)sum.items[i].ns / sampled_ns;

		book_limited(books, FINDING_KINDS + i, take(&left_ns, share * exact_ns),
			     take(&stalls, sum.items[i].stalls));
	}
	book_limited(books, FINDING_THROTTLED, left_ns, stalls);
	free(sum.items);
}

static void take_long_waits(uint64_t slow_ns[FINDING_KINDS], const struct blame *blame)
{
	uint64_t own_ns = blame_own_ns(blame);

	take(&slow_ns[FINDING_OWN_THREADS], own_ns);
	for (int cause = 0; cause < CAUSES; cause++)
		take(&slow_ns[kind_of_cause(cause, false)],
		     blame->ns[cause] - (cause == CAUSE_CONTENTION ? own_ns : 0));
}

/* Slow waits are seldom left out of the sample, so they are not scaled up. */
static void measure_slow_waits(struct books *books, const struct thread_times *times)
{
	uint64_t slow_ns[FINDING_KINDS] = { 0 };

	for (int cause = 0; cause < CAUSES; cause++)
		slow_ns[kind_of_cause(cause, false)] = times->slow_ns[cause];
	slow_ns[FINDING_OWN_THREADS] = take(&slow_ns[FINDING_NEIGHBOURS], times->slow_own_ns);
	slow_ns[FINDING_THROTTLED] = 0;
	if (is_starved(times))
		take_long_waits(slow_ns, &times->open_blame);
	if (books->stalls && times->stalls)
		take_long_waits(slow_ns, &times->stalls->blame);
	for (int kind = 0; kind < FINDING_KINDS; kind++) {
		uint64_t *measures = cost_at(books, kind)->measures;
		uint64_t ns =
			MIN(MIN(slow_ns[kind], times->ns[ACTIVITY_WAITING]), measures[MEASURE_ALL]);

		measures[MEASURE_SLOW] = MIN(measures[MEASURE_SLOW] + ns, measures[MEASURE_ALL]);
		/* A thread of SCHED_IDLE has asked to wait. */
		if (!times->folded && times->who.policy != POLICY_IDLE)
			measures[MEASURE_WORST] = MAX(measures[MEASURE_WORST], ns);
	}
}

static void call_slow_if_mean_is(struct books *books, enum finding_kind kind, uint64_t mean_ns)
{
	uint64_t *measures = cost_at(books, kind)->measures;

	if (measures[MEASURE_ALL] >= mean_ns * books->summary->waits.count)
		measures[MEASURE_SLOW] = measures[MEASURE_ALL];
}

static void measure_budget(struct books *books)
{
	const struct summary *summary = books->summary;
	uint64_t *measures = cost_at(books, FINDING_BUDGET)->measures;
	bool used_it_up = summary->blame.ns[CAUSE_BUDGET] >=
			  OWN_BUDGET_SHARE * summary->blame.ns[CAUSE_CONTENTION];

	measures[MEASURE_SLOW] = used_it_up ? measures[MEASURE_ALL] : 0;
	if (used_it_up && summary->stalls)
		measures[MEASURE_EVENTS] = summary->stalls->counts[CAUSE_BUDGET];
}

static void book_waiting(struct books *books)
{
	const struct blame *blame = &books->summary->blame;

	book_throttles(books);
	find_starved(books);
	place_stalls(books);
	foreach_in_map (const struct holder, holder, &blame->holders) {
		book_wait(books, (struct cell){ .cause = CAUSE_CONTENTION, .holder = holder->key },
			  holder->ns);
	}
	for (int cause = 0; cause < CAUSES; cause++)
		if (cause != CAUSE_CONTENTION && cause != CAUSE_THROTTLED)
			book_wait(books, (struct cell){ .cause = cause }, blame->ns[cause]);
	foreach (part, &books->summary->parts)
		measure_slow_waits(books, *part);
	call_slow_if_mean_is(books, FINDING_IDLE_EXIT, SLOW_IDLE_EXIT_NS);
	call_slow_if_mean_is(books, FINDING_INTERRUPTS, SLOW_INTERRUPTS_NS);
	measure_budget(books);
	cost_at(books, FINDING_INTERRUPTS)->sources = blame->sources;
}

/* Running: interrupts, a hypervisor and reclaim also take the CPU from a thread that has it. */

static void book_running(struct books *books, const struct thread_times *times)
{
	const struct cell cell = { .account = ACTIVITY_RUNNING };
	uint64_t life_ns = lifetime_ns(times->ns), running_ns = times->ns[ACTIVITY_RUNNING];
	uint64_t own_ns = running_ns;
	struct cost *busy = cost_at(books, FINDING_CPU_BOUND);

	book(books, FINDING_INTERRUPTS, cell, take(&own_ns, times->interrupted_ns));
	book(books, FINDING_STEAL, cell, take(&own_ns, times->stolen_ns));
	book(books, FINDING_MEMORY, cell, take(&own_ns, times->reclaim_ns));
	sources_add_all(&cost_at(books, FINDING_INTERRUPTS)->sources, &times->interrupters, 1);
	if (times->folded || life_ns < NOTABLE_LIFE_SHARE * books->interval_ns ||
	    running_ns < MOSTLY_RUNNING_SHARE * life_ns ||
	    running_ns + times->ns[ACTIVITY_WAITING] < RESTLESS_SHARE * life_ns)
		return;
	book(books, FINDING_CPU_BOUND, cell, own_ns);
	tally_add(&busy->threads, &times->who, running_ns);
	busy->measures[MEASURE_EVENTS] +=
		running_ns >= RESTLESS_SHARE * life_ns && own_ns >= OWN_WORK_SHARE * life_ns;
}

/* Blocks. `left_ns` has what is not booked yet of each block_account() of the thread. */

static void sum_chains(struct books *books, const struct thread_times *times,
		       uint64_t left_ns[ACTIVITIES])
{
	foreach (total, &times->chains) {
		struct chain_total part = chain_total_since(total, books->summary->span.start_ns);

		part.ns = take(&left_ns[block_account(part.activity)], part.ns);
		if (part.ns && chain_totals_add(&books->ledger->chains, &part, true))
			books->has_failed = true;
	}
}

/* One such futex may be an idle pool's condition variable. A deadlock takes two. */
static bool is_deadlocked(const struct books *books, const struct thread_times *times)
{
	foreach (part, &books->summary->parts)
		if ((*part)->who.pid == times->who.pid &&
		    ((*part)->open_block.object == OBJECT_LIKE_MUTEX ||
		     (*part)->open_block.object == OBJECT_MUTEX) &&
		    (*part)->open_block.argument != times->open_block.argument)
			return true;
	return false;
}

/* The index of its cost, or 0 if the thread may just be waiting for work. */
static size_t cost_of_open_block(const struct books *books, const struct thread_times *times)
{
	const struct open_block *block = &times->open_block;
	unsigned int state = open_block_state(block);

	if (state == LINK_KERNEL_LOCK || state == LINK_PIPE)
		return state == LINK_PIPE ? books->open_pipes : books->open_kernel_locks;
	return state == ACTIVITY_LOCK &&
			       (block->object == OBJECT_MUTEX ||
				(block->object == OBJECT_LIKE_MUTEX && is_deadlocked(books, times)))
		       ? books->open_locks
		       : 0;
}

static void book_open_block(struct books *books, const struct thread_times *times, uint64_t left_ns)
{
	uint64_t least_ns = MIN(OPEN_LOCK_NS, (uint64_t)(OPEN_LOCK_SHARE * books->interval_ns));
	uint64_t ns = times->open_block.ns;
	size_t index =
		ns >= MAX(least_ns, LEAST_OPEN_LOCK_NS) ? cost_of_open_block(books, times) : 0;
	struct cost *cost = cost_at(books, index);

	if (!index)
		return;
	book(books, index, (struct cell){ .account = ACTIVITY_OTHER }, MIN(ns, left_ns));
	if (ns > cost->threads.most_ns)
		cost->open = times;
	tally_add(&cost->threads, &times->who, ns);
	cost->measures[MEASURE_EVENTS]++;
}

/* All of that time is lost, whether or not it was seen who ended it. */
static void book_stopped(struct books *books, const struct thread_times *times, uint64_t left_ns)
{
	struct cost *cost = cost_at(books, books->stopped);
	uint64_t open_ns =
		times->open_block.activity == ACTIVITY_STOPPED ? times->open_block.ns : 0;

	book(books, books->stopped, (struct cell){ .account = ACTIVITY_STOPPED }, left_ns);
	cost->measures[MEASURE_SLOW] += left_ns;
	if (open_ns < LONG_HOLDUP_NS)
		return;
	tally_add(&cost->threads, &times->who, open_ns);
	cost->measures[MEASURE_EVENTS]++;
}

static void book_disk(struct books *books, const struct thread_times *times, uint64_t left_ns)
{
	const uint64_t *ns = times->ns;
	uint64_t *measures = cost_at(books, FINDING_DISK)->measures;
	uint64_t with_work_ns = ns[ACTIVITY_RUNNING] + ns[ACTIVITY_WAITING] + ns[ACTIVITY_DISK] +
				ns[ACTIVITY_MEMORY];

	book(books, FINDING_DISK, (struct cell){ .account = ACTIVITY_DISK }, left_ns);
	measures[MEASURE_SLOW] += MIN(ns[PART_SLOW_DISK], left_ns);
	if (with_work_ns >= BUSY_SHARE * lifetime_ns(ns))
		measures[MEASURE_BUSY] += left_ns;
}

static void book_blocks(struct books *books, const struct thread_times *times)
{
	uint64_t left_ns[ACTIVITIES] = { 0 };

	for (int activity = FIRST_BLOCKED; activity < ACTIVITIES; activity++)
		left_ns[block_account(activity)] += times->ns[activity];
	sum_chains(books, times, left_ns);
	book_open_block(books, times, left_ns[ACTIVITY_OTHER]);
	book_stopped(books, times, left_ns[ACTIVITY_STOPPED]);
	book_disk(books, times, left_ns[ACTIVITY_DISK]);
	book(books, FINDING_MEMORY, (struct cell){ .account = ACTIVITY_MEMORY },
	     left_ns[ACTIVITY_MEMORY]);
}

static void book_chain(struct books *books, const struct chain_total *total)
{
	const struct chain *chain = &total->chain;
	bool is_usual = total->activity == ACTIVITY_POLL && total->most_ns < USUAL_CALL_NS &&
			!(chain->length && activity_is_imposed(chain_root(chain)->activity));
	const struct cost cost = {
		.kind = total->activity == LINK_KERNEL_LOCK ? FINDING_KERNEL_LOCK : FINDING_BLOCKED,
		.measures = { [MEASURE_SLOW] = is_usual ? 0 : total->ns,
			      [MEASURE_EVENTS] = total->most_ns >= LONG_HOLDUP_NS },
		.threads = { total->threads, total->longest_ns, total->blocked },
		.total = total,
		.state = total->activity,
	};

	book(books, add_cost(books, cost),
	     (struct cell){ .account = block_account(total->activity) }, total->ns);
}

static void measure_rereads(struct books *books)
{
	uint64_t *disk = cost_at(books, FINDING_DISK)->measures;

	if (cost_at(books, FINDING_MEMORY)->measures[MEASURE_ALL] >=
	    SHORT_OF_MEMORY_SHARE * books->interval_ns)
		disk[MEASURE_REREAD] = disk[MEASURE_ALL];
}

int ledger_build(struct ledger *ledger, const struct summary *summary)
{
	struct books books = { ledger, summary, span_length(summary->span),
			       .starved = blame_empty() };

	*ledger = (struct ledger){ .summary = summary };
	for (int kind = 0; kind < FINDING_KINDS; kind++)
		add_cost(&books, (struct cost){ .kind = kind });
	if (books.has_failed)
		return -ENOMEM;
	book_waiting(&books);
	books.open_locks =
		add_cost(&books, (struct cost){ FINDING_BLOCKED, .state = ACTIVITY_LOCK });
	books.open_kernel_locks =
		add_cost(&books, (struct cost){ FINDING_KERNEL_LOCK, .state = LINK_KERNEL_LOCK });
	books.open_pipes = add_cost(&books, (struct cost){ FINDING_BLOCKED, .state = LINK_PIPE });
	books.stopped =
		add_cost(&books, (struct cost){ FINDING_BLOCKED, .state = ACTIVITY_STOPPED });
	foreach (part, &summary->parts) {
		book_running(&books, *part);
		book_blocks(&books, *part);
	}
	foreach (total, &ledger->chains)
		book_chain(&books, total);
	measure_rereads(&books);
	blame_clear(&books.starved);
	return books.has_failed ? -ENOMEM : 0;
}

void ledger_release(struct ledger *ledger)
{
	free(ledger->cells.items);
	free(ledger->costs.items);
	free(ledger->chains.items);
}

int ledger_blame(const struct ledger *ledger, const struct cost *cost, struct blame *blame)
{
	foreach (cell, &ledger->cells) {
		if (&ledger->costs.items[cell->cost] != cost || cell->account != ACTIVITY_WAITING)
			continue;
		if (cell->cause != CAUSE_CONTENTION)
			blame->ns[cell->cause] += cell->ns;
		else if (blame_add_holder(blame, cell->holder, cell->ns))
			return -ENOMEM;
	}
	return 0;
}
