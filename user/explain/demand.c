/*
 * The advice is the least quota that would hardly ever have stopped the cgroup's demand, wherever
 * the periods had begun.
 */
#include "explain/demand.h"

#include <errno.h>

#include "explain/thresholds.h"

/* Kept before the first, for requests that arrived in the interval before and end in this one. */
#define EARLIER_PERIODS 10
#define PAUSE_BINS ((size_t)(PAUSE_SHARE * PERIOD_BINS))

struct demand demand_empty(struct cpu_limit limit, uint64_t from_ns)
{
	return (struct demand){ limit, from_ns, from_ns, .users = blame_empty() };
}

void demand_release(struct demand *demand)
{
	free(demand->periods.items);
	blame_clear(&demand->users);
}

bool limit_equals(const struct cpu_limit *a, const struct cpu_limit *b)
{
	return a->cgroup == b->cgroup && a->quota_ns == b->quota_ns && a->period_ns == b->period_ns;
}

/* Counted from a start of a period. */
static uint64_t shifted(const struct cpu_limit *limit, uint64_t time_ns)
{
	return time_ns + limit->period_ns - limit->boundary_ns % limit->period_ns;
}

static uint64_t period_at(const struct cpu_limit *limit, uint64_t time_ns)
{
	return shifted(limit, time_ns) / limit->period_ns;
}

/* Makes room up to that period. */
static bool reach_period(struct demand *demand, uint64_t number)
{
	size_t wanted;

	if (!demand->periods.count)
		demand->first_period =
			MAX(period_at(&demand->limit, demand->from_ns), EARLIER_PERIODS) -
			EARLIER_PERIODS;
	if (number >= demand->first_period + MAX_PERIODS) {
		uint64_t first = number + 1 - MAX_PERIODS / 2;
		size_t gone = MIN(first - demand->first_period, demand->periods.count);

		demand->periods.count -= gone;
		if (gone)
			memmove(demand->periods.items, demand->periods.items + gone,
				demand->periods.count * sizeof(struct period_use));
		demand->first_period = first;
	}
	wanted = number < demand->first_period ? 0 : number - demand->first_period + 1;
	while (demand->periods.count < wanted)
		if (!vector_push(&demand->periods, (struct period_use){ 0 }))
			return false;
	return true;
}

static struct period_use *period_use(const struct demand *demand, uint64_t number)
{
	return number - demand->first_period < demand->periods.count
		       ? &demand->periods.items[number - demand->first_period]
		       : NULL;
}

int demand_add_run(struct demand *demand, uint64_t start_ns, uint64_t end_ns, bool ended_throttled)
{
	uint64_t period_ns = demand->limit.period_ns, at_ns = shifted(&demand->limit, start_ns);
	struct period_use *use = NULL;

	end_ns = shifted(&demand->limit, end_ns);
	if (!reach_period(demand, end_ns / period_ns))
		return -ENOMEM;
	while (at_ns < end_ns) {
		uint64_t into_ns = at_ns % period_ns, bin = into_ns * PERIOD_BINS / period_ns;
		uint64_t ns =
			MIN(howmany((bin + 1) * period_ns, PERIOD_BINS) - into_ns, end_ns - at_ns);

		use = period_use(demand, at_ns / period_ns);
		if (use)
			use->ns[bin] += (float)ns;
		at_ns += ns;
	}
	if (use && ended_throttled)
		use->was_throttled = true;
	return 0;
}

int demand_add_request(struct demand *demand, uint64_t arrival_ns, uint64_t work_ns)
{
	uint64_t period_ns = demand->limit.period_ns, at_ns = shifted(&demand->limit, arrival_ns);
	struct period_use *use;
	uint16_t *count;

	if (!demand->arrivals_from_ns)
		demand->arrivals_from_ns = MAX(demand->to_ns, 1);
	if (!reach_period(demand, at_ns / period_ns))
		return -ENOMEM;
	demand->work_ns += work_ns;
	demand->worked += work_ns > 0;
	use = period_use(demand, at_ns / period_ns);
	count = use ? &use->arrivals[at_ns % period_ns * PERIOD_BINS / period_ns] : NULL;
	if (count && *count < UINT16_MAX)
		++*count;
	return 0;
}

int demand_append(struct demand *into, const struct demand *next)
{
	if (next->periods.count &&
	    !reach_period(into, next->first_period + next->periods.count - 1))
		return -ENOMEM;
	for (size_t i = 0; i < next->periods.count; i++) {
		const struct period_use *more = &next->periods.items[i];
		struct period_use *use = period_use(into, next->first_period + i);

		if (!use)
			continue;
		for (size_t bin = 0; bin < PERIOD_BINS; bin++) {
			use->ns[bin] += more->ns[bin];
			use->arrivals[bin] =
				MIN(use->arrivals[bin] + more->arrivals[bin], UINT16_MAX);
		}
		use->was_throttled |= more->was_throttled;
	}
	if (!into->arrivals_from_ns || !next->arrivals_from_ns ||
	    next->arrivals_from_ns > into->to_ns)
		into->arrivals_from_ns = next->arrivals_from_ns;
	into->work_ns += next->work_ns;
	into->worked += next->worked;
	into->to_ns = next->to_ns;
	return blame_add(&into->users, &next->users);
}

bool demand_was_throttled(const struct demand *demand)
{
	foreach (use, &demand->periods)
		if (use->was_throttled)
			return true;
	return false;
}

/* The use of CPU without the throttled stretches: sums[N] is that of the first N bins. */
struct free_run {
	double *sums;
	size_t bins;
	size_t throttled_bins;
	size_t paused_bins;
	bool is_from_arrivals;
};

static double period_total_ns(const struct period_use *use)
{
	double total_ns = 0;

	for (size_t bin = 0; bin < PERIOD_BINS; bin++)
		total_ns += use->ns[bin];
	return total_ns;
}

static size_t bins_before_throttle(const struct period_use *use)
{
	double sum_ns = 0, total_ns = period_total_ns(use);
	size_t bins = 0;

	while (bins < PERIOD_BINS && (!use->was_throttled || sum_ns < USED_UP_SHARE * total_ns))
		sum_ns += use->ns[bins++];
	return bins;
}

static void add_period(struct free_run *run, const struct period_use *use)
{
	double before_ns = run->sums[run->bins], total_ns = period_total_ns(use);
	size_t bins = bins_before_throttle(use);

	for (size_t bin = 0; bin < bins; bin++, run->bins++)
		run->sums[run->bins + 1] = run->sums[run->bins] + use->ns[bin];
	run->sums[run->bins] = before_ns + total_ns;
	run->throttled_bins += PERIOD_BINS - bins;
}

static void count_pauses(struct free_run *run, double bin_ns)
{
	for (size_t bin = 0; bin + PAUSE_BINS <= run->bins; bin++)
		run->paused_bins +=
			run->sums[bin + PAUSE_BINS] - run->sums[bin] < PAUSED_BIN_SHARE * bin_ns;
}

/* The bins that `quota_ns` would take from the run, on average over all phases of the period. */
static double throttled_bins(const struct free_run *run, double quota_ns, double burst_ns)
{
	size_t total = 0;

	for (size_t start = 0; start < run->bins; start++) {
		/* A burst is what the period before has left over. */
		double before_ns = run->sums[start] - run->sums[start - MIN(start, PERIOD_BINS)];
		double most_ns =
			run->sums[start] + quota_ns + MIN(burst_ns, MAX(quota_ns - before_ns, 0));
		size_t used_up = start, end = MIN(run->bins, start + PERIOD_BINS);

		while (run->sums[end] > most_ns && run->sums[used_up + 1] <= most_ns)
			used_up++;
		if (run->sums[end] > most_ns)
			total += start + PERIOD_BINS - used_up;
	}
	return (double)total / PERIOD_BINS;
}

static uint64_t least_quota(const struct free_run *run, const struct cpu_limit *limit)
{
	double low_ns = (double)limit->quota_ns, high_ns = MAX(run->sums[run->bins], low_ns);

	while (high_ns - low_ns > low_ns / 100) {
		double middle_ns = (low_ns + high_ns) / 2;

		if (throttled_bins(run, middle_ns, (double)limit->burst_ns) >
		    THROTTLING_LEFT_SHARE * run->throttled_bins)
			low_ns = middle_ns;
		else
			high_ns = middle_ns;
	}
	return (uint64_t)(high_ns * QUOTA_MARGIN);
}

static void advise(struct free_run *run, const struct cpu_limit *limit, struct quota_advice *advice)
{
	uint64_t step_ns = MAX(limit->period_ns / 100, 1);

	count_pauses(run, (double)limit->period_ns / PERIOD_BINS);
	if (!run->is_from_arrivals &&
	    advice->throttled_periods >= NO_TOP_THROTTLED_SHARE * advice->periods &&
	    run->paused_bins < NO_TOP_PAUSED_SHARE * run->bins) {
		advice->outlook = QUOTA_NO_TOP;
		advice->quota_ns = (uint64_t)(run->sums[run->bins] * PERIOD_BINS / run->bins);
	} else {
		advice->outlook = QUOTA_SUGGESTED;
		advice->quota_ns = least_quota(run, limit);
	}
	advice->quota_ns = roundup(advice->quota_ns, step_ns);
}

/* The CPU time for each request, or 0 if requests are not what sets the pace. */
static double cost_of_a_request(const struct demand *demand, uint64_t first, uint64_t end)
{
	double used_ns = 0, arrivals = 0, throttled_arrivals = 0, throttled = 0, bins = 0;

	for (const struct period_use *use; first < end && (use = period_use(demand, first));
	     first++) {
		size_t before = bins_before_throttle(use);

		used_ns += period_total_ns(use);
		bins += PERIOD_BINS;
		throttled += PERIOD_BINS - before;
		for (size_t bin = 0; bin < PERIOD_BINS; bin++) {
			arrivals += use->arrivals[bin];
			throttled_arrivals += bin < before ? 0 : use->arrivals[bin];
		}
	}
	if (bins < FEWEST_QUOTA_PERIODS * PERIOD_BINS || !demand->worked || !arrivals ||
	    arrivals * demand->work_ns / demand->worked < REQUESTS_WORK_SHARE * used_ns ||
	    throttled_arrivals * bins < STEADY_ARRIVALS_SHARE * arrivals * throttled)
		return 0;
	return used_ns / arrivals;
}

static void follow_arrivals(struct free_run *run, const struct demand *demand, uint64_t first,
			    uint64_t end)
{
	double cost_ns;

	first = MAX(first, period_at(&demand->limit, demand->arrivals_from_ns) + 1);
	cost_ns = demand->arrivals_from_ns ? cost_of_a_request(demand, first, end) : 0;
	if (cost_ns == 0)
		return;
	run->is_from_arrivals = true;
	run->bins = 0;
	for (const struct period_use *use; first < end && (use = period_use(demand, first));
	     first++)
		for (size_t bin = 0; bin < PERIOD_BINS; bin++, run->bins++)
			run->sums[run->bins + 1] =
				run->sums[run->bins] + cost_ns * use->arrivals[bin];
}

int demand_advise(const struct demand *demand, struct quota_advice *advice)
{
	static const struct period_use unused;
	/* Only whole periods. */
	uint64_t first = MAX(period_at(&demand->limit, demand->from_ns) + 1, demand->first_period);
	uint64_t end = MIN(period_at(&demand->limit, demand->to_ns), first + MAX_PERIODS);
	struct free_run run = { 0 };

	*advice = (struct quota_advice){ .periods = end - MIN(first, end) };
	run.sums = calloc((size_t)advice->periods * PERIOD_BINS + 1, sizeof(*run.sums));
	if (!run.sums)
		return -ENOMEM;
	for (uint64_t number = first; number < end; number++) {
		const struct period_use *use = period_use(demand, number);

		add_period(&run, use ? use : &unused);
		advice->throttled_periods += use && use->was_throttled;
	}
	follow_arrivals(&run, demand, first, end);
	if (advice->periods >= FEWEST_QUOTA_PERIODS && run.throttled_bins && run.bins)
		advise(&run, &demand->limit, advice);
	free(run.sums);
	return 0;
}
