#include "explain/exchange.h"

#include "explain/thresholds.h"

struct exchange *exchange_new(const struct socket_event *event, uint64_t start_ns)
{
	struct exchange *exchange = malloc(sizeof(*exchange));

	if (exchange)
		*exchange = (struct exchange){ .references = 1,
					       .tag = event->tag,
					       .peer = event->peer,
					       .is_call = !(event->flags & SOCKET_IS_ACCEPTED),
					       .start_ns = start_ns };
	return exchange;
}

struct exchange *exchange_keep(struct exchange *exchange)
{
	if (exchange)
		exchange->references++;
	return exchange;
}

/* A request may have thousands of calls, so their list is not dropped by recursion. */
void exchange_drop(struct exchange *exchange)
{
	while (exchange && !--exchange->references) {
		struct exchange *earlier = exchange->earlier_call;

		exchange_drop(exchange->first_call);
		exchange_drop(exchange->served);
		free(exchange);
		exchange = earlier;
	}
}

void exchange_hold(struct exchange *exchange, struct time_span span, enum hold_reason reason)
{
	struct hold *last =
		exchange->hold_count ? &exchange->holds[exchange->hold_count - 1] : NULL;

	span.start_ns = MAX(span.start_ns, last ? last->span.end_ns : exchange->start_ns);
	if (span.end_ns < span.start_ns + SAME_MOMENT_NS)
		return;
	if (!last || (exchange->hold_count < HOLDS_KEPT &&
		      (last->reason != reason || span.start_ns > last->span.end_ns + NEAR_NS))) {
		exchange->holds[exchange->hold_count++] = (struct hold){ span, reason };
		return;
	}
	if (span_length(span) > span_length(last->span))
		last->reason = reason;
	last->span.end_ns = span.end_ns;
}
