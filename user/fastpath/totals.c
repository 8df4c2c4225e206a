#include "fastpath/totals.h"

#include <math.h>

#include "fastpath/window.h"

/* Fewer wakeups than this cost about a thousandth of a CPU. */
#define FEW_WAITS_PER_S 100
#define ENOUGH_HANDOFFS 20

static struct totals_mode *mode_of(struct totals *totals, const struct machine_status *during)
{
	if (during->roles[DISPATCHER].spin_ns || during->roles[WORKER].spin_ns)
		return &totals->spinning;
	return during->state == STATE_OFF ? &totals->off : &totals->paused;
}

void totals_add(struct totals *totals, const struct period *period,
		const struct machine_status *during)
{
	struct totals_mode *mode = mode_of(totals, during);
	uint64_t handoffs = 0;

	for (const struct period_role *role = period->roles; role < period->roles + ROLES; role++) {
		for (int i = 0; i < WINDOW_BUCKETS; i++)
			handoffs += role->latencies[i];
		for (int i = 0; i < GAP_BUCKETS; i++)
			totals->gaps[i] += role->won[i] + role->parked[i];
		if (period->untraced)
			handoffs += gaps_total(role->parked);
		totals->won += gaps_total(role->won);
		totals->lost += role->lost;
	}
	totals->reported = gaps_total(totals->gaps);
	totals->untraced_ns += period->untraced ? period->length_ns : 0;
	totals->ns += period->length_ns;
	totals->state_ns[during->state] += period->length_ns;
	totals->handoffs += handoffs;
	totals->could_run_beside |= period_parallel_cpus(period) > 1 || during->partner_outside;
	totals->near_quota_ns += during->near_quota ? period->length_ns : 0;
	totals->polling_ns += during->idle_poll.is_on ? period->length_ns : 0;
	totals->polling_wanted_ns += during->idle_poll.is_wanted ? period->length_ns : 0;
	if (!handoffs)
		return;
	mode->ns += period->length_ns;
	mode->handoffs += handoffs;
	mode->traced_ns += period->untraced ? 0 : period->length_ns;
	mode->cpu_ns += period->cpu_ns;
}

static double share(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : NAN;
}

static bool lowers_progress(const struct gain *gain)
{
	return gain_has_interval(gain) && ratio_of(&gain->progress).high < 1;
}

static enum advice advise_by_gain(const struct spin_summary *summary, const struct gain *gain)
{
	if (gain_raises_tail(gain))
		return ADVICE_TAIL;
	if (gain_has_benefit(gain) && gain_may_raise_tail(gain))
		return ADVICE_TAIL_IN_DOUBT;
	if (gain_has_benefit(gain) && summary->spinning_share < 0.6)
		return ADVICE_SPIN_AT_TIMES;
	if (gain_has_benefit(gain))
		return gain_raises_progress(gain) ? ADVICE_SPIN : ADVICE_SPIN_FOR_MEDIAN;
	if (gain_shortens_response(gain))
		return ADVICE_RESPONSE;
	return lowers_progress(gain) ? ADVICE_SLOWS : ADVICE_UNPROVEN;
}

static enum advice advise(const struct spin_summary *summary, const struct totals *totals,
			  const struct gain *gain, bool never)
{
	bool spins_win = summary->won_share >= 0.5;

	if (gain_has_benefit(gain) || (gain->pairs && spins_win))
		return advise_by_gain(summary, gain);
	if (!(summary->waits_per_s >= FEW_WAITS_PER_S))
		return summary->reported || !totals->handoffs ? ADVICE_FEW_WAITS : ADVICE_UNSEEN;
	if (!totals->could_run_beside)
		return ADVICE_ONE_CPU;
	if (!summary->reported)
		return ADVICE_UNSEEN;
	if (spins_win && summary->spinning_share >= 0.1)
		return ADVICE_UNPROVEN;
	/* Parked waits are longer than they would be with spinning, so a third is a fair start. */
	if (summary->short_share < 1.0 / 3)
		return ADVICE_LONG_WAITS;
	if (2 * totals->near_quota_ns > totals->ns)
		return ADVICE_QUOTA;
	if (never)
		return ADVICE_TRY;
	return isnan(summary->won_share) ? ADVICE_UNPROVEN : ADVICE_SPINS_FAIL;
}

static void add_mode(struct totals_mode *sum, const struct totals_mode *mode)
{
	sum->ns += mode->ns;
	sum->handoffs += mode->handoffs;
	sum->traced_ns += mode->traced_ns;
	sum->cpu_ns += mode->cpu_ns;
}

struct spin_summary totals_summary(const struct totals *totals, const struct gain *gain,
				   const struct fastpath_settings *settings)
{
	uint64_t waits = gaps_total(totals->gaps);
	struct spin_summary summary = {
		.reported = waits,
		.waits_per_s = 1e9 * share(waits ? waits : totals->handoffs, totals->ns),
		.short_share = share(gaps_within(totals->gaps, settings->max_spin_ns), waits),
		.won_share = share(totals->won, totals->won + totals->lost),
		.spinning_share = share(totals->spinning.ns, totals->spinning.ns + totals->off.ns),
		.parked = totals->paused,
	};

	/* With nobody known to follow, no decision is known to have made anybody spin. */
	add_mode(summary.reported ? &summary.spinning : &summary.parked, &totals->spinning);
	/* A pause has the same load as the spinning around it; `off` may be mere start-up. */
	if (!summary.reported || totals->paused.handoffs < ENOUGH_HANDOFFS ||
	    !totals->paused.traced_ns)
		add_mode(&summary.parked, &totals->off);
	summary.advice = advise(&summary, totals, gain, settings->never);
	return summary;
}

enum poll_advice totals_poll_advice(const struct totals *totals, const struct gain *gain)
{
	if (gain_raises_tail(gain))
		return POLL_TAIL;
	if (gain_has_benefit(gain) && gain_may_raise_tail(gain))
		return POLL_TAIL_IN_DOUBT;
	if (gain_has_benefit(gain))
		return gain_raises_progress(gain) ? POLL_FOR_PROGRESS : POLL_FOR_MEDIAN;
	if (lowers_progress(gain))
		return POLL_SLOWS;
	/* A program's start, or a gap in a saturating load, is no load of that kind. */
	if (totals->polling_wanted_ns <= totals->ns / 10 && gain->pairs < FEW_PAIRS)
		return POLL_NEVER_WANTED;
	return gain->pairs && !gain->events_per_s ? POLL_UNMEASURED : POLL_UNPROVEN;
}
