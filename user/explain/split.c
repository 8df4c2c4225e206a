#include "explain/split.h"

#include "explain/thresholds.h"

enum {
	COVERS_KEPT = 16,
	DEEPEST = 3, /* of backends behind backends, and of threads that work for others */
};

struct walk {
	struct past *past;
	const struct exchange *request;
	struct slices *slices;
	unsigned int depth;
	/* Pauses and holds, which take their time from whatever else the request was in. */
	struct time_span covers[COVERS_KEPT];
	size_t cover_count;
};

/* A stretch of the request between two moments at which it is known which thread had it. */
struct gap {
	struct time_span span;
	uint32_t first; /* the kernel's tids of those threads */
	uint32_t last;
	bool is_unread;		 /* so no thread has it until the end */
	struct slice_key parked; /* what it is in while no thread does anything for it */
};

/* A thread's time from when it took something up, or stopped being idle. */
struct turn {
	const struct track *thread;
	const struct mark *mark;    /* the last before its end; may be NULL */
	const struct absence *idle; /* the block before it; NULL if it begins with the mark */
	struct time_span span;
	size_t first; /* its absences */
	size_t end;
	uint64_t running_ns;
	bool is_ours;
};

static void split_at_depth(struct past *past, const struct exchange *request, unsigned int depth,
			   struct slices *slices);
static void walk_gap(struct walk *walk, const struct gap *gap);

/* Booking. */

static uint64_t uncovered_ns(const struct walk *walk, struct time_span span)
{
	uint64_t ns = span_length(span);

	for (size_t i = 0; i < walk->cover_count; i++)
		ns -= span_length(span_clip(walk->covers[i], span));
	return ns;
}

/* NULL if there is no time to book. */
static struct slice *book_ns(struct walk *walk, const struct slice_key *key, uint64_t ns)
{
	struct slice *slice = ns ? slices_add(walk->slices, key, ns) : NULL;

	walk->past->has_failed |= ns && !slice;
	return slice;
}

static struct slice *book(struct walk *walk, struct slice_key key, struct time_span span)
{
	return book_ns(walk, &key, uncovered_ns(walk, span));
}

/* `whole` is the stretch as it was measured, of which the request met a part. */
static void describe(struct slice *slice, struct time_span whole, const struct track *thread,
		     const struct chain *chain)
{
	if (!slice || span_length(whole) <= span_length(slice->longest))
		return;
	slice->longest = whole;
	if (thread)
		slice->thread = thread->who;
	if (chain)
		slice->chain = *chain;
}

static void key_by_chain(struct slice_key *key, const struct chain *chain)
{
	if (!chain->length)
		return;
	key->who = pool_key_of(&chain_root(chain)->who);
	key->root_state = chain_root(chain)->activity << 8 | chain_root(chain)->cause;
}

static uint64_t looked_since(const struct walk *walk)
{
	return MAX(walk->past->tracks->known_ns, walk->request->seen_since_ns);
}

/* From when the request's writer is known not to have served others unseen. */
static uint64_t runs_seen_since(const struct walk *walk, const struct track *thread)
{
	const struct exchange *request = walk->request;

	return request->silent_since_ns && thread->kernel_tid == request->writer
		       ? MIN(looked_since(walk), request->silent_since_ns)
		       : looked_since(walk);
}

static void book_unknown(struct walk *walk, struct time_span span)
{
	uint64_t looked_ns = MIN(MAX(looked_since(walk), span.start_ns), span.end_ns);

	book(walk, (struct slice_key){ .part = IN_UNKNOWN, .detail = BEFORE_WE_LOOKED },
	     (struct time_span){ span.start_ns, looked_ns });
	book(walk, (struct slice_key){ .part = IN_UNKNOWN },
	     (struct time_span){ looked_ns, span.end_ns });
}

static void book_wait(struct walk *walk, const struct track *thread, const struct absence *absence,
		      struct time_span within)
{
	struct time_span span =
		span_clip((struct time_span){ absence->woken_ns, absence->back_ns }, within);
	uint64_t left_ns = uncovered_ns(walk, span);
	double scale = left_ns ? (double)left_ns / span_length(span) : 0;
	struct blame blame = blame_empty();

	if (!left_ns)
		return;
	blame_absence(walk->past, thread, absence, span, &blame);
	foreach_in_map (const struct holder, holder, &blame.holders) {
		struct slice_key key = { .who = holder->key, .part = CAUSE_CONTENTION };

		book_ns(walk, &key, (uint64_t)(holder->ns * scale));
	}
	for (int cause = 0; cause < CAUSES; cause++) {
		struct slice_key key = { .part = cause };

		if (cause == CAUSE_INTERRUPTS)
			key.detail = blame.sources.items[0].source;
		if (cause != CAUSE_CONTENTION)
			book_ns(walk, &key, (uint64_t)(blame.ns[cause] * scale));
	}
	blame_clear(&blame);
}

/* Calls. */

/* Its server has no request to split, as with UDP. So it is what the thread that answered did. */
static struct chain chain_of_answerer(struct walk *walk, const struct exchange *call)
{
	const struct track *answerer = tracks_find(walk->past->tracks, call->answerer);
	const struct track *caller = tracks_find(walk->past->tracks, call->writer);
	struct chain chain = { 0 };

	if (answerer && caller)
		chain_of_holder(walk->past, caller, answerer, exchange_span(call), &chain);
	return chain;
}

/* The backend's own leading part, and what lay behind that. */
static struct chain chain_of_backend(struct walk *walk, const struct exchange *call)
{
	const struct track *server =
		call->served ? tracks_find(walk->past->tracks, call->served->writer) : NULL;
	struct slices slices = { 0 };
	struct chain chain = { 0 };
	const struct slice *leader;

	if (walk->depth == DEEPEST || walk->past->steps < 0 ||
	    span_length(exchange_span(call)) < NEAR_NS)
		return chain;
	if (!server)
		return chain_of_answerer(walk, call);
	chain.ns = span_length(exchange_span(call));
	split_at_depth(walk->past, call->served, walk->depth + 1, &slices);
	leader = slices.count ? slices_leader(&slices) : NULL;
	if (leader) {
		unsigned int part = leader->key.part;

		chain.links[chain.length++] = (struct link){
			.who = leader->thread.kernel_tid ? leader->thread : server->who,
			.ns = slices_ns(&slices, part),
			.activity = part_state(part),
			.cause = part < CAUSES ? part : 0,
			.behind = leader->key.who,
			.peer = leader->key.peer,
		};
		for (uint32_t i = 0; i < leader->chain.length && chain.length < MAX_LINKS; i++)
			chain.links[chain.length++] = leader->chain.links[i];
	}
	free(slices.items);
	return chain;
}

static struct slice_key key_of_hold(const struct exchange *exchange, enum hold_reason reason)
{
	struct slice_key key = { .peer = exchange->peer, .detail = reason, .part = IN_NETWORK };

	/* A client's port means nothing. */
	if (!exchange->is_call)
		key.peer.port = 0;
	return key;
}

static void book_call(struct walk *walk, const struct exchange *call, struct time_span span)
{
	struct slice_key key = { .peer = call->peer, .part = IN_BACKEND };
	struct chain chain = chain_of_backend(walk, call);
	uint64_t left_ns = uncovered_ns(walk, span);

	for (const struct hold *hold = call->holds; hold < call->holds + call->hold_count; hold++) {
		struct time_span held = span_clip(hold->span, span);

		left_ns -= uncovered_ns(walk, held);
		describe(book(walk, key_of_hold(call, hold->reason), held), hold->span, NULL, NULL);
	}
	key_by_chain(&key, &chain);
	describe(book_ns(walk, &key, left_ns),
		 call->end_ns ? exchange_span(call)
			      : (struct time_span){ call->start_ns, span.end_ns },
		 NULL, &chain);
}

/* Blocks. */

/* Of a thread with a request: it slept on one socket, from before we looked. */
static bool is_for_unseen_call(const struct walk *walk, const struct absence *block)
{
	return block->left_ns < looked_since(walk) && block->source == WAKE_BY_PACKET &&
	       block->object != OBJECT_LISTENER;
}

/* Workers that sleep or call as long as this request's own did are busy, and not held up. */
static bool is_steady(const struct walk *walk, enum part part, const struct absence *block)
{
	return part == IN_INTERNAL ||
	       ((part == IN_TIMER || part == IN_BACKEND) &&
		span_length(block_span(block)) <= UNUSUAL_FACTOR * slices_ns(walk->slices, part));
}

/*
 * A thread that hands work to one that serves nobody else, and waits for it, holds no lock. A wait
 * that merely timed out got nothing back.
 */
static bool may_be_handoff(const struct absence *block, const struct absence *last,
			   const struct track *waker)
{
	return block == last && block->waker_tid && !waker->serves &&
	       block->object != OBJECT_MUTEX && block->object != OBJECT_LIKE_MUTEX &&
	       span_length(block_span(block)) > SAME_MOMENT_NS;
}

/* A polled lock can be had without a wakeup. Its usual holder is named if that never blocked. */
static const struct track *holder_of(const struct walk *walk, const struct track *thread,
				     const struct absence *block)
{
	const struct track *usual = tracks_find(walk->past->tracks, thread->process->polled_waker);

	if (block->waker_tid || !usual || usual == thread ||
	    !is_on_futex(block, thread->process->polled_futex))
		return tracks_find(walk->past->tracks, block->waker_tid);
	for (size_t i = absences_before(usual, block->left_ns + SAME_MOMENT_NS);
	     i < usual->absences.count && usual->absences.items[i].left_ns < block->woken_ns; i++)
		if (usual->absences.items[i].activity != ACTIVITY_WAITING)
			return NULL;
	return usual;
}

/* A lock whose holder waits for the runtime is part of its pause. The chain then starts there. */
static const struct track *cut_at_stopper(const struct walk *walk, const struct track *thread,
					  struct chain *chain)
{
	for (uint32_t i = 1; i < chain->length; i++) {
		const struct track *stopper =
			tracks_find(walk->past->tracks, chain->links[i].who.kernel_tid);

		if (can_pause(stopper, thread)) {
			chain->length -= i;
			memmove(chain->links, chain->links + i,
				chain->length * sizeof(*chain->links));
			return stopper;
		}
	}
	return NULL;
}

static void book_held(struct walk *walk, const struct turn *turn, const struct absence *block,
		      struct time_span span, enum part part)
{
	const struct absence *last = last_of_lock_waits(turn->thread, block);
	const struct track *waker = holder_of(walk, turn->thread, last);
	struct time_span whole = { block->left_ns, last->woken_ns };
	struct slice_key key = { .part = part };
	const struct track *stopper;
	struct chain chain = { 0 };
	struct slice *slice;

	if (waker && chain_of_holder(walk->past, turn->thread, waker, whole, &chain) &&
	    part == IN_LOCK && turn->is_ours && may_be_handoff(block, last, waker) &&
	    walk->depth < DEEPEST) {
		walk->depth++;
		walk_gap(walk, &(struct gap){ span, .last = waker->kernel_tid,
					      .parked.part = IN_INTERNAL });
		walk->depth--;
		return;
	}
	if (part == IN_LOCK && (stopper = cut_at_stopper(walk, turn->thread, &chain))) {
		key.part = IN_PAUSE;
		waker = stopper;
	}
	if (part == IN_KERNEL_LOCK)
		key.detail = block->argument;
	key_by_chain(&key, &chain);
	slice = book(walk, key, span);
	describe(slice, whole, key.part == IN_PAUSE ? waker : turn->thread, &chain);
	if (slice && turn->is_ours)
		slice->thread_ns += uncovered_ns(walk, span);
}

/* The process whose exit or output a block awaited, if that serves no requests; else NULL. */
static const struct track *helper_of(const struct walk *walk, const struct track *thread,
				     const struct absence *block)
{
	const struct track *waker = tracks_find(walk->past->tracks, block->waker_tid);

	return waker && !is_for_a_lock(block) && !waker->serves &&
			       waker->process != thread->process && !waker->who.is_kernel_thread
		       ? waker
		       : NULL;
}

static void book_helper(struct walk *walk, const struct track *thread, const struct track *helper,
			const struct absence *block, struct time_span span)
{
	struct slice_key key = { .peer.protocol = PROTOCOL_HELPER, .part = IN_BACKEND };
	struct chain chain = { 0 };

	chain_of_holder(walk->past, thread, helper, block_span(block), &chain);
	key_by_chain(&key, &chain);
	describe(book(walk, key, span), block_span(block), NULL, &chain);
}

static void book_block(struct walk *walk, const struct turn *turn, const struct absence *block,
		       struct time_span within)
{
	struct time_span span = span_clip(block_span(block), within);
	struct slice_key key = { 0 };
	const struct track *helper;
	struct slice *slice;

	if (!uncovered_ns(walk, span))
		return;
	key.part = part_of_block(walk->past->tracks, turn->thread,
				 last_of_lock_waits(turn->thread, block));
	helper = key.part == IN_LOCK ? helper_of(walk, turn->thread, block) : NULL;
	if (helper)
		key.part = IN_BACKEND;
	if (!turn->is_ours && is_steady(walk, key.part, block)) {
		book(walk, (struct slice_key){ .detail = key.part, .part = IN_QUEUE }, span);
	} else if (helper) {
		book_helper(walk, turn->thread, helper, block, span);
	} else if (key.part == IN_BACKEND) {
		book_call(walk, awaited_call(turn->thread, block), span);
	} else if (is_for_unseen_call(walk, block) && key.part == IN_INTERNAL) {
		describe(book(walk, (struct slice_key){ .part = IN_BACKEND }, span),
			 block_span(block), NULL, NULL);
	} else if (key.part == IN_UNKNOWN) {
		book_unknown(walk, span);
	} else if (key.part == IN_LOCK || key.part == IN_KERNEL_LOCK || key.part == IN_PIPE ||
		   key.part == IN_PAUSE || key.part == IN_STOPPED) {
		book_held(walk, turn, block, span, key.part);
	} else {
		if (key.part == IN_NETWORK)
			key = key_of_hold(walk->request, HOLD_WINDOW);
		if (key.part == IN_DISK)
			key.detail = block->syscall;
		slice = book(walk, key, span);
		describe(slice, block_span(block), turn->thread, NULL);
		if (slice && turn->is_ours)
			slice->thread_ns += uncovered_ns(walk, span);
	}
}

/* Turns. */

static bool is_our_mark(const struct walk *walk, const struct mark *mark)
{
	const struct exchange *request = walk->request, *call = request->earlier_call;

	if (!mark || !mark->exchange)
		return false;
	if (mark->exchange == request || mark->exchange == request->first_call)
		return true;
	while (call && call->start_ns > mark->exchange->start_ns)
		call = call->earlier_call;
	return call == mark->exchange;
}

/* A thread that sends a log line, say, has not left its request. */
static const struct mark *deciding_mark(const struct walk *walk, const struct track *thread,
					uint64_t time_ns)
{
	const struct mark *mark = mark_before(thread, time_ns);

	if (mark && mark > thread->marks.items && mark->type == MARK_CALL &&
	    !is_our_mark(walk, mark) && is_our_mark(walk, mark - 1))
		return mark - 1;
	return mark;
}

/* A worker that gets requests from another thread has no mark to show that it has one in hand. */
static bool has_ours_in_hand(const struct walk *walk, const struct turn *turn,
			     const struct absence *block)
{
	const struct exchange *request = walk->request;
	const struct mark *mark = turn->mark;
	/* A start that was not seen is good to a tick. */
	bool may_be_later = request->start_ns < request->seen_since_ns &&
			    block->left_ns + LONG_BLOCK_NS > request->read_ns &&
			    block->woken_ns > request->read_ns + LONG_BLOCK_NS;

	if (!turn->is_ours || block->activity != ACTIVITY_LOCK ||
	    (block->left_ns < request->read_ns && !may_be_later) ||
	    turn->thread->process->shares_requests || block->object == OBJECT_OTHER ||
	    block->waker_tid == request->reader)
		return false;
	return !mark || mark->time_ns + SAME_MOMENT_NS < block->left_ns;
}

/* `leads_to_us`: the thread went on to answer the request, or to pass it on. */
static struct turn turn_before(struct walk *walk, const struct track *thread, uint64_t end_ns,
			       uint64_t from_ns, bool leads_to_us)
{
	struct turn turn = { thread, deciding_mark(walk, thread, end_ns), .is_ours = leads_to_us };
	uint64_t start_ns =
		MAX(turn.mark ? turn.mark->time_ns : 0, known_since(walk->past, thread));
	uint64_t absent_ns = 0;

	for (turn.first = turn.end = absences_before(thread, end_ns); turn.first; turn.first--) {
		const struct absence *absence = &thread->absences.items[turn.first - 1];

		if (absence->back_ns <= start_ns)
			break;
		if (is_idle_block(thread, absence, turn.mark) &&
		    !has_ours_in_hand(walk, &turn, absence))
			turn.idle = absence;
		if (turn.idle || absence->back_ns + LONGEST_TURN_NS < from_ns ||
		    --walk->past->steps < 0) {
			start_ns = absence->back_ns;
			break;
		}
		absent_ns += absence->back_ns - MAX(absence->left_ns, start_ns);
	}
	turn.span = (struct time_span){ MIN(start_ns, end_ns), end_ns };
	turn.running_ns = span_length(turn.span) - MIN(absent_ns, span_length(turn.span));
	if (!turn.idle && (has_in_hand(turn.mark) || is_our_mark(walk, turn.mark)))
		turn.is_ours = is_our_mark(walk, turn.mark);
	return turn;
}

/*
 * Before we looked, a thread may have served any number of requests in one run. That is unlikely
 * only if it had just been idle, and woke no client.
 */
static uint64_t unbroken_ns(const struct walk *walk, const struct turn *turn)
{
	if (turn->idle && turn->thread->wrote_unseen_ns < turn->span.start_ns + NEAR_NS)
		return turn->running_ns;
	return MIN(turn->running_ns,
		   turn->span.end_ns - MIN(turn->span.end_ns, runs_seen_since(walk, turn->thread)));
}

static struct slice_key key_of_running(const struct walk *walk, const struct turn *turn)
{
	bool is_for_another = !turn->idle && turn->mark;

	/* It may have been answering others for all of a long run that was not watched. */
	if (turn->is_ours && !turn->mark && walk->request->is_late &&
	    turn->running_ns >= LONG_RUN_NS &&
	    turn->span.start_ns + LONG_RUN_NS < runs_seen_since(walk, turn->thread))
		return (struct slice_key){ .detail = IN_WORK, .part = IN_QUEUE };
	/* From the wakeup to the read is the way to the request. */
	if (turn->is_ours || (turn->idle && turn->running_ns < SAME_MOMENT_NS))
		return (struct slice_key){ .part = IN_WORK };
	if (unbroken_ns(walk, turn) >= LONG_RUN_NS &&
	    (!is_for_another ||
	     turn->running_ns > UNUSUAL_FACTOR * slices_ns(walk->slices, IN_WORK)))
		return (struct slice_key){ .who = pool_key_of(&turn->thread->who),
					   .part = IN_LONG_RUN };
	return (struct slice_key){ .detail = IN_WORK, .part = IN_QUEUE };
}

/* If the switch that gave a thread its CPU was missed, its absence is logged only at the next. */
static uint64_t running_ns_in(struct walk *walk, const struct track *thread, struct time_span span)
{
	if (span_length(span) < LONG_RUN_NS ||
	    !logs_deny_run(walk->past->tracks->logs, thread->kernel_tid,
			   span.start_ns + span_length(span) / 2))
		return uncovered_ns(walk, span);
	book_unknown(walk, span);
	return 0;
}

static void book_turn(struct walk *walk, const struct turn *turn, struct time_span within)
{
	struct slice_key running = key_of_running(walk, turn);
	uint64_t at_ns = within.end_ns, running_ns = 0;
	struct slice *slice;

	for (size_t i = turn->end; i > turn->first && at_ns > within.start_ns; i--) {
		const struct absence *absence = &turn->thread->absences.items[i - 1];
		struct time_span before = { within.start_ns, MIN(absence->back_ns, at_ns) };

		running_ns += running_ns_in(
			walk, turn->thread,
			span_clip((struct time_span){ before.end_ns, at_ns }, within));
		book_wait(walk, turn->thread, absence, before);
		book_block(walk, turn, absence, before);
		at_ns = MAX(MIN(absence->left_ns, at_ns), within.start_ns);
	}
	running_ns +=
		running_ns_in(walk, turn->thread, (struct time_span){ within.start_ns, at_ns });
	slice = book_ns(walk, &running, running_ns);
	describe(slice,
		 turn->idle ? turn->span
			    : span_clip(turn->span,
					(struct time_span){ runs_seen_since(walk, turn->thread),
							    UINT64_MAX }),
		 turn->thread, NULL);
	if (slice && turn->is_ours)
		slice->thread_ns += running_ns;
}

/* Gaps. */

/* When the thread that had the request at the start of the gap turned to something else. */
static uint64_t end_of_first_turn(struct walk *walk, const struct track *thread,
				  struct time_span span)
{
	const struct mark *mark = mark_before(thread, span.start_ns + 1);
	size_t next = marks_before(&thread->marks, span.start_ns + 1);

	while (next < thread->marks.count && thread->marks.items[next].time_ns < span.end_ns &&
	       is_our_mark(walk, &thread->marks.items[next]))
		next++;
	if (next < thread->marks.count)
		span.end_ns = MIN(span.end_ns, thread->marks.items[next].time_ns);
	for (size_t i = absences_before(thread, span.start_ns); i < thread->absences.count; i++) {
		const struct absence *absence = &thread->absences.items[i];

		if (absence->left_ns >= span.end_ns)
			return span.end_ns;
		if (is_idle_block(thread, absence, mark) || --walk->past->steps < 0)
			return MAX(absence->left_ns, span.start_ns);
	}
	/* It may have gone to sleep since, and not yet have come back to log that. */
	return next < thread->marks.count ? span.end_ns : span.start_ns;
}

/* Its thread went idle before it was ready. So whatever that did earlier did not hold it up. */
static void book_parked(struct walk *walk, const struct gap *gap, const struct absence *idle,
			uint64_t end_ns)
{
	/* One sleep is one wait, although the sockets were not watched for all of it. */
	uint64_t seen_ns =
		MIN(looked_since(walk), MAX(idle->left_ns, walk->past->tracks->known_ns));
	struct slice_key key = gap->parked;
	const struct track *first = tracks_find(walk->past->tracks, gap->first);
	struct time_span span = { gap->span.start_ns, end_ns };

	if (first && known_since(walk->past, first) <= span.start_ns) {
		struct time_span had = { span.start_ns, end_of_first_turn(walk, first, span) };
		struct turn turn = turn_before(walk, first, had.end_ns, had.start_ns, true);

		had.start_ns = MAX(had.start_ns, turn.span.start_ns);
		book(walk, (struct slice_key){ .part = IN_WORK },
		     (struct time_span){ span.start_ns, had.start_ns });
		book_turn(walk, &turn, had);
		span.start_ns = had.end_ns;
	}
	if (end_ns < looked_since(walk))
		seen_ns = end_ns;
	if (seen_ns > span.start_ns) {
		book_unknown(walk, (struct time_span){ span.start_ns, seen_ns });
		span.start_ns = seen_ns;
	}
	if (is_for_unseen_call(walk, idle) && idle->left_ns + LONG_BLOCK_NS >= gap->span.start_ns)
		key = (struct slice_key){ .part = IN_BACKEND };
	describe(book(walk, key, span), span, NULL, NULL);
}

/* The thread of the same program that ended an idle block, and so passed work on; or NULL. */
static const struct track *dispatcher_of(const struct walk *walk, const struct turn *turn)
{
	const struct track *waker = tracks_find(walk->past->tracks, turn->idle->waker_tid);
	const struct identity *who = &turn->thread->who;

	if (!waker || turn->idle->source == WAKE_BY_SPAWN ||
	    waker->process == turn->thread->process)
		return turn->idle->source == WAKE_BY_PACKET ? NULL : waker;
	return turn->idle->source != WAKE_BY_PACKET && waker->who.cgroup == who->cgroup &&
			       !strncmp(waker->who.process, who->process, COMM_SIZE)
		       ? waker
		       : NULL;
}

/* Bytes lay unread while the thread that would read them slept. Returns when it fell asleep. */
static uint64_t book_unread_sleep(struct walk *walk, const struct turn *turn,
				  struct time_span within)
{
	struct time_span span = span_clip(block_span(turn->idle), within);
	struct slice_key key = { .part = IN_INTERNAL };

	if (span.start_ns == within.start_ns && span_length(span) < LONGEST_WAKEUP_NS &&
	    turn->idle->source != WAKE_BY_TIMER)
		key.part = CAUSE_IDLE;
	else if (turn->idle->activity == ACTIVITY_POLL && turn->idle->object != OBJECT_LISTENER)
		key = (struct slice_key){ .detail = IN_INTERNAL, .part = IN_QUEUE };
	book(walk, key, span);
	return MIN(span.start_ns, within.end_ns);
}

static void walk_gap(struct walk *walk, const struct gap *gap)
{
	const struct track *thread = tracks_find(walk->past->tracks, gap->last);
	struct time_span left = gap->span;
	bool leads_to_us = !gap->is_unread;

	while (left.end_ns > left.start_ns) {
		struct turn turn;

		if (!thread || left.end_ns <= known_since(walk->past, thread) ||
		    --walk->past->steps < 0) {
			book_unknown(walk, left);
			return;
		}
		turn = turn_before(walk, thread, left.end_ns, left.start_ns, leads_to_us);
		book_turn(walk, &turn, span_clip(turn.span, left));
		left.end_ns = MAX(turn.span.start_ns, left.start_ns);
		leads_to_us = !gap->is_unread && (turn.idle || is_our_mark(walk, turn.mark));
		if (!turn.idle || left.end_ns == left.start_ns)
			continue;
		book_wait(walk, thread, turn.idle, left);
		left.end_ns = MAX(turn.idle->woken_ns, left.start_ns);
		if (dispatcher_of(walk, &turn)) {
			thread = dispatcher_of(walk, &turn);
		} else if (gap->is_unread) {
			left.end_ns = book_unread_sleep(walk, &turn, left);
		} else {
			book_parked(walk, gap, turn.idle, left.end_ns);
			return;
		}
	}
}

/* The whole. */

static void cover(struct walk *walk, struct slice_key key, struct time_span whole,
		  const struct track *thread, const struct chain *chain)
{
	struct time_span span = span_clip(whole, exchange_span(walk->request));

	for (const struct time_span *known = walk->covers; known < walk->covers + walk->cover_count;
	     known++)
		if (span_length(span_clip(*known, span)))
			span = span_clip(span,
					 known->start_ns <= span.start_ns
						 ? (struct time_span){ known->end_ns, UINT64_MAX }
						 : (struct time_span){ 0, known->start_ns });
	if (!span_length(span) || walk->cover_count == COVERS_KEPT)
		return;
	describe(book(walk, key, span), whole, thread, chain);
	walk->covers[walk->cover_count++] = span;
}

static void book_covers(struct walk *walk, const struct track *writer)
{
	const struct exchange *request = walk->request;

	foreach (pause, &writer->process->pauses) {
		const struct track *stopper = tracks_find(walk->past->tracks, pause->stopper);
		struct slice_key key = { .part = IN_PAUSE };
		struct chain chain = { 0 };

		if (!spans_overlap(pause->span, exchange_span(request)) ||
		    (pause->is_barrier && stopper && stopper->serves))
			continue;
		if (stopper)
			chain_of_holder(walk->past, stopper, stopper, pause->span, &chain);
		key_by_chain(&key, &chain);
		cover(walk, key, pause->span, stopper, &chain);
	}
	for (unsigned int i = 0; i < request->hold_count; i++)
		cover(walk, key_of_hold(request, request->holds[i].reason), request->holds[i].span,
		      NULL, NULL);
}

/* From a call's start to `gap`'s end. The gap then ends at that start. */
static void walk_call(struct walk *walk, const struct exchange *call, struct gap *gap)
{
	struct time_span span = span_clip(exchange_span(call), gap->span);
	uint64_t read_ns = MIN(MAX(call->read_ns, span.end_ns), gap->span.end_ns);

	walk_gap(walk, &(struct gap){ { read_ns, gap->span.end_ns },
				      call->reader,
				      gap->last,
				      .parked = gap->parked });
	walk_gap(walk, &(struct gap){
			       { span.end_ns, read_ns }, .last = call->reader, .is_unread = true });
	book_call(walk, call, span);
	gap->span.end_ns = span.start_ns;
	gap->last = call->writer;
	/* Calls that share a connection cannot be told apart, so the one before may be ours too. */
	if (call->is_on_stream || call->is_in_a_series)
		gap->parked = (struct slice_key){ .peer = call->peer, .part = IN_BACKEND };
}

static void split_at_depth(struct past *past, const struct exchange *request, unsigned int depth,
			   struct slices *slices)
{
	const struct track *writer = tracks_find(past->tracks, request->writer);
	const struct exchange *first_call = request->first_call;
	struct walk walk = { past, request, slices, .depth = depth };
	struct time_span whole = exchange_span(request);
	struct gap gap = { span_clip((struct time_span){ request->read_ns, request->written_ns },
				     whole),
			   request->reader, request->writer, .parked.part = IN_INTERNAL };
	uint64_t left_ns = span_length(whole);

	gap.span.start_ns = MIN(gap.span.start_ns, whole.end_ns);
	gap.span.end_ns = MIN(gap.span.end_ns, whole.end_ns);
	if (writer)
		book_covers(&walk, writer);
	book(&walk, key_of_hold(request, HOLD_CONGESTION),
	     (struct time_span){ gap.span.end_ns, whole.end_ns });
	for (const struct exchange *call = request->earlier_call; call; call = call->earlier_call)
		if (call->start_ns < gap.span.end_ns)
			walk_call(&walk, call, &gap);
	if (first_call && !first_call->is_claimed && first_call->end_ns &&
	    MAX(first_call->start_ns, first_call->read_ns) < gap.span.end_ns)
		walk_call(&walk, first_call, &gap);
	walk_gap(&walk, &gap);
	walk_gap(&walk, &(struct gap){ { whole.start_ns, gap.span.start_ns },
				       .last = request->reader,
				       .is_unread = true });
	/* Scaling a wait's blame rounds down. */
	foreach (slice, slices)
		left_ns -= slice->ns;
	if (slices->count)
		slices->items[slices_leader(slices) - slices->items].ns += left_ns;
}

void split_request(struct past *past, const struct exchange *request, struct slices *slices)
{
	split_at_depth(past, request, 0, slices);
}
