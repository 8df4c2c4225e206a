#include "explain/unseen.h"

#include <inttypes.h>
#include <stdio.h>

#define add(list, ...)                                                                             \
	snprintf((list)->items[(list)->count++], sizeof((list)->items[0]), __VA_ARGS__)

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void add_requests(struct unseen_list *list, const struct service *service,
			 const struct interval *interval)
{
	if (!service_is_seen(service))
		add(list, "any request, so it is judged by its threads");
	if (interval_seen_share(interval) < 1 && !(interval->blind_spots & BLIND_TO_NEW_CPUS))
		add(list,
		    "quick requests%s for %.0f%% of the time, as they came too fast; their count "
		    "is scaled up",
		    interval->softirqs_unseen_ns ? " and soft interrupts" : "",
		    100 - 100 * interval_seen_share(interval));
	if (service->streams)
		add(list, "requests on %" PRIu64 " stream%s; only how long bytes lay unread",
		    service->streams, plural(service->streams));
	if (service->open.unproven)
		add(list, "whether an answer is owed on %" PRIu64 " connection%s",
		    service->open.unproven, plural(service->open.unproven));
	if (service->doubtful)
		add(list, "whether %" PRIu64 " late write%s answered anything", service->doubtful,
		    plural(service->doubtful));
}

struct unseen_list unseen_of(const struct summary *summary, const struct interval *interval)
{
	static const struct {
		enum blind_spot spot;
		const char *words;
	} spots[] = {
		{ BLIND_TO_REQUESTS, "requests, which were left out" },
		{ BLIND_IN_LOCKDOWN, "requests, as the kernel is locked down" },
		{ BLIND_TO_UNIX_AND_UDP,
		  "Unix sockets and UDP, for which this kernel gave no hook" },
		{ BLIND_TO_OPEN_REQUESTS, "open requests, as looking would have cost too much" },
		{ BLIND_TO_CONNECTIONS, "connections beyond the first 131,072" },
		{ BLIND_TO_KERNEL_LOCKS, "kernel locks, for which this kernel has no hook" },
		{ BLIND_TO_STEAL, "steal time, which this kernel does not account or is not told" },
		{ BLIND_TO_REFAULTS, "which reads were of evicted pages, as PSI is off" },
		{ BLIND_TO_EARLIER_WAITS,
		  "waits from before the start, which this kernel does not stamp" },
		{ BLIND_TO_WAKERS, "wakers, as this kernel does not show its interrupts" },
		{ BLIND_TO_NEW_CPUS,
		  "requests, and causes on CPUs that were added; start wakelat again" },
	};
	struct unseen_list list = { 0 };

	if (!(interval->blind_spots & (BLIND_TO_REQUESTS | BLIND_IN_LOCKDOWN)) && summary->threads)
		add_requests(&list, &summary->service, interval);
	for (size_t i = 0; i < ARRAY_SIZE(spots); i++)
		if (interval->blind_spots & spots[i].spot)
			add(&list, "%s", spots[i].words);
	return list;
}
