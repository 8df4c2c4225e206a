#include "cmd/report/columns.h"

#include <errno.h>

/* A remnant is less than this part of the two reports before it. */
#define REMNANT_PARTS 100

static void extend(struct column *column, const struct column *more)
{
	column->span = span_union(column->span, more->span);
	column->measured_ns += more->measured_ns;
	column->reports += more->reports;
}

static bool are_close(const struct columns *columns, const struct column *first,
		      const struct column *next)
{
	return next->span.start_ns - first->span.end_ns <= columns->bridged_ns;
}

static size_t count_gaps(const struct columns *columns)
{
	size_t count = 0;

	for (size_t i = 1; i < columns->list.count; i++)
		count += !are_close(columns, columns->list.items[i - 1], columns->list.items[i]);
	return count;
}

static int merge_pairs(struct columns *columns)
{
	struct column **list = columns->list.items;
	size_t kept = 0;
	int result = 0;

	/* Gaps stay gaps, until so many that merging would make no room. Then the shortest go. */
	while (count_gaps(columns) > columns->limit / 4)
		columns->bridged_ns = 2 * columns->bridged_ns + 1;
	for (size_t i = 0; i < columns->list.count; i++) {
		struct column *column = list[kept++] = list[i];

		if (i + 1 == columns->list.count || !are_close(columns, column, list[i + 1]))
			continue;
		extend(column, list[++i]);
		if (columns->merge(column, list[i]))
			result = -ENOMEM;
		free(list[i]);
	}
	columns->list.count = kept;
	columns->shift += columns->shift < 63;
	return result;
}

/* A run's last report may be a moment long. Alone, its few waits would look like a recovery. */
static bool is_remnant(const struct columns *columns, const struct column *before,
		       const struct column *report)
{
	return columns->joins_remnants && report->span.start_ns == before->span.end_ns &&
	       report->measured_ns < MIN(columns->last_lengths_ns[0], columns->last_lengths_ns[1]) /
					     REMNANT_PARTS;
}

/* Returns 1 if the report belongs in the column before it, 0 if not, or -ERANGE. */
static int joins(const struct columns *columns, const struct column *before,
		 const struct column *report)
{
	if (report->span.start_ns < before->span.end_ns) {
		bool fills_gap =
			report->span.end_ns <= before->span.end_ns &&
			before->measured_ns + report->measured_ns <= span_length(before->span);

		return fills_gap ? 1 : -ERANGE;
	}
	return is_remnant(columns, before, report) ||
	       (!(before->reports >> columns->shift) && are_close(columns, before, report));
}

static int insert(struct columns *columns, size_t at)
{
	struct column *column =
		vector_reserve(&columns->list, 1) ? calloc(1, columns->item_size) : NULL;

	if (!column)
		return -ENOMEM;
	memmove(columns->list.items + at + 1, columns->list.items + at,
		(columns->list.count++ - at) * sizeof(void *));
	columns->current = columns->list.items[at] = column;
	return 0;
}

/* Sets `current`, or returns 1 if there is no room for a new column. */
static int find_place(struct columns *columns, const struct column *report)
{
	struct column **list = columns->list.items;
	size_t at = columns->list.count;
	int joined;

	while (at && list[at - 1]->span.start_ns > report->span.start_ns)
		at--;
	if (at < columns->list.count && report->span.end_ns > list[at]->span.start_ns)
		return -ERANGE;
	joined = at ? joins(columns, list[at - 1], report) : 0;
	if (!joined)
		return columns->list.count < columns->limit ? insert(columns, at) : 1;
	columns->current = list[at - 1];
	return MIN(joined, 0);
}

int columns_add(struct columns *columns, struct time_span span)
{
	const struct column report = { span, span_length(span), 1 };
	int result;

	while ((result = find_place(columns, &report)) > 0)
		if (merge_pairs(columns))
			return -ENOMEM;
	if (result)
		return result;
	columns->last_lengths_ns[1] =
		columns->all.reports ? columns->last_lengths_ns[0] : report.measured_ns;
	columns->last_lengths_ns[0] = report.measured_ns;
	extend(columns->current, &report);
	extend(&columns->all, &report);
	return 0;
}

void columns_release(struct columns *columns)
{
	foreach (column, &columns->list)
		free(*column);
	free(columns->list.items);
	*columns = (struct columns){ 0 };
}
