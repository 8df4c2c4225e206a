#include "explain/summary.h"

#include <errno.h>

#include "base/units.h"

struct summary summary_empty(uint64_t span_ns)
{
	return (struct summary){
		.span_ns = span_ns,
		.blame = blame_empty(),
		.starved_blame = blame_empty(),
	};
}

void summary_release(struct summary *summary)
{
	row_release(&summary->waits);
	blame_clear(&summary->blame);
	blame_clear(&summary->starved_blame);
	stalls_free(summary->stalls);
	free(summary->open_waits.items);
	free(summary->blockages.items);
}

static void tally_add(struct thread_tally *tally, const struct identity *who, uint64_t ns,
		      uint64_t whole_ns)
{
	tally->threads++;
	tally->ns += ns;
	if (whole_ns > tally->most_ns) {
		tally->most_ns = whole_ns;
		tally->most = *who;
	}
}

static uint64_t lifetime_ns(const uint64_t ns[COUNTERS])
{
	uint64_t total_ns = 0;

	for (int activity = 0; activity < ACTIVITIES; activity++)
		total_ns += ns[activity];
	return total_ns;
}

static int add_open_wait(struct summary *summary, const struct thread_times *times)
{
	uint64_t here_ns = MIN(times->open_ns, times->ns[ACTIVITY_WAITING]);
	enum cause cause = blame_cause(&times->open_blame);

	if (!vector_push(&summary->open_waits, ((struct open_wait){ times->who, times->open_ns })))
		return -ENOMEM;
	/* A quota or a budget has a finding of its own, which says more. */
	if (times->open_ns < STARVED_NS || cause == CAUSE_THROTTLED || cause == CAUSE_BUDGET)
		return 0;
	tally_add(&summary->starved, &times->who, here_ns, times->open_ns);
	return blame_add_scaled(&summary->starved_blame, &times->open_blame, here_ns);
}

/* An event loop can be held up while the many workers beside it hide that in the sum. */
static void note_single_thread(struct summary *summary, const struct thread_times *times)
{
	uint64_t wanted_ns = times->ns[ACTIVITY_RUNNING] + times->ns[ACTIVITY_WAITING];

	if (times->who.policy == POLICY_IDLE || times->stalls || times->open_ns >= STARVED_NS)
		return;
	for (int cause = 0; cause < CAUSES; cause++) {
		uint64_t ns = MIN(times->slow_ns[cause], times->ns[ACTIVITY_WAITING]);

		if (ns < summary->span_ns / 4 || ns < wanted_ns / 4)
			continue;
		if (cause == CAUSE_CONTENTION &&
		    2 * blame_own_ns(&times->blame) < times->blame.ns[CAUSE_CONTENTION])
			summary->single_thread_neighbours = true;
		else
			summary->single_thread_causes |= 1U << cause;
	}
}

static void add_running(struct summary *summary, const struct thread_times *times)
{
	const uint64_t *ns = times->ns;
	uint64_t life_ns = lifetime_ns(ns), running_ns = ns[ACTIVITY_RUNNING];
	uint64_t taken_ns = times->interrupted_ns + times->stolen_ns + times->reclaim_ns;
	uint64_t own_ns = running_ns - MIN(running_ns, taken_ns);

	summary->interrupted_ns += MIN(times->interrupted_ns, running_ns);
	summary->stolen_ns += MIN(times->stolen_ns, running_ns);
	summary->reclaim_ns += MIN(times->reclaim_ns, running_ns);
	sources_add_all(&summary->interrupters, &times->interrupters, 1);
	if (2 * life_ns >= summary->span_ns && running_ns >= life_ns * 0.8 &&
	    running_ns + ns[ACTIVITY_WAITING] >= life_ns * 0.9) {
		tally_add(&summary->cpu_bound, &times->who, own_ns, running_ns);
		summary->is_surely_cpu_bound |=
			running_ns >= life_ns * 0.9 && own_ns >= life_ns * 0.75;
	}
	if (2 * (running_ns + ns[ACTIVITY_WAITING] + ns[ACTIVITY_DISK] + ns[ACTIVITY_MEMORY]) >=
	    life_ns)
		summary->busy_disk_ns += ns[ACTIVITY_DISK];
}

static int add_blocks(struct summary *summary, const struct thread_times *times)
{
	bool is_stopped = times->open_block_activity == ACTIVITY_STOPPED;
	/* A lock that is let go now and then shows in the chains, which say more. */
	uint64_t least_ns = is_stopped
				    ? STARVED_NS
				    : MAX(MIN(NS_PER_S, summary->span_ns * 4 / 5), 3 * STARVED_NS);

	if (times->open_block_ns >= least_ns)
		tally_add(is_stopped ? &summary->stopped : &summary->open_locks, &times->who,
			  MIN(times->open_block_ns, summary->span_ns), times->open_block_ns);
	foreach (blockage, &times->blockages)
		if (blockages_add(&summary->blockages, blockage, true))
			return -ENOMEM;
	return 0;
}

int summary_add(struct summary *summary, const struct thread_times *times)
{
	summary->threads++;
	for (int counter = 0; counter < COUNTERS; counter++)
		summary->ns[counter] += times->ns[counter];
	for (int cause = 0; cause < CAUSES; cause++)
		summary->slow_ns[cause] += times->slow_ns[cause];
	summary->slow_own_ns += times->slow_own_ns;
	if (times->limit.cgroup && times->blame.ns[CAUSE_THROTTLED] >= summary->limit_ns) {
		summary->limit = times->limit;
		summary->limit_ns = times->blame.ns[CAUSE_THROTTLED];
	}
	note_single_thread(summary, times);
	add_running(summary, times);
	return blame_add(&summary->blame, &times->blame) ||
			       stalls_add(&summary->stalls, times->stalls) ||
			       (times->open_ns && add_open_wait(summary, times)) ||
			       add_blocks(summary, times)
		       ? -ENOMEM
		       : 0;
}

static int longest_wait_first(const void *a, const void *b)
{
	return COMPARE(((const struct open_wait *)b)->ns, ((const struct open_wait *)a)->ns);
}

static int costliest_first(const void *a, const void *b)
{
	return COMPARE(((const struct blockage *)b)->ns, ((const struct blockage *)a)->ns);
}

int summary_finish(struct summary *summary)
{
	struct blame sample = summary->blame;
	int result;

	summary->blame = blame_empty();
	result = blame_add_scaled(&summary->blame, &sample, summary->ns[ACTIVITY_WAITING]);
	blame_clear(&sample);
	/* Slow waits are seldom left out of the sample, so they are not scaled up. */
	for (int cause = 0; cause < CAUSES; cause++)
		summary->slow_ns[cause] = MIN(summary->slow_ns[cause], summary->blame.ns[cause]);
	summary->waits.run_ns = summary->ns[ACTIVITY_RUNNING];
	vector_sort(&summary->open_waits, longest_wait_first);
	vector_sort(&summary->blockages, costliest_first);
	return result;
}

uint64_t summary_blocked_ns(const struct summary *summary)
{
	return lifetime_ns(summary->ns) - summary->ns[ACTIVITY_RUNNING] -
	       summary->ns[ACTIVITY_WAITING];
}

double summary_wait_percent(const struct summary *summary)
{
	uint64_t waiting_ns = summary->ns[ACTIVITY_WAITING];

	return waiting_ns ? 100.0 * waiting_ns / (waiting_ns + summary->ns[ACTIVITY_RUNNING]) : 0;
}
