#include "explain/ranking.h"

enum {
	/* Comparing each with each is kept to the worst so many. */
	MOST_RELATED = 64
};

/* A program that only runs a lot, or is as slow as ever, has not been held up. */
static uint64_t own_harm(const struct report *report)
{
	foreach (finding, &report->findings)
		if (kinds[finding->kind].role != OF_OWN_WORK && !finding->is_usual)
			return finding_weight(finding);
	return 0;
}

static int worst_first(const void *left, const void *right)
{
	const struct report *a = *(struct report *const *)left, *b = *(struct report *const *)right;

	if (a->harm != b->harm)
		return COMPARE(b->harm, a->harm);
	if (a->findings.count != b->findings.count)
		return COMPARE(b->findings.count, a->findings.count);
	if (a->summary.ns[ACTIVITY_WAITING] != b->summary.ns[ACTIVITY_WAITING])
		return COMPARE(b->summary.ns[ACTIVITY_WAITING], a->summary.ns[ACTIVITY_WAITING]);
	return strcmp(a->subject, b->subject);
}

static bool has_process(const struct report *report, uint64_t pid)
{
	foreach (part, &report->summary.parts)
		if (pid && (*part)->who.pid == pid)
			return true;
	return false;
}

static bool waits_for(const struct report *waiter, const struct report *cause)
{
	const struct finding *first = waiter->findings.items;

	for (size_t i = 0; i < first->chain_length; i++)
		if (!first->chain[i].who.is_own && has_process(cause, first->chain[i].who.pid))
			return true;
	return false;
}

/* The finding in which it waits for a CPU mostly behind `other`, or NULL. */
static struct finding *finding_behind(const struct report *report, const struct report *other)
{
	foreach (finding, &report->findings)
		if (kinds[finding->kind].fields & HAS_HOLDERS && finding->holders.name_count &&
		    !finding->holders.names[0].is_own &&
		    has_process(other, finding->holders.names[0].pid))
			return finding;
	return NULL;
}

static void relate(struct report *report, struct report *other)
{
	struct finding *behind = finding_behind(report, other);

	if (report->harm >= other->harm && waits_for(report, other))
		other->harm = report->harm + 1;
	if (behind && finding_behind(other, report))
		behind->holds_up_culprit = service_is_seen(&report->summary.service) !=
							   service_is_seen(&other->summary.service)
						   ? service_is_seen(&other->summary.service)
						   : report->summary.ns[ACTIVITY_RUNNING] >
							     other->summary.ns[ACTIVITY_RUNNING];
}

void rank_reports(struct report **reports, size_t count)
{
	size_t related = 0;

	for (size_t i = 0; i < count; i++)
		reports[i]->harm = own_harm(reports[i]);
	qsort(reports, count, sizeof(reports[0]), worst_first);
	while (related < MIN(count, MOST_RELATED) && reports[related]->findings.count)
		related++;
	/* Each pass lifts a cause by one link. */
	for (int pass = 0; pass < MAX_LINKS; pass++)
		for (size_t i = 0; i < related; i++)
			for (size_t other = 0; other < related; other++)
				if (other != i)
					relate(reports[i], reports[other]);
	qsort(reports, related, sizeof(reports[0]), worst_first);
}
