#include "stats/verdict.h"

#include "base/units.h"

/* Of the time that the program wanted a CPU. */
#define NEGLIGIBLE_PERCENT 1.0
#define TOLERABLE_PERCENT 5.0

#define TOLERABLE_P99_NS NS_PER_MS

const char *const verdict_names[VERDICTS] = {
	"no-waits", "fine", "neighbours", "own-threads", "throttled", "idle", "unknown",
};

enum verdict verdict_of(const struct row *waits, const struct blame *blame)
{
	uint64_t total_ns = blame_total_ns(blame);
	double percent = row_wait_percent(waits);
	/* Waking an idle CPU takes microseconds that no change of neighbours would save. */
	double held_up_percent =
		total_ns ? percent * (total_ns - blame->ns[CAUSE_IDLE]) / total_ns : percent;
	bool short_tail = row_percentile(waits, 990) < TOLERABLE_P99_NS;
	struct blame culprits = *blame;

	if (!waits->count)
		return VERDICT_NO_WAITS;
	if (percent < NEGLIGIBLE_PERCENT || (held_up_percent < TOLERABLE_PERCENT && short_tail))
		return VERDICT_FINE;
	if (short_tail)
		culprits.ns[CAUSE_IDLE] = 0;
	switch (blame_cause(&culprits)) {
	case CAUSE_CONTENTION:
		return 2 * blame_own_ns(blame) > blame->ns[CAUSE_CONTENTION] ? VERDICT_OWN_THREADS
									     : VERDICT_NEIGHBOURS;
	case CAUSE_THROTTLED:
		return VERDICT_THROTTLED;
	case CAUSE_IDLE:
		return VERDICT_IDLE;
	default:
		return VERDICT_UNKNOWN;
	}
}
