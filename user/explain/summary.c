#include "explain/summary.h"

#include <errno.h>

#include "explain/thresholds.h"

struct summary summary_empty(const struct interval *interval)
{
	return (struct summary){ .span = interval_span(interval),
				 .counted_ns = MAX(interval_counted_ns(interval), 1),
				 .blame = blame_empty() };
}

void summary_release(struct summary *summary)
{
	free(summary->parts.items);
	row_release(&summary->waits);
	blame_clear(&summary->blame);
	stalls_free(summary->stalls);
	free(summary->open_waits.items);
	service_release(&summary->service);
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

static int costliest_first(const void *left, const void *right)
{
	const struct peer_calls *a = left, *b = right;

	if (a->sum_ns != b->sum_ns)
		return COMPARE(b->sum_ns, a->sum_ns);
	return memcmp(&a->peer, &b->peer, sizeof(a->peer));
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
	vector_sort(&summary->service.calls, costliest_first);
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

double summary_cpus_used(const struct summary *summary)
{
	return (double)summary->ns[ACTIVITY_RUNNING] / MAX(span_length(summary->span), 1);
}

uint64_t summary_busy_cpus(const struct summary *summary)
{
	uint64_t cpus = 0;

	foreach (part, &summary->parts)
		cpus = MAX(cpus, (*part)->cpus);
	return summary->ns[ACTIVITY_RUNNING] >=
			       BUSY_CPUS_SHARE * (double)(cpus * span_length(summary->span))
		       ? cpus
		       : 0;
}
