#include "explain/poll_advice.h"

#include <errno.h>
#include <stdio.h>

#include "explain/shares.h"
#include "explain/thresholds.h"

static uint32_t busiest_process(const struct summary *summary)
{
	uint64_t most_ns = 0;
	uint32_t pid = 0;

	foreach (part, &summary->parts) {
		if ((*part)->ns[ACTIVITY_RUNNING] > most_ns && !(*part)->has_ended) {
			most_ns = (*part)->ns[ACTIVITY_RUNNING];
			pid = (*part)->who.pid;
		}
	}
	return pid;
}

static void word_command(const struct report *report, struct poll_advice_text *advice)
{
	const struct reports_opts *opts = &report->reports->opts;
	uint32_t pid = busiest_process(&report->summary);
	int at = snprintf(advice->command, sizeof(advice->command), "wakelat govern --idle-poll ");

	if (opts->group_option && !opts->keys.count)
		snprintf(advice->command + at, sizeof(advice->command) - at, "%s",
			 opts->group_option);
	else if (pid)
		snprintf(advice->command + at, sizeof(advice->command) - at, "-p %u", pid);
	else
		advice->share = 0;
}

int poll_advice_of(const struct report *report, struct poll_advice_text *advice)
{
	const struct latencies *requests = &report->summary.service.requests;
	struct shares shares;

	advice->share = 0;
	if (!report->reports->opts.can_poll || !requests->count ||
	    (double)requests->count * NS_PER_S <
		    POLLED_REQUESTS_PER_S * (double)report->summary.counted_ns)
		return 0;
	shares_of_group(&shares, requests, TYPICAL, report->reports->opts.names);
	for (const struct share *each = shares.items; each < shares.items + shares.count; each++)
		if (each->part == CAUSE_IDLE && each->ns > POLLED_SHARE * shares.total_ns)
			advice->share = (double)each->ns / (double)shares.total_ns;
	if (advice->share)
		word_command(report, advice);
	return string_pool_release(&shares.strings);
}
