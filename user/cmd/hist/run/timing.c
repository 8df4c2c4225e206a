#include "cmd/hist/run/timing.h"

struct timing timing_start(void)
{
	return (struct timing){
		.wait_at = TIMING_NOWHERE,
		.report_at = TIMING_NOWHERE,
		.first_stop = TIMING_NOWHERE,
	};
}

/* What the command line adds, pauses and removes is all set up before any time passes. */
static void add_change(struct timing *timing, size_t index, bool is_in_recipe,
		       const struct trigger_set *set)
{
	unsigned int counting = 0;

	for (unsigned int i = 0; i < set->trigger_count; i++)
		counting += !set->triggers[i]->paused || set->triggers[i]->is_switched;
	if (counting > timing->counting) {
		timing->first_stop = TIMING_NOWHERE;
		timing->has_workload = false;
	}
	if (counting < timing->counting && is_in_recipe && timing->first_stop == TIMING_NOWHERE)
		timing->first_stop = index;
	timing->counting = counting;
}

static void add_print(struct timing *timing, size_t index, bool has_table)
{
	timing->has_print |= timing->counting || timing->first_stop != TIMING_NOWHERE;
	if (!has_table || timing->counts_in_sleep || timing->wait_at != TIMING_NOWHERE)
		return;
	if (timing->has_workload && timing->first_stop != TIMING_NOWHERE)
		timing->wait_at = timing->first_stop;
	else if (timing->counting)
		timing->wait_at = index;
}

void timing_add(struct timing *timing, size_t index, const struct recipe_command *command,
		const struct event *event, const struct trigger_set *set)
{
	switch (command->kind) {
	case RECIPE_SHOW:
		add_print(timing, index, set_has_table_on(set, event));
		break;
	case RECIPE_SLEEP:
		timing->counts_in_sleep |= timing->counting && timing->wait_at == TIMING_NOWHERE;
		break;
	case RECIPE_SKIPPED:
		timing->has_workload |= timing->counting && timing->first_stop == TIMING_NOWHERE;
		break;
	default:
		add_change(timing, index, command->line, set);
	}
}

void timing_finish(struct timing *timing, const struct trigger_set *set)
{
	if (timing->has_print)
		return;
	if (!set->trigger_count)
		timing->report_at = timing->first_stop;
	if (!timing->counts_in_sleep && !timing->counting &&
	    (timing->has_workload || !set->trigger_count))
		timing->wait_at = timing->first_stop;
}
