#include "cmd/report/trend.h"

size_t trend_fit(struct trend *trend, struct time_span run)
{
	unsigned int shift = trend->shift;

	while ((run.end_ns >> shift) - (run.start_ns >> shift) >= TREND_SLOTS)
		shift++;
	if (shift != trend->shift || run.start_ns >> shift != trend->first) {
		struct trend wider = { .first = run.start_ns >> shift, .shift = shift };

		for (size_t i = 0; i < TREND_SLOTS; i++)
			if (trend->amounts[i] > 0)
				wider.amounts[((trend->first + i) >> (shift - trend->shift)) -
					      wider.first] += trend->amounts[i];
		*trend = wider;
	}
	return (run.end_ns >> shift) - trend->first + 1;
}

void trend_add(struct trend *trend, struct time_span run, struct time_span span, double amount)
{
	trend_fit(trend, run);
	for (uint64_t slot = span.start_ns >> trend->shift; slot <= (span.end_ns >> trend->shift);
	     slot++) {
		uint64_t inside_ns = MIN(span.end_ns, (slot + 1) << trend->shift) -
				     MAX(span.start_ns, slot << trend->shift);
		double part = span_length(span) ? (double)inside_ns / (double)span_length(span) : 1;

		trend->amounts[slot - trend->first] += (float)(amount * part);
	}
}
