#include "stats/print.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "stats/bars.h"

static void keys_print(FILE *out, const struct key *key, const struct key_list *keys)
{
	for (unsigned int i = 0; i < keys->count; i++) {
		const struct key_descriptor *descriptor = &key_descriptors[keys->fields[i]];
		char room[KEY_TEXT_SIZE];
		const char *text = key_text(key, keys->fields[i], room);

		fprintf(out, "%s%s: ", i ? ", " : "", key_names[keys->fields[i]]);
		if (descriptor->type == KEY_TYPE_NUMBER)
			fprintf(out, "%*s", descriptor->width, text);
		else
			text_print(out, text, WHOLE_STRING, descriptor->width);
	}
}

void waker_print(FILE *out, const struct waker *waker, int width)
{
	char room[KEY_TEXT_SIZE];

	text_print(out, key_text(&(struct key){ .waker = *waker }, KEY_WAKER, room), WHOLE_STRING,
		   width);
}

/* Five columns: 91.2ms becomes 91ms. */
static struct short_text narrow_duration(uint64_t ns)
{
	struct short_text text = format_duration(ns);

	if (ns > NS_PER_MS && ns < NS_PER_S && strlen(text.text) > 5)
		snprintf(text.text, sizeof(text.text), "%ums",
			 (unsigned int)((ns + NS_PER_MS / 2) / NS_PER_MS));
	return text;
}

static void print_row(FILE *out, const struct row *row, const struct waits_style *style)
{
	double percent = row_wait_percent(row);

	fputs(style->keys.count ? "{ " : "{", out);
	keys_print(out, &row->key, &style->keys);
	fprintf(out,
		" } hitcount: %10" PRIu64
		"  wait: %6s  wait%%: %4.*f  p50: %5s  p99: %5s  max: %5s\n",
		row->count, format_duration(row->sum_ns).text, percent < 99.95, percent,
		narrow_duration(row_percentile(row, 500)).text,
		narrow_duration(row_percentile(row, 990)).text, narrow_duration(row->max_ns).text);
	if (style->histogram == HISTOGRAM_LOG2)
		bars_print_log2(out, &row->fine, style->in_ms);
	else if (style->histogram == HISTOGRAM_LINEAR)
		bars_print_linear(out, &row->linear, style->bucket_ns, style->in_ms);
	if (style->histogram != HISTOGRAM_NONE)
		fprintf(out, "%9smin: %s  mean: %s  max: %s\n", "",
			format_duration(row->min_ns).text, format_duration(row_mean_ns(row)).text,
			format_duration(row->max_ns).text);
}

static void print_heading(FILE *out, const struct waits_style *style)
{
	fputs("# event histogram\n#\n# trigger info: hist:keys=", out);
	for (unsigned int i = 0; i < style->keys.count; i++)
		fprintf(out, "%s%s", i ? "," : "", key_names[style->keys.fields[i]]);
	fprintf(out, "%s:vals=hitcount,wait:sort=%s%s:size=%" PRIu64,
		style->keys.count ? "" : "none", sort_names[style->order.field],
		style->order.descending ? ".descending" : "", style->size);
	if (style->kinds != ALL_KINDS)
		fprintf(out, " if kind == \"%s\"",
			kind_names[style->kinds == KIND_BIT(WAIT_PREEMPTED)]);
	fputs(" [active]\n#\n\n", out);
}

void waits_print(FILE *out, struct table *table, const struct waits_style *style,
		 uint64_t realtime_ns)
{
	const struct table_totals *totals = table_totals(table);
	size_t count, shown, first;
	struct row **rows = table_rows(table, &count);

	rows_sort(rows, count, style->order, &style->keys);
	shown = style->top && style->top < count ? style->top : count;
	first = style->order.descending ? 0 : count - shown;

	if (style->timestamp) {
		time_of_day_print(out, realtime_ns, false);
		fputc('\n', out);
	}
	print_heading(out, style);
	if (shown < count)
		fprintf(out, "# %zu of %zu rows left out; --top 0 shows all\n", count - shown,
			count);
	for (size_t i = 0; i < shown; i++) {
		if (i && style->histogram != HISTOGRAM_NONE)
			fputc('\n', out);
		print_row(out, rows[first + i], style);
	}
	fprintf(out,
		"\nTotals:\n    Hits: %" PRIu64 "\n    Entries: %zu\n    Dropped: %" PRIu64 "\n",
		table_hits(table), count, totals->dropped);
	if (totals->discarded)
		fprintf(out, "    Discarded: %" PRIu64 "\n", totals->discarded);
}
