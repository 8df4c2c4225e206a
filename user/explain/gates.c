#include "explain/gates.h"

#include <errno.h>

static uint64_t least_cost_ns(const struct summary *summary)
{
	return MAX(MIN(LEAST_COST_NS, (uint64_t)(LEAST_COST_SHARE * span_length(summary->span))),
		   1);
}

static double bar_load(const struct bar *bar, const struct cost *cost,
		       const struct summary *summary)
{
	double measure = cost->measures[bar->measure];
	double height_ns = MAX(least_cost_ns(summary), bar->least_ns);

	/* Half an event is none, and many are no more urgent than their time says. */
	if (bar->measure == MEASURE_EVENTS)
		return measure > 0 && cost->measures[MEASURE_ALL];
	if (bar->of_interval == 0)
		return 0;
	height_ns = MAX(height_ns, bar->of_interval * span_length(summary->span));
	return measure / MAX(height_ns, bar->of_wanted * summary_wanted_ns(summary));
}

double cost_load(const struct cost *cost, const struct summary *summary)
{
	const struct gate *gate = &kinds[cost->kind].gate;
	double load = bar_load(&gate->worst_thread, cost, summary);

	if (cost->is_superseded)
		return 0;
	for (size_t i = 0; i < MAX_BARS; i++)
		load = MAX(load, bar_load(&gate->total[i], cost, summary));
	return load;
}

static double typical_load(const struct cost *cost)
{
	const struct request_bars *bars = &kinds[cost->kind].gate.requests;

	return bars->typical_ns && cost->requests.count >= bars->fewest
		       ? (double)cost->requests.ns[TYPICAL] / bars->typical_ns
		       : 0;
}

static double tail_load(const struct cost *cost)
{
	const uint64_t *ns = cost->requests.ns;

	return cost->requests.count >= kinds[cost->kind].gate.requests.fewest
		       ? (double)(ns[SLOWEST] - MIN(ns[SLOWEST], ns[TYPICAL])) / TAIL_NS
		       : 0;
}

static double unsteady_load(const struct cost *cost)
{
	return kinds[cost->kind].gate.requests.is_steady ? 0 : typical_load(cost);
}

double cost_group_load(const struct cost *cost)
{
	return MAX(MAX(typical_load(cost), tail_load(cost)), cost->requests.is_felt);
}

double cost_request_load(const struct cost *cost)
{
	const struct request_bars *bars = &kinds[cost->kind].gate.requests;
	double load = cost_group_load(cost);

	if (!bars->single_ns || cost->requests.count < bars->fewest ||
	    cost->requests.worst_share < FELT_SHARE)
		return load;
	return MAX(load, (double)cost->requests.worst_ns / bars->single_ns);
}

struct candidate {
	const struct cost *cost;
	double load;
	bool *is_chosen;
};

struct candidates VECTOR_MEMBERS(struct candidate);

static int costliest_first(const void *left, const void *right)
{
	const struct cost *a = ((const struct candidate *)left)->cost;
	const struct cost *b = ((const struct candidate *)right)->cost;
	int order = COMPARE(b->measures[MEASURE_ALL], a->measures[MEASURE_ALL]);

	return order ? order : COMPARE(a, b);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->load != b->load ? COMPARE(b->load, a->load) : costliest_first(a, b);
}

static void choose_passing(struct candidates *candidates)
{
	uint64_t first_ns[FINDING_KINDS] = { 0 };
	unsigned int counts[FINDING_KINDS] = { 0 };

	vector_sort(candidates, costliest_first);
	foreach (candidate, candidates) {
		enum finding_kind kind = candidate->cost->kind;
		uint64_t ns = candidate->cost->measures[MEASURE_ALL];

		if (candidate->load < 1 || counts[kind] == MOST_OF_A_KIND ||
		    ns < MINOR_SHARE * first_ns[kind])
			continue;
		*candidate->is_chosen = true;
		counts[kind]++;
		first_ns[kind] = MAX(first_ns[kind], ns);
	}
}

static void choose_mixture(struct candidates *candidates)
{
	double total = 0, explained = 0;

	vector_sort(candidates, heaviest_first);
	foreach (candidate, candidates) {
		if (kinds[candidate->cost->kind].role == OF_OWN_WORK)
			candidate->load = 0;
		total += candidate->load;
		explained += *candidate->is_chosen ? candidate->load : 0;
	}
	foreach (candidate, candidates) {
		if (total < 1 || explained > EXPLAINED_SHARE * total)
			return;
		if (!*candidate->is_chosen && candidate->load > 0) {
			*candidate->is_chosen = true;
			explained += candidate->load;
		}
	}
}

static void choose_by_requests(struct candidates *candidates)
{
	static double (*const mixtures[])(const struct cost *) = { unsteady_load, tail_load };

	foreach (candidate, candidates)
		*candidate->is_chosen |= cost_request_load(candidate->cost) >= 1;
	for (size_t i = 0; i < ARRAY_SIZE(mixtures); i++) {
		foreach (candidate, candidates)
			candidate->load = mixtures[i](candidate->cost);
		choose_mixture(candidates);
	}
}

/* A quota lets all threads go at once, so they queue. More CPUs would only use it up sooner. */
static bool quota_makes_them_queue(const struct ledger *ledger, const bool *chosen)
{
	const struct cost *costs = ledger->costs.items;
	uint64_t throttled_ns = 0;

	for (size_t i = 0; i < ledger->costs.count; i++)
		if (chosen[i] && costs[i].kind == FINDING_THROTTLED)
			throttled_ns += costs[i].measures[MEASURE_ALL];
	return throttled_ns > QUOTA_BOUND_FACTOR * costs[FINDING_OWN_THREADS].measures[MEASURE_ALL];
}

int choose_costs(const struct ledger *ledger, bool *chosen)
{
	const struct cost *costs = ledger->costs.items;
	struct candidates candidates = { 0 };
	bool has_any = false;

	if (!vector_reserve(&candidates, ledger->costs.count))
		return -ENOMEM;
	for (size_t i = 0; i < ledger->costs.count; i++) {
		chosen[i] = false;
		candidates.items[candidates.count++] =
			(struct candidate){ &costs[i], cost_load(&costs[i], ledger->summary),
					    &chosen[i] };
	}
	choose_passing(&candidates);
	choose_mixture(&candidates);
	choose_by_requests(&candidates);
	free(candidates.items);
	chosen[FINDING_OWN_THREADS] &= !quota_makes_them_queue(ledger, chosen);
	/* Memory is what to change when its lack is why the program reads. */
	chosen[FINDING_MEMORY] |=
		chosen[FINDING_DISK] && costs[FINDING_DISK].measures[MEASURE_REREAD];
	for (size_t i = 0; i < ledger->costs.count; i++)
		has_any |= chosen[i];
	/* If no loss is large enough, a thread that never rests is still the limit. */
	chosen[FINDING_CPU_BOUND] |= !has_any && costs[FINDING_CPU_BOUND].measures[MEASURE_ALL] >=
							 least_cost_ns(ledger->summary);
	/* These say the same of it, and more. */
	chosen[FINDING_CPU_BOUND] &=
		!chosen[FINDING_WORK] && !chosen[FINDING_LONG_RUN] && !chosen[FINDING_SATURATED];
	return 0;
}
