#include "stats/order.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

const char *const sort_names[] = { "wait", "hitcount", "wait%", "run", "p50",
				   "p90",  "p99",      "p999",	"max", KEY_TABLE(KEY_NAME) NULL };

_Static_assert(ARRAY_SIZE(sort_names) == SORT_FIRST_KEY + KEY_FIELDS + 1, "every field has a name");

struct sorting {
	struct order order;
	const struct key_list *keys;
};

static double figure(const struct row *row, enum sort_field field)
{
	switch (field) {
	case SORT_WAIT:
		return row->sum_ns;
	case SORT_HITCOUNT:
		return row->count;
	case SORT_WAIT_PERCENT:
		return row_wait_percent(row);
	case SORT_RUN:
		return row->run_ns;
	case SORT_P50:
		return row_percentile(row, 500);
	case SORT_P90:
		return row_percentile(row, 900);
	case SORT_P99:
		return row_percentile(row, 990);
	case SORT_P999:
		return row_percentile(row, 999);
	default:
		return row->max_ns;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	const struct sorting *sorting = context;
	enum sort_field field = sorting->order.field;
	int result;

	if (field >= SORT_FIRST_KEY) {
		result = key_compare(&a->key, &b->key, (enum key_field)(field - SORT_FIRST_KEY));
	} else {
		double of_a = figure(a, field), of_b = figure(b, field);

		result = COMPARE(of_a, of_b);
	}
	if (sorting->order.descending)
		result = -result;
	for (unsigned int i = 0; !result && i < sorting->keys->count; i++)
		result = key_compare(&a->key, &b->key, sorting->keys->fields[i]);
	return result;
}

void rows_sort(struct row **rows, size_t count, struct order order, const struct key_list *keys)
{
	if (count)
		qsort_r(rows, count, sizeof(*rows), compare_rows, &(struct sorting){ order, keys });
}
