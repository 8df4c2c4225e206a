#include "explain/usual.h"

#include <errno.h>

#include "explain/shares.h"
#include "explain/thresholds.h"

int outline_of(const struct latencies *latencies, const struct namer *names,
	       struct outline *outline, struct peer_text *backend)
{
	struct shares shares;

	*outline = (struct outline){ latencies->count, latencies_percentile(latencies, 500),
				     .p99_ns = latencies_percentile(latencies, 990) };
	*backend = (struct peer_text){ "" };
	shares_of_group(&shares, latencies, SLOWEST, names);
	for (size_t i = 0; i < MIN(shares.count, OUTLINED_PARTS); i++) {
		const struct share *share = &shares.items[i];

		outline->parts[i] = (struct outlined_part){ share->part, share->ns };
		if (share->part == IN_BACKEND && share->peer)
			snprintf(backend->text, sizeof(backend->text), "%s", share->peer);
	}
	return string_pool_release(&shares.strings);
}

static uint64_t part_ns(const struct outline *outline, unsigned int part)
{
	for (size_t i = 0; i < OUTLINED_PARTS; i++)
		if (outline->parts[i].part == part)
			return outline->parts[i].ns;
	return 0;
}

struct change change_of(const struct usual *usual, const struct outline *now,
			const struct peer_text *backend)
{
	const struct outline *before = &usual->outline;
	bool has_grown = now->p99_ns > USUAL_TAIL_FACTOR * (double)before->p99_ns;
	struct change change = { *usual, now->p99_ns, .backend = *backend };

	if (!usual->over_ns || !now->count)
		return (struct change){ 0 };
	change.is_as_usual = !has_grown && usual->over_ns >= LEAST_USUAL_NS &&
			     now->p50_ns <= USUAL_MEDIAN_FACTOR * (double)before->p50_ns;
	for (size_t i = 0; has_grown && i < OUTLINED_PARTS; i++) {
		const struct outlined_part *part = &now->parts[i];
		uint64_t from_ns = part_ns(before, part->part);

		if (part->ns - MIN(part->ns, from_ns) > change.grown.ns - change.grown_from_ns) {
			change.grown = *part;
			change.grown_from_ns = from_ns;
		}
	}
	return change;
}

struct change_text change_text(const struct change *change)
{
	bool has_peer = change->grown.part == IN_BACKEND && *change->backend.text;
	struct change_text out;
	int length = snprintf(out.text, sizeof(out.text), "p99 %s, usually %s (in %s of history).",
			      format_duration(change->p99_ns).text,
			      format_duration(change->usual.outline.p99_ns).text,
			      format_length(change->usual.over_ns).text);

	if (change->grown.ns)
		snprintf(out.text + length, sizeof(out.text) - length, " What grew: %s%s, to %s.",
			 has_peer ? "calls to " : part_words(change->grown.part),
			 has_peer ? change->backend.text : "",
			 format_duration(change->grown.ns).text);
	return out;
}

bool change_excuses(const struct change *change, enum finding_kind kind)
{
	return change->is_as_usual && kinds[kind].role == OF_REQUESTS &&
	       kinds[kind].gate.requests.is_steady;
}
