#include "cmd/ping/wakeups.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

static int shortest_first(const void *left, const void *right)
{
	const struct wakeup *a = left, *b = right;

	return COMPARE(a->total_ns, b->total_ns);
}

static size_t index_of(size_t count, unsigned int permille)
{
	return percentile_rank(count, permille) - 1;
}

/* One sample's split is noisy, so the median is split as the middle tenth of them are. */
static void split_median(const struct wakeup *sorted, size_t count, struct wakeup_figures *figures)
{
	double total_ns = 0, waking_ns = 0, queued_ns = 0;

	for (size_t i = index_of(count, 450); i <= index_of(count, 550); i++) {
		total_ns += sorted[i].total_ns;
		waking_ns += sorted[i].waking_ns;
		queued_ns += sorted[i].queued_ns;
	}
	total_ns = MAX(MAX(total_ns, waking_ns + queued_ns), 1);
	figures->waking_ns = (uint64_t)(figures->p50_ns * waking_ns / total_ns);
	figures->queued_ns = (uint64_t)(figures->p50_ns * queued_ns / total_ns);
	figures->rest_ns = figures->p50_ns - figures->waking_ns - figures->queued_ns;
}

int wakeups_summarise(struct wakeup *wakeups, size_t count, struct wakeup_figures *figures)
{
	qsort(wakeups, count, sizeof(*wakeups), shortest_first);
	*figures = (struct wakeup_figures){
		.count = count,
		.min_ns = wakeups[0].total_ns,
		.p50_ns = wakeups[index_of(count, 500)].total_ns,
		.p90_ns = wakeups[index_of(count, 900)].total_ns,
		.p99_ns = wakeups[index_of(count, 990)].total_ns,
		.max_ns = wakeups[count - 1].total_ns,
	};
	split_median(wakeups, count, figures);
	for (size_t i = 0; i < count; i++) {
		figures->seen += wakeups[i].was_seen;
		if (histogram_add(&figures->fine, fine_bucket(wakeups[i].total_ns), 1))
			return -ENOMEM;
	}
	return 0;
}
