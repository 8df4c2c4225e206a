#include "history/ration.h"

#include "base/array.h"
#include "base/units.h"

#define DAY_NS (86400 * NS_PER_S)
#define BURST_NS (3600 * NS_PER_S)
#define SMALLEST_RATIONED (UINT64_C(16) << 20)

/* In sizes of the history a day. Lines shrink to under an eighth, so they fill under one. */
static const double sizes_a_day[LINE_GROUPS][2] = {
	[LINES_OF_NAMES] = { 0.25, 0.5 },
	[LINES_OF_FINDINGS] = { 1, 3 },
	[LINES_OF_STALLS] = { 0.5, 1 },
	[LINES_OF_USUAL] = { 0.25, 0.75 },
};

struct rations rations_for(uint64_t history_size)
{
	struct rations rations = { 0 };

	for (int group = 0; group < LINE_GROUPS; group++)
		for (int is_service = 0; is_service < 2; is_service++)
			rations.items[group][is_service].ns_per_byte =
				DAY_NS / sizes_a_day[group][is_service] /
				MAX(history_size, SMALLEST_RATIONED);
	return rations;
}

bool ration_allows(const struct ration *ration, uint64_t now_ns)
{
	return ration->paid_until_ns < now_ns + BURST_NS;
}

void ration_charge(struct ration *ration, uint64_t bytes, uint64_t now_ns)
{
	ration->paid_until_ns =
		MAX(ration->paid_until_ns, now_ns) + (uint64_t)(bytes * ration->ns_per_byte);
}
