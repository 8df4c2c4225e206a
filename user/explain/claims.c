#include "explain/claims.h"

#include "explain/thresholds.h"

enum {
	ANSWERS_LOOKED_AT = 32
};

static bool is_free_within(const struct exchange *call, struct time_span span)
{
	return call && call->is_call && !call->is_claimed && call->end_ns &&
	       call->start_ns > span.start_ns && call->start_ns < span.end_ns &&
	       call->read_ns <= span.end_ns;
}

/* A thread that serves requests of its own has read the answer for one of those. */
static bool may_pass_on(const struct tracks *tracks, const struct exchange *call,
			const struct track *thread)
{
	const struct track *reader = tracks_find(tracks, call->reader);

	return reader == thread || thread->process->shares_requests || (reader && !reader->serves);
}

/*
 * An event loop may read several answers before it acts on any. The call that began first has the
 * best claim, as the others fit later requests too.
 */
static struct exchange *answered_just_before(const struct tracks *tracks,
					     const struct track *thread, struct time_span span)
{
	const struct marks *answers = &thread->process->answers;
	size_t end = marks_before(answers, span.end_ns);
	struct exchange *latest = NULL, *best = NULL;

	for (size_t i = end; i && end - i < ANSWERS_LOOKED_AT; i--) {
		struct exchange *call = answers->items[i - 1].exchange;

		if (!is_free_within(call, span) || call->read_ns + CALL_SLACK_NS < span.end_ns ||
		    !may_pass_on(tracks, call, thread))
			continue;
		if (!latest)
			latest = best = call;
		else if (call->end_ns > latest->start_ns && call->start_ns < best->start_ns)
			best = call;
	}
	return best;
}

static struct exchange *last_call(const struct tracks *tracks, const struct track *thread,
				  struct time_span span)
{
	struct exchange *call = answered_just_before(tracks, thread, span);
	const struct mark *mark = call ? NULL : mark_before(thread, span.end_ns);

	return mark && is_free_within(mark->exchange, span) ? mark->exchange : call;
}

/* An event loop interleaves the series of its requests, and one may take a call of another's. */
static bool follows_a_claimed_call(const struct track *thread, const struct exchange *call,
				   bool is_of_many)
{
	const struct marks *answers = &thread->process->answers;
	size_t count = marks_before(answers, call->start_ns);
	const struct exchange *before = count ? answers->items[count - 1].exchange : NULL;

	return before && before->is_claimed && (is_of_many || before->is_of_many) &&
	       before->read_ns + CALL_SLACK_NS >= call->start_ns &&
	       !memcmp(&before->peer, &call->peer, sizeof(call->peer));
}

/* Whether `call` is the last of a series that began within `span`, and that nobody has claimed. */
static bool ends_free_series(const struct tracks *tracks, const struct track *thread,
			     const struct exchange *call, struct time_span span)
{
	if (!call || !call->is_call || call->is_claimed || call->start_ns <= span.start_ns)
		return false;
	for (int count = 1; call && count < SERIES_OF_CALLS; count++) {
		span.end_ns = call->start_ns;
		call = answered_just_before(tracks, thread, span);
	}
	return call;
}

/*
 * Or it may follow another's series back to where that began. If that was only a call or two ago,
 * its own series shows as the one that was under way when the other request was read.
 */
static bool is_another_s_first(const struct tracks *tracks, const struct track *thread,
			       const struct exchange *call, const struct exchange *request)
{
	const struct mark *read = mark_before(thread, call->start_ns), *before;

	if (!read || read->type != MARK_READ || read->exchange == request ||
	    read->exchange->first_call != call)
		return false;
	before = mark_before(thread, read->time_ns);
	return request->call_count >= SERIES_OF_CALLS ||
	       (before && ends_free_series(tracks, thread, before->exchange,
					   (struct time_span){ request->read_ns, read->time_ns }));
}

void claim_calls(const struct tracks *tracks, struct exchange *request, const struct track *writer,
		 uint64_t now_ns)
{
	struct time_span span = { MAX(request->read_ns, request->written_ns), now_ns };
	struct exchange *claimed = request->earlier_call, **link = &request->earlier_call, *call;
	bool is_of_many = false;

	while (writer && request->call_count < MOST_CALLS && writer->process->answers.count &&
	       (call = last_call(tracks, writer, span))) {
		call->is_claimed = true;
		request->call_count++;
		*link = exchange_keep(call);
		link = &call->earlier_call;
		span.end_ns = call->start_ns;
		writer = tracks_find(tracks, call->writer);
		is_of_many = request->call_count >= SERIES_OF_CALLS;
		call->is_in_a_series =
			writer && (follows_a_claimed_call(writer, call, is_of_many) ||
				   is_another_s_first(tracks, writer, call, request));
	}
	*link = claimed;
	for (call = request->earlier_call; is_of_many && call != claimed; call = call->earlier_call)
		call->is_of_many = true;
}
