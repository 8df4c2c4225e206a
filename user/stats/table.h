/* The waits of one interval, merged into rows by key. */
#pragma once

#include <stddef.h>

#include "stats/histogram.h"
#include "wait_key.h"

/* The names of enum key_field and enum wait_kind; each list ends with NULL. */
extern const char *const key_names[];
extern const char *const kind_names[];

/* The keys that were asked for, in their order. */
struct key_list {
	enum key_field fields[KEY_FIELDS];
	unsigned int count;
};

unsigned int key_list_mask(const struct key_list *keys);

/* `key` with only the fields in `mask`. */
struct wait_key key_project(const struct wait_key *key, unsigned int mask);

struct row {
	struct wait_key key;
	char *cgroup_path; /* owned; set with KEY_CGROUP */
	uint64_t count;
	uint64_t sum_ns;
	uint64_t run_ns;
	uint64_t max_ns;
	struct histogram fine;
	struct histogram linear;
	uint64_t touched_ns; /* when something was last added */
};

uint64_t row_percentile(const struct row *row, unsigned int permille);

/* Wait's share of wait plus run time, from 0 to 100. */
double row_wait_percent(const struct row *row);

/* Adds the figures of `from`. Returns 0 or -ENOMEM. */
int row_merge(struct row *into, const struct row *from);

/* Frees what the row owns. */
void row_release(struct row *row);

struct table;

struct table_totals {
	uint64_t start_ns; /* CLOCK_MONOTONIC */
	uint64_t end_ns;
	uint64_t dropped;   /* waits with no room for a row */
	uint64_t discarded; /* waits whose start or end was not seen */
};

struct table *table_new(void);	      /* NULL without memory */
void table_free(struct table *table); /* accepts NULL */

struct table_totals *table_totals(struct table *table);

/* Finds or adds the row; NULL without memory. The pointer holds until the next interval. */
struct row *table_row(struct table *table, const struct wait_key *key);

/* The rows in which a wait ended. The array is the table's, and holds until a row is added. */
struct row **table_rows(struct table *table, size_t *count);

/* The rows' counts plus the dropped waits. */
uint64_t table_hits(const struct table *table);

/*
 * Starts the next interval where this one ended. A row that only ran keeps its run time for the
 * interval in which its next wait ends, unless it has been quiet for ten seconds.
 */
void table_next_interval(struct table *table);
