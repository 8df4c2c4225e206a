/* The order of a table's rows. */
#pragma once

#include "stats/table.h"

/* The figures, then the keys in the order of enum key_field. */
enum sort_field {
	SORT_WAIT,
	SORT_HITCOUNT,
	SORT_WAIT_PERCENT,
	SORT_RUN,
	SORT_P50,
	SORT_P90,
	SORT_P99,
	SORT_P999,
	SORT_MAX,
	SORT_FIRST_KEY,
};

/* Their names; the list ends with NULL. */
extern const char *const sort_names[];

struct order {
	enum sort_field field;
	bool descending;
};

/* Ties are ordered by `keys`. */
void rows_sort(struct row **rows, size_t count, struct order order, const struct key_list *keys);
