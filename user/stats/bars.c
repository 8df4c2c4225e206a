#include "stats/bars.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"

enum {
	BAR_WIDTH = 40,
	LOG2_OF_A_MS = 20,
};

struct line {
	struct short_text from;
	struct short_text to;
	uint64_t count;
};

static void print_lines(FILE *out, const struct line *lines, uint32_t first, uint32_t last,
			bool in_ms)
{
	uint64_t tallest = 1;

	for (uint32_t i = first; i <= last; i++)
		tallest = MAX(tallest, lines[i].count);
	fprintf(out, "%16s%10s : %-10s distribution\n", in_ms ? "msecs" : "wait", "", "count");
	for (uint32_t i = first; i <= last; i++) {
		int stars = (int)((double)lines[i].count / tallest * BAR_WIDTH);
		char bar[BAR_WIDTH + 1] = "";

		/* The rare waits of the tail are what people look for: none goes without a mark. */
		memset(bar, '*', MAX(stars, lines[i].count > 0));
		fprintf(out, "%12s -> %-10s : %-10" PRIu64 " |%-*s|\n", lines[i].from.text,
			lines[i].to.text, lines[i].count, BAR_WIDTH, bar);
	}
}

static struct short_text edge(uint64_t ns, bool in_ms, struct short_text (*format)(uint64_t ns))
{
	struct short_text text = { "0" };

	if (ns == BOUND_OPEN)
		return (struct short_text){ "inf" };
	if (ns && in_ms)
		snprintf(text.text, sizeof(text.text), "%.*f", format == format_duration ? 2 : 3,
			 (double)ns / NS_PER_MS);
	else if (ns)
		text = format(ns);
	return text;
}

void bars_print_log2(FILE *out, const struct histogram *fine, bool in_ms)
{
	uint32_t lowest = in_ms ? LOG2_OF_A_MS : 0, first = LOG2_BUCKETS, last = 0;
	struct line lines[LOG2_BUCKETS] = { 0 };

	for (uint32_t i = 0; i < fine->used; i++) {
		last = MAX(log2_of_fine(fine->buckets[i].index), lowest);
		first = MIN(first, last);
		lines[last].count += fine->buckets[i].count;
	}
	for (uint32_t i = first; i <= last; i++) {
		lines[i].from =
			edge(i == lowest ? 0 : log2_bounds(i - 1).high, in_ms, format_duration);
		lines[i].to = edge(log2_bounds(i).high, in_ms, format_duration);
	}
	print_lines(out, lines, first, last, in_ms);
}

void bars_print_linear(FILE *out, const struct histogram *linear, uint64_t width_ns, bool in_ms)
{
	struct line lines[LINEAR_BUCKETS] = { 0 };
	uint32_t first = LINEAR_BUCKETS, last = 0;

	for (uint32_t i = 0; i < linear->used; i++) {
		last = linear->buckets[i].index;
		first = MIN(first, last);
		lines[last].count = linear->buckets[i].count;
	}
	for (uint32_t i = first; i <= last; i++) {
		lines[i].from = edge(i * width_ns, in_ms, format_exact_duration);
		lines[i].to = edge(i == LINEAR_BUCKETS - 1 ? BOUND_OPEN : (i + 1) * width_ns, in_ms,
				   format_exact_duration);
	}
	print_lines(out, lines, first, last, in_ms);
}
