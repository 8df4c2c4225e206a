#include "explain/sampling.h"

#include "base/array.h"

/* At first, requests end whose start was not seen, and which are too short for a stamp to show. */
void sampling_begin(struct sampling *sampling, struct time_span pause, uint64_t window_ns,
		    uint64_t tick_ns)
{
	uint64_t lead_ns = MIN(2 * tick_ns, window_ns / 2);

	sampling->sample = (struct time_span){ pause.end_ns + lead_ns, pause.end_ns + window_ns };
	sampling->weight = 1 + (double)span_length(pause) / (window_ns - lead_ns);
}

void sampling_cut(struct sampling *sampling, uint64_t end_ns)
{
	sampling->sample = span_clip(sampling->sample, (struct time_span){ 0, end_ns });
}

uint32_t sampling_weigh(struct sampling *sampling, uint64_t now_ns)
{
	uint32_t weight;

	if (now_ns < sampling->sample.start_ns || now_ns >= sampling->sample.end_ns)
		return 1;
	weight = (uint32_t)(sampling->weight_left += sampling->weight);
	sampling->weight_left -= weight;
	return weight;
}

uint64_t sampling_take_made_up(struct sampling *sampling, uint64_t now_ns)
{
	uint64_t ns = span_length(span_clip(
		sampling->sample, (struct time_span){ sampling->made_up_until_ns, now_ns }));

	sampling->made_up_until_ns = now_ns;
	return ns ? (uint64_t)(ns * (sampling->weight - 1)) : 0;
}
