#include "cmd/report/run.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static void add_states(struct group_states *into, const struct group_states *later, double weight)
{
	for (size_t state = 0; state < STATES; state++)
		into->ns[state] += later->ns[state] * weight;
	if (later->reason) {
		into->reason = later->reason;
		into->role = later->role;
	}
}

static int merge_column(void *into_item, void *next_item)
{
	struct run_column *into = into_item, *next = next_item;
	int result = row_merge(&into->figures, &next->figures);

	into->dropped += next->dropped;
	if (next->worst_ns > into->worst_ns) {
		into->worst = next->worst;
		into->worst_ns = next->worst_ns;
	}
	for (size_t group = 0; group < RUN_MAX_GROUPS; group++)
		add_states(&into->groups[group], &next->groups[group], 1);
	row_release(&next->figures);
	return result;
}

struct saved_run run_empty(void)
{
	return (struct saved_run){
		.columns = { .item_size = sizeof(struct run_column),
			     .limit = RUN_MAX_COLUMNS,
			     .merge = merge_column,
			     .joins_remnants = true },
		.names = names_empty(RUN_NAME_BYTES),
		.rows = HASH_MAP_OF(struct run_row, key),
		.causes = causes_empty(),
	};
}

int run_begin_interval(struct saved_run *run, struct time_span span, uint64_t dropped,
		       uint64_t discarded)
{
	int result = columns_add(&run->columns, span);

	if (result)
		return result;
	run->interval = span;
	run->dropped += dropped;
	run->discarded += discarded;
	((struct run_column *)run->columns.current)->dropped += dropped;
	trend_add(&run->measured, run->columns.all.span, span, (double)span_length(span));
	return 0;
}

static struct run_row *row_for(struct saved_run *run, const struct row_key *key)
{
	struct run_row *row;

	if (run->rows.count < RUN_MAX_ROWS)
		return hash_map_find_or_add(&run->rows, key);
	row = hash_map_find(&run->rows, key);
	run->rows_overflowed |= !row;
	return row ? row : &run->rest;
}

int run_add_row(struct saved_run *run, const struct row_key *key, const struct row *figures)
{
	struct run_column *column = run->columns.current;
	struct run_row *row = row_for(run, key);

	if (!row || row_merge(&row->figures, figures) || row_merge(&column->figures, figures) ||
	    row_merge(&run->total.figures, figures))
		return -ENOMEM;
	trend_add(&row->trend, run->columns.all.span, run->interval, (double)figures->sum_ns);
	presence_add(&row->presence, run->interval, run->columns.all.measured_ns);
	if (figures->sum_ns > column->worst_ns) {
		column->worst = row == &run->rest ? NULL : row;
		column->worst_ns = figures->sum_ns;
	}
	return 0;
}

struct run_group *run_add_group(struct saved_run *run, uint32_t name,
				const struct group_states *states)
{
	struct run_column *column = run->columns.current;
	unsigned int group = 0;

	while (group < run->group_count && run->groups[group].name != name)
		group++;
	if (group == RUN_MAX_GROUPS)
		return NULL;
	if (group == run->group_count)
		run->groups[run->group_count++].name = name;
	add_states(&column->groups[group], states, (double)span_length(run->interval));
	return &run->groups[group];
}

static int compare_waits(const void *left, const void *right, void *names)
{
	const struct run_row *a = *(void *const *)left, *b = *(void *const *)right;
	int order = COMPARE(b->figures.sum_ns, a->figures.sum_ns);

	for (size_t i = 0; i < KEY_FIELDS && !order; i++)
		order = strcmp(names_text(names, a->key.values[i]),
			       names_text(names, b->key.values[i]));
	return order;
}

int run_rank_rows(struct saved_run *run, size_t keep)
{
	if (run->rows.count)
		qsort_r(run->rows.items, run->rows.count, sizeof(void *), compare_waits,
			&run->names);
	trend_fit(&run->rest.trend, run->columns.all.span);
	for (size_t i = keep; i < run->rows.count; i++) {
		struct run_row *row = run->rows.items[i];
		size_t slots = trend_fit(&row->trend, run->columns.all.span);

		if (row_merge(&run->rest.figures, &row->figures))
			return -ENOMEM;
		for (size_t slot = 0; slot < slots; slot++)
			run->rest.trend.amounts[slot] += row->trend.amounts[slot];
	}
	return 0;
}

void run_add_notice(struct saved_run *run, const char *format, ...)
{
	char text[1024], *copy;
	va_list args;

	if (run->notices.count > RUN_MAX_NOTICES)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	copy = strdup(run->notices.count < RUN_MAX_NOTICES ? text : "there are more such faults");
	if (copy && !vector_push(&run->notices, copy))
		free(copy);
}

struct time_span run_span(const struct saved_run *run)
{
	return span_union(run->columns.all.span, run->causes.span);
}

void run_release(struct saved_run *run)
{
	for (size_t i = 0; i < run->rows.count; i++)
		row_release(&((struct run_row *)run->rows.items[i])->figures);
	foreach (column, &run->columns.list)
		row_release(&((struct run_column *)*column)->figures);
	foreach (notice, &run->notices)
		free(*notice);
	free(run->notices.items);
	row_release(&run->total.figures);
	row_release(&run->rest.figures);
	hash_map_release(&run->rows);
	columns_release(&run->columns);
	names_release(&run->names);
	causes_release(&run->causes);
	*run = run_empty();
}
