/* A whole run, gathered from its intervals: columns over time, and rows over all of it. */
#pragma once

#include "fastpath/machine.h"
#include "stats/table.h"

enum {
	/* Past this, neighbours merge: memory and the page's size do not grow with time. */
	RUN_MAX_COLUMNS = 4096,
	RUN_MAX_GROUPS = 8,
	TREND_SLOTS = 64,
};

struct run_row {
	char *values[KEY_FIELDS]; /* raw bytes; NULL for a field that is not a key */
	struct row figures;
	float trend[TREND_SLOTS]; /* wait time over the run; see run_row_trend() */
	unsigned int trend_shift;
};

struct run_column {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t measured_ns; /* less than the span if the run has a gap here */
	uint64_t dropped;
	struct row figures;
	const struct run_row *worst; /* the row that waited most in one interval */
	uint64_t worst_ns;
	double state_ns[RUN_MAX_GROUPS][STATES];
};

/* All zeros is an empty run. */
struct run {
	unsigned int key_mask;
	uint64_t realtime_start_ns;
	uint64_t intervals;
	uint64_t interval_ns; /* the length of the last one */
	uint64_t measured_ns;
	uint64_t dropped;
	uint64_t discarded;
	struct run_row total;
	struct run_column *columns;
	size_t column_count;
	unsigned int column_shift; /* a column holds 2^this intervals */
	struct run_row **rows;
	size_t row_count;
	void *row_tree;
	char *groups[RUN_MAX_GROUPS];
	unsigned int group_count;
};

/* These return 0 or -ENOMEM. What is added goes to the interval begun last. */
int run_begin_interval(struct run *run, const struct table_totals *totals);
int run_add_row(struct run *run, char *const values[KEY_FIELDS], const struct row *figures);

/* `shares` add up to 1. Also returns -E2BIG, for one group too many. */
int run_add_group(struct run *run, const char *name, const double shares[STATES]);

/*
 * Sorts the rows by wait time, longest first, and merges all but the first `keep` into `rest`,
 * whose figures the caller releases.
 */
int run_rank_rows(struct run *run, size_t keep, struct run_row *rest);

/* Brings the row's trend to the run's scale, and returns how many of its slots are in use. */
size_t run_row_trend(const struct run *run, struct run_row *row);

void run_release(struct run *run);
