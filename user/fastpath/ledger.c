#include "fastpath/ledger.h"

#include <math.h>

#include "fastpath/window.h"

/* Fewer wakeups than this cost about a thousandth of a CPU. */
#define FEW_WAITS_PER_S 100
#define ENOUGH_HANDOFFS 20

static struct ledger_mode *mode_of(struct ledger *ledger, const struct machine_status *during)
{
	if (during->sides[DISPATCHER].spin_ns || during->sides[WORKER].spin_ns)
		return &ledger->spinning;
	return during->state == STATE_OFF ? &ledger->off : &ledger->resting;
}

void ledger_add(struct ledger *ledger, const struct period *period,
		const struct machine_status *during)
{
	struct ledger_mode *mode = mode_of(ledger, during);
	uint64_t handoffs = 0;

	for (const struct period_side *side = period->sides; side < period->sides + SIDES; side++) {
		for (int i = 0; i < WINDOW_BUCKETS; i++)
			handoffs += side->latencies[i];
		for (int i = 0; i < GAP_BUCKETS; i++)
			ledger->gaps[i] += side->won[i] + side->parked[i];
		if (period->untraced)
			handoffs += gaps_total(side->parked);
		ledger->won += gaps_total(side->won);
		ledger->lost += side->lost;
	}
	ledger->reported = gaps_total(ledger->gaps);
	ledger->untraced_ns += period->untraced ? period->length_ns : 0;
	ledger->ns += period->length_ns;
	ledger->state_ns[during->state] += period->length_ns;
	ledger->handoffs += handoffs;
	if (period->cpus > ledger->most_cpus)
		ledger->most_cpus = period->cpus;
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

static enum advice advise(const struct summary *summary, const struct ledger *ledger, bool never)
{
	if (!(summary->waits_per_s >= FEW_WAITS_PER_S))
		return summary->reported || !ledger->handoffs ? ADVICE_FEW_WAITS : ADVICE_UNSEEN;
	if (ledger->most_cpus < 2)
		return ADVICE_ONE_CPU;
	if (!summary->reported)
		return ADVICE_UNSEEN;
	if (summary->won_share >= 0.5 && summary->spinning_share >= 0.1)
		return summary->spinning_share >= 0.6 ? ADVICE_SPIN : ADVICE_SPIN_AT_TIMES;
	/* Parked waits are longer than they would be with spinning, so a third is a fair start. */
	if (summary->short_share < 1.0 / 3)
		return ADVICE_LONG_WAITS;
	return never ? ADVICE_TRY : ADVICE_SPINS_FAIL;
}

struct summary ledger_summary(const struct ledger *ledger, const struct fastpath_settings *settings)
{
	uint64_t waits = gaps_total(ledger->gaps);
	uint64_t busy_ns = ledger->spinning.ns + ledger->off.ns + ledger->resting.ns;
	struct summary summary = {
		.reported = waits,
		.waits_per_s = 1e9 * share(waits ? waits : ledger->handoffs, ledger->ns),
		.short_share = share(gaps_within(ledger->gaps, settings->max_spin_ns), waits),
		.won_share = share(ledger->won, ledger->won + ledger->lost),
		.spinning_share = share(ledger->spinning.ns, busy_ns),
		.spinning = ledger->spinning,
		/* A rest has the same load as the spinning around it; `off` may be mere start-up.
		 */
		.parked =
			ledger->resting.handoffs >= ENOUGH_HANDOFFS ? ledger->resting : ledger->off,
	};

	summary.advice = advise(&summary, ledger, settings->never);
	return summary;
}
