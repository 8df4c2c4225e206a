/* The waits of one interval, merged into rows by key. */
#pragma once

#include <stddef.h>

#include "stats/histogram.h"
#include "stats/key.h"

/* It starts like a struct key_entry. */
struct row {
	uint64_t slot;
	char *strings; /* those of the key, in a table's row */
	struct key key;
	uint64_t count;
	uint64_t sum_ns;
	uint64_t run_ns;
	uint64_t min_ns;
	uint64_t max_ns;
	struct histogram fine;
	struct histogram linear;
	uint64_t touched_ns; /* when something was last added */
};

/* All but their histograms. */
void row_add_waits(struct row *row, uint64_t count, uint64_t sum_ns, uint64_t min_ns,
		   uint64_t max_ns);

uint64_t row_mean_ns(const struct row *row); /* 0 without a wait */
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

/* Finds or adds the row, with copies of the key's strings; NULL without memory. Rows never move. */
struct row *table_row(struct table *table, const struct key *key);

/* Adds the losses and each row of `from`, also those that only ran. `rekey` may be NULL. */
int table_merge(struct table *into, const struct table *from,
		void (*rekey)(struct key *key, void *context), void *context);

/* The rows in which a wait ended. The array is the table's, and holds until a row is added. */
struct row **table_rows(struct table *table, size_t *count);

/* The rows' counts plus the dropped waits. */
uint64_t table_hits(const struct table *table);

/*
 * A new table, which starts where `ended` ends; NULL without memory. A row that only ran gives its
 * run time to the interval in which its next wait ends, unless it has been quiet for ten seconds.
 */
struct table *table_following(struct table *ended);

enum {
	ENDED_ROWS_KEPT = 8192
};

/*
 * Bounds the rows that were last touched before `live_ns`. Those that waited most stay. The others
 * are summed under id 0, and past as many of those under TOO_MANY_NAMES. Returns 0 or -ENOMEM.
 */
int table_fold_ended(struct table *table, uint64_t live_ns);

/* Those that only ran too. */
size_t table_size(const struct table *table);
