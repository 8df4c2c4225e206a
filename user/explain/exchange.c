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
					       .first_step = event->step,
					       .weight = 1,
					       .start_ns = start_ns };
	return exchange;
}

struct exchange *exchange_keep(struct exchange *exchange)
{
	if (exchange)
		exchange->references++;
	return exchange;
}

static void let_go(struct exchange *exchange, struct exchange **unused)
{
	if (!exchange || --exchange->references)
		return;
	exchange->next_unused = *unused;
	*unused = exchange;
}

/* Services that notify each other in turn make a chain of any length, so there is no recursion. */
void exchange_drop(struct exchange *exchange)
{
	struct exchange *unused = NULL;

	let_go(exchange, &unused);
	while (unused) {
		exchange = unused;
		unused = exchange->next_unused;
		let_go(exchange->earlier_call, &unused);
		let_go(exchange->first_call, &unused);
		let_go(exchange->served, &unused);
		free(exchange);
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
