#include "explain/summary.h"

#include <errno.h>

struct summary summary_empty(struct time_span span)
{
	return (struct summary){ .span = span, .blame = blame_empty() };
}

void summary_release(struct summary *summary)
{
	free(summary->parts.items);
	row_release(&summary->waits);
	blame_clear(&summary->blame);
	stalls_free(summary->stalls);
	free(summary->open_waits.items);
}

int summary_add(struct summary *summary, const struct thread_times *times)
{
	const struct open_wait open = { times->who, times->open_ns };

	summary->threads += MAX(times->folded, 1);
	for (int counter = 0; counter < COUNTERS; counter++)
		summary->ns[counter] += times->ns[counter];
	if (!vector_push(&summary->parts, times) ||
	    (open.ns && !vector_push(&summary->open_waits, open)) ||
	    blame_add(&summary->blame, &times->blame))
		return -ENOMEM;
	return stalls_add(&summary->stalls, times->stalls, summary->span.start_ns);
}

static int longest_first(const void *a, const void *b)
{
	return COMPARE(((const struct open_wait *)b)->ns, ((const struct open_wait *)a)->ns);
}

int summary_finish(struct summary *summary)
{
	struct blame sample = summary->blame;
	int result;

	summary->blame = blame_empty();
	result = blame_add_scaled(&summary->blame, &sample, summary->ns[ACTIVITY_WAITING]);
	blame_clear(&sample);
	summary->waits.run_ns = summary->ns[ACTIVITY_RUNNING];
	vector_sort(&summary->open_waits, longest_first);
	return result;
}

uint64_t summary_blocked_ns(const struct summary *summary)
{
	return lifetime_ns(summary->ns) - summary_wanted_ns(summary);
}

uint64_t summary_wanted_ns(const struct summary *summary)
{
	return summary->ns[ACTIVITY_RUNNING] + summary->ns[ACTIVITY_WAITING];
}

double summary_wait_percent(const struct summary *summary)
{
	uint64_t waiting_ns = summary->ns[ACTIVITY_WAITING];

	return waiting_ns ? 100.0 * waiting_ns / summary_wanted_ns(summary) : 0;
}
