#include "explain/unseen_starts.h"

#include "explain/thresholds.h"
#include "explain/turns.h"

enum {
	ABSENCES_LOOKED_AT = 64
};

/*
 * A scan often catches a busy connection in mid-request, and the request that is there later is
 * another. It is the same only if its thread neither wrote nor took new input meanwhile, and either
 * hardly ran or left the connection alone while we watched.
 */
uint64_t suspected_since(const struct tracks *tracks, const struct connection *connection,
			 const struct track *thread, uint64_t now_ns)
{
	const struct time_span unseen = { connection->suspected_ns,
					  MIN(tracks->unwatched.end_ns, now_ns) };
	uint64_t running_ns = span_length(unseen);

	/* Events are read after a scan, which may have seen the next request already. */
	if (unseen.start_ns > now_ns)
		return 0;
	if (!unseen.start_ns || unseen.start_ns >= unseen.end_ns)
		return unseen.start_ns;
	if (thread && thread->wrote_unseen_ns > unseen.start_ns)
		return 0;
	for (size_t i = thread ? absences_before(thread, unseen.start_ns) : 0;
	     thread && i < thread->absences.count; i++) {
		const struct absence *absence = &thread->absences.items[i];

		if (absence->woken_ns > unseen.start_ns && absence->woken_ns < unseen.end_ns &&
		    absence->activity == ACTIVITY_POLL && absence->source != WAKE_BY_TIMER &&
		    was_idle_in(thread, absence))
			return 0;
		running_ns -= MIN(
			running_ns,
			span_length(span_clip(
				(struct time_span){ absence->left_ns, absence->back_ns }, unseen)));
	}
	return unseen.start_ns < tracks->unwatched.start_ns || running_ns < NEAR_NS
		       ? unseen.start_ns
		       : 0;
}

/* Since it last wrote, another thread has woken it from its wait for input. */
static bool was_asked(const struct track *thread, uint64_t before_ns)
{
	size_t end = absences_before(thread, before_ns);

	for (size_t i = end; i && end - i < ABSENCES_LOOKED_AT; i--) {
		const struct absence *absence = &thread->absences.items[i - 1];

		if (was_idle_in(thread, absence))
			return absence->waker_tid && absence->woken_ns > thread->wrote_unseen_ns;
	}
	return false;
}

/* No read was seen, so a thread that was held up as we looked again had the request already. */
static uint64_t held_up_since(const struct tracks *tracks, const struct connection *connection,
			      const struct track *writer, uint64_t now_ns)
{
	uint64_t since_ns = MIN(tracks->unwatched.end_ns, now_ns);

	if (!since_ns || !writer || writer->kernel_tid != connection->thread ||
	    !(connection->is_back_to_back || was_asked(writer, since_ns)))
		return 0;
	for (size_t i = absences_before(writer, since_ns), end = absences_before(writer, now_ns);
	     i < end; i++) {
		const struct absence *absence = &writer->absences.items[i];

		if (was_idle_in(writer, absence))
			return 0;
		since_ns = MIN(since_ns, absence->left_ns);
	}
	return since_ns;
}

uint64_t in_hand_since(const struct tracks *tracks, const struct connection *connection,
		       const struct track *writer, uint64_t now_ns)
{
	uint64_t scanned_ns = suspected_since(tracks, connection, writer, now_ns);
	uint64_t held_ns = held_up_since(tracks, connection, writer, now_ns);

	return scanned_ns && held_ns ? MIN(scanned_ns, held_ns) : scanned_ns ?: held_ns;
}

/* The client is known to have asked, or woke the writer. And the writer has not idled since. */
bool was_awaited(bool has_asked, const struct track *writer, struct time_span slept)
{
	size_t end = absences_before(writer, slept.end_ns);

	for (size_t i = end; i && end - i < ABSENCES_LOOKED_AT; i--) {
		const struct absence *absence = &writer->absences.items[i - 1];

		if (absence->back_ns + LONG_BLOCK_NS < slept.start_ns)
			break;
		if (was_idle_in(writer, absence))
			return absence->woken_ns < slept.start_ns + NEAR_NS &&
			       (absence->waker_tid || has_asked);
	}
	return has_asked;
}

/* The thread that made the last call that we saw wrote, and has been asleep on a socket since. */
uint64_t awaited_since(const struct tracks *tracks, const struct connection *connection,
		       uint64_t now_ns)
{
	const struct track *caller = tracks_find(tracks, connection->thread);
	size_t index = caller ? absences_before(caller, now_ns) : 0;
	const struct absence *block;

	if (!caller || index == caller->absences.count)
		return 0;
	block = &caller->absences.items[index];
	if (block->activity != ACTIVITY_POLL || block->object == OBJECT_LISTENER ||
	    block->left_ns >= tracks->unwatched.end_ns || block->woken_ns >= now_ns + NEAR_NS)
		return 0;
	return MAX(caller->wrote_unseen_ns, connection->left_open_ns) + NEAR_NS > block->left_ns
		       ? block->left_ns
		       : 0;
}

uint64_t called_at(const struct connection *connection, struct time_span stamped)
{
	if (span_length(stamped) >= UNSCANNED_NS)
		return connection->suspected_ns ? stamped.start_ns : 0;
	return connection->left_open_ns || stamped.start_ns > connection->last_ns ? stamped.start_ns
										  : 0;
}

/* Only what it was at as we looked again is surely for this request. */
uint64_t queued_until(uint64_t looked_ns, const struct track *writer, struct time_span request)
{
	uint64_t until_ns = looked_ns;

	if (!writer || until_ns <= request.start_ns || writer->process->shares_requests)
		return 0;
	for (size_t i = absences_before(writer, request.start_ns),
		    end = absences_before(writer, request.end_ns);
	     i < end; i++) {
		const struct absence *absence = &writer->absences.items[i];

		/* A start is only good to a tick, but what a timer began was not this request. */
		if (was_idle_in(writer, absence) &&
		    (absence->source != WAKE_BY_TIMER ||
		     absence->woken_ns > request.start_ns + LONG_BLOCK_NS))
			return 0;
		if (absence->back_ns > looked_ns)
			until_ns = MIN(until_ns, absence->left_ns);
	}
	return MAX(until_ns, request.start_ns);
}
