#include "cmd/watch/heatmap.h"

#include <inttypes.h>
#include <time.h>

#include "base/array.h"
#include "base/timestamp.h"
#include "base/units.h"

enum {
	/* Two cells to a doubling, from 256 ns to 1 s. The outer cells take what lies beyond. */
	FIRST_NS = 257,
	FINE_PER_CELL = 4,
	CELLS = 44,
	LINES_PER_AXIS = 24,
};

/* The scale is fixed, so that a shade means the same count in every line. */
static const struct shade {
	uint64_t least;
	const char *label;
	char glyph;
	int colour; /* of xterm's 256 */
} shades[] = {
	{ 1, "1", '.', 54 },	  { 10, "10", ':', 126 },     { 100, "100", '+', 167 },
	{ 1000, "1k", '*', 208 }, { 10000, "10k", '#', 220 }, { 100000, "100k", '@', 229 },
};

static unsigned int cell_of(uint32_t fine_index)
{
	uint32_t first = fine_bucket(FIRST_NS);

	return MIN((MAX(fine_index, first) - first) / FINE_PER_CELL, CELLS - 1);
}

/* The glyph stays under the colour, in the same colour, so that copied text keeps the picture. */
static void print_cell(FILE *out, const struct heatmap *map, uint64_t count)
{
	const struct shade *shade = &shades[ARRAY_SIZE(shades) - 1];

	if (!count) {
		putc(' ', out);
		return;
	}
	while (count < shade->least)
		shade--;
	if (map->colour)
		fprintf(out, "\033[38;5;%d;48;5;%dm%c\033[0m", shade->colour, shade->colour,
			shade->glyph);
	else
		putc(shade->glyph, out);
}

static void print_legend(FILE *out, const struct heatmap *map)
{
	fputs("# waits in a cell, at least:", out);
	for (size_t i = 0; i < ARRAY_SIZE(shades); i++) {
		fputs("  ", out);
		print_cell(out, map, shades[i].least);
		fprintf(out, " %s", shades[i].label);
	}
	putc('\n', out);
}

/* Each label starts above the cell that holds its time. */
static void print_axis(FILE *out)
{
	static const char *const labels[] = { "1us", "10us", "100us", "1ms", "10ms", "100ms" };
	uint64_t ns = NS_PER_US;
	int used = 0;

	fputs("# time    ", out);
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++, ns *= 10)
		used += fprintf(out, "%*s%s", (int)cell_of(fine_bucket(ns)) - used, "", labels[i]);
	fprintf(out, "%*s %9s %6s %6s\n", CELLS + 1 - used, "", "waits", "p99", "max");
}

static void print_line(FILE *out, const struct heatmap *map, const struct row *all,
		       uint64_t realtime_ns)
{
	uint64_t cells[CELLS] = { 0 };

	for (uint32_t i = 0; i < all->fine.used; i++)
		cells[cell_of(all->fine.buckets[i].index)] += all->fine.buckets[i].count;
	fprintf(out, "%s |", format_local(realtime_ns, "%T").text);
	for (size_t i = 0; i < CELLS; i++)
		print_cell(out, map, cells[i]);
	fprintf(out, "| %9" PRIu64 " %6s %6s", all->count,
		all->count ? format_duration(row_percentile(all, 990)).text : "-",
		all->count ? format_duration(all->max_ns).text : "-");
}

int heatmap_print(FILE *out, struct heatmap *map, struct table *table, uint64_t realtime_ns)
{
	uint64_t dropped = table_totals(table)->dropped;
	struct row all = { 0 };
	size_t count;
	struct row **rows = table_rows(table, &count);
	int result = 0;

	for (size_t i = 0; i < count && !result; i++)
		result = row_merge(&all, rows[i]);
	if (!result) {
		if (!map->lines)
			print_legend(out, map);
		if (map->lines++ % LINES_PER_AXIS == 0)
			print_axis(out);
		print_line(out, map, &all, realtime_ns);
		if (dropped)
			fprintf(out, "  dropped: %" PRIu64, dropped);
		putc('\n', out);
	}
	row_release(&all);
	return result;
}
