#include "html/run.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static int merge_column(struct run_column *into, struct run_column *next)
{
	int result = row_merge(&into->figures, &next->figures);

	into->end_ns = next->end_ns;
	into->measured_ns += next->measured_ns;
	into->dropped += next->dropped;
	if (next->worst_ns > into->worst_ns) {
		into->worst = next->worst;
		into->worst_ns = next->worst_ns;
	}
	for (size_t group = 0; group < RUN_MAX_GROUPS; group++)
		for (size_t state = 0; state < STATES; state++)
			into->state_ns[group][state] += next->state_ns[group][state];
	row_release(&next->figures);
	return result;
}

static int halve_columns(struct run *run)
{
	int result = 0;

	run->column_count /= 2;
	run->column_shift++;
	for (size_t i = 0; i < run->column_count; i++) {
		if (merge_column(&run->columns[2 * i], &run->columns[2 * i + 1]))
			result = -ENOMEM;
		run->columns[i] = run->columns[2 * i];
	}
	return result;
}

static struct run_column *last_column(const struct run *run)
{
	return &run->columns[run->column_count - 1];
}

int run_begin_interval(struct run *run, const struct table_totals *totals)
{
	struct run_column *column;

	if (!run->columns)
		run->columns = calloc(RUN_MAX_COLUMNS, sizeof(*run->columns));
	if (!run->columns)
		return -ENOMEM;
	if (run->intervals >> run->column_shift == RUN_MAX_COLUMNS && halve_columns(run))
		return -ENOMEM;
	if (run->intervals >> run->column_shift == run->column_count)
		run->columns[run->column_count++] =
			(struct run_column){ .start_ns = totals->start_ns };

	run->interval_ns = totals->end_ns - totals->start_ns;
	run->intervals++;
	run->measured_ns += run->interval_ns;
	run->dropped += totals->dropped;
	run->discarded += totals->discarded;
	column = last_column(run);
	column->end_ns = totals->end_ns;
	column->measured_ns += run->interval_ns;
	column->dropped += totals->dropped;
	return 0;
}

static int compare_values(const void *left, const void *right)
{
	const struct run_row *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; i < KEY_FIELDS && !order; i++)
		order = strcmp(a->values[i] ? a->values[i] : "", b->values[i] ? b->values[i] : "");
	return order;
}

static void free_row(void *item)
{
	struct run_row *row = item;

	for (size_t i = 0; i < KEY_FIELDS; i++)
		free(row->values[i]);
	row_release(&row->figures);
	free(row);
}

static bool make_room_for_row(struct run *run)
{
	struct run_row **rows;

	/* The array doubles each time that the count reaches a power of two. */
	if (run->row_count & (run->row_count - 1))
		return true;
	rows = reallocarray(run->rows, MAX(2 * run->row_count, 1), sizeof(*rows));
	if (rows)
		run->rows = rows;
	return rows;
}

static struct run_row *find_or_add_row(struct run *run, char *const values[KEY_FIELDS])
{
	struct run_row wanted, *row, **found;
	bool copied = true;

	memcpy(wanted.values, values, sizeof(wanted.values));
	found = tfind(&wanted, &run->row_tree, compare_values);
	if (found)
		return *found;
	row = make_room_for_row(run) ? calloc(1, sizeof(*row)) : NULL;
	if (!row)
		return NULL;
	for (size_t i = 0; i < KEY_FIELDS; i++)
		if (values[i] && !(row->values[i] = strdup(values[i])))
			copied = false;
	if (!copied || !tsearch(row, &run->row_tree, compare_values)) {
		free_row(row);
		return NULL;
	}
	return run->rows[run->row_count++] = row;
}

size_t run_row_trend(const struct run *run, struct run_row *row)
{
	uint64_t last = run->intervals - 1;

	for (; last >> row->trend_shift >= TREND_SLOTS; row->trend_shift++)
		for (size_t i = 0; i < TREND_SLOTS; i++)
			row->trend[i] =
				2 * i < TREND_SLOTS ? row->trend[2 * i] + row->trend[2 * i + 1] : 0;
	return (last >> row->trend_shift) + 1;
}

int run_add_row(struct run *run, char *const values[KEY_FIELDS], const struct row *figures)
{
	struct run_row *row = find_or_add_row(run, values);
	struct run_column *column = last_column(run);

	if (!row || row_merge(&row->figures, figures) || row_merge(&column->figures, figures) ||
	    row_merge(&run->total.figures, figures))
		return -ENOMEM;
	row->trend[run_row_trend(run, row) - 1] += figures->sum_ns;
	if (figures->sum_ns > column->worst_ns) {
		column->worst = row;
		column->worst_ns = figures->sum_ns;
	}
	return 0;
}

int run_add_group(struct run *run, const char *name, const double shares[STATES])
{
	unsigned int group = 0;

	while (group < run->group_count && strcmp(run->groups[group], name))
		group++;
	if (group == RUN_MAX_GROUPS)
		return -E2BIG;
	if (group == run->group_count) {
		run->groups[group] = strdup(name);
		if (!run->groups[group])
			return -ENOMEM;
		run->group_count++;
	}
	for (size_t state = 0; state < STATES; state++)
		last_column(run)->state_ns[group][state] += shares[state] * run->interval_ns;
	return 0;
}

static int compare_waits(const void *left, const void *right)
{
	const struct run_row *a = *(struct run_row *const *)left;
	const struct run_row *b = *(struct run_row *const *)right;
	int order = COMPARE(b->figures.sum_ns, a->figures.sum_ns);

	return order ? order : compare_values(a, b);
}

int run_rank_rows(struct run *run, size_t keep, struct run_row *rest)
{
	if (run->row_count)
		qsort(run->rows, run->row_count, sizeof(*run->rows), compare_waits);
	for (size_t i = keep; i < run->row_count; i++) {
		size_t slots = run_row_trend(run, run->rows[i]);

		if (row_merge(&rest->figures, &run->rows[i]->figures))
			return -ENOMEM;
		rest->trend_shift = run->rows[i]->trend_shift;
		for (size_t slot = 0; slot < slots; slot++)
			rest->trend[slot] += run->rows[i]->trend[slot];
	}
	return 0;
}

void run_release(struct run *run)
{
	tdestroy(run->row_tree, free_row);
	for (size_t i = 0; i < run->column_count; i++)
		row_release(&run->columns[i].figures);
	for (size_t i = 0; i < run->group_count; i++)
		free(run->groups[i]);
	row_release(&run->total.figures);
	free(run->columns);
	free(run->rows);
	*run = (struct run){ 0 };
}
