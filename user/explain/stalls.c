#include "explain/stalls.h"

#include <errno.h>
#include <stdlib.h>

static struct stalls *stalls_made(struct stalls **stalls)
{
	if (!*stalls && (*stalls = malloc(sizeof(**stalls))))
		**stalls = (struct stalls){ .blame = blame_empty(), .start_ns = UINT64_MAX };
	return *stalls;
}

/* Threads that stall at the same time have met one incident. */
static void add_incident(struct stalls *stalls, struct time_span span)
{
	if (span_length(span) > span_length(stalls->longest))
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
	/* What came before the attach has no blame. */
	stalls->start_ns =
		MIN(stalls->start_ns, span_ending_at(wait.end_ns, blame_total_ns(blame)).start_ns);
	return blame_add(&stalls->blame, blame);
}

int stalls_add(struct stalls **into, const struct stalls *from, uint64_t from_ns)
{
	struct stalls *stalls = from ? stalls_made(into) : NULL;

	if (!stalls)
		return from ? -ENOMEM : 0;
	for (int cause = 0; cause < CAUSES; cause++)
		stalls->counts[cause] += from->counts[cause];
	if (!from->incident_count)
		return 0;
	add_incident(stalls, from->longest);
	for (uint32_t i = 0; i < from->incident_count; i++)
		add_incident(stalls, from->incidents[i]);
	stalls->start_ns = MIN(stalls->start_ns, MAX(from->start_ns, from_ns));
	return blame_add_scaled(&stalls->blame, &from->blame,
				time_since(blame_total_ns(&from->blame), from->start_ns, from_ns));
}

void stalls_free(struct stalls *stalls)
{
	if (stalls)
		blame_clear(&stalls->blame);
	free(stalls);
}
