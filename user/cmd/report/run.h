/* What a page shows of one input: the intervals of watch or govern, and the causes of waits. */
#pragma once

#include "fastpath/machine.h"
#include "cmd/report/causes.h"
#include "cmd/report/presence.h"
#include "cmd/report/trend.h"
#include "stats/table.h"

enum {
	RUN_MAX_COLUMNS = 4096,
	RUN_MAX_ROWS = 100000, /* later ones go to `rest` */
	RUN_MAX_GROUPS = 8,
	RUN_MAX_NOTICES = 10,
	RUN_NAME_BYTES = 32 << 20,
};

struct row_key {
	uint32_t values[KEY_FIELDS]; /* in the run's names; 0 for a field that is not a key */
};

struct run_row {
	struct row_key key;
	struct row figures;
	struct trend trend; /* of its wait time */
	struct presence presence;
};

/* What a group did in one column. */
struct group_states {
	double ns[STATES];
	uint32_t reason; /* for the last change of state, and its role; in the run's names */
	uint32_t role;
};

struct run_column {
	struct column column;
	uint64_t dropped;
	struct row figures;
	const struct run_row *worst; /* the row that waited most in one interval */
	uint64_t worst_ns;
	struct group_states groups[RUN_MAX_GROUPS];
};

/* From a governor's closing summary. What it did not measure is NaN. */
struct group_summary {
	uint32_t verdict; /* in the run's names, as are the next two; NAME_NONE without a summary */
	uint32_t gain_of;
	uint32_t way;	   /* the fast path that the verdict is of */
	uint32_t obstacle; /* what kept the shim out */
	double saved_ns;   /* of its response */
	double gain, gain_low, gain_high;
	double spinning_cpus, parked_cpus;
};

struct run_group {
	uint32_t name;
	bool says_followed; /* older lines do not say whether a client followed the decisions */
	bool followed;	    /* in any report */
	struct group_summary summary;
};

struct saved_run {
	unsigned int key_mask;
	struct columns columns;	   /* of struct run_column */
	struct time_span interval; /* the one begun last */
	struct trend measured;
	uint64_t dropped;
	uint64_t discarded;
	struct names names;
	struct hash_map rows; /* of struct run_row */
	struct run_row total;
	struct run_row rest;
	bool rows_overflowed;
	struct run_group groups[RUN_MAX_GROUPS];
	unsigned int group_count;
	struct cause_sums causes;
	VECTOR(char *) notices;
};

struct saved_run run_empty(void);
void run_release(struct saved_run *run);

/* Returns 0, -ENOMEM, or -ERANGE if another interval covers part of that time. */
int run_begin_interval(struct saved_run *run, struct time_span span, uint64_t dropped,
		       uint64_t discarded);

/* These add to the interval begun last. Returns 0 or -ENOMEM. */
int run_add_row(struct saved_run *run, const struct row_key *key, const struct row *figures);

/* The times in `states` are shares that add up to 1. Returns NULL for one group too many. */
struct run_group *run_add_group(struct saved_run *run, uint32_t name,
				const struct group_states *states);

/* Sorts the rows by wait time, longest first, and merges all but the first `keep` into `rest`. */
int run_rank_rows(struct saved_run *run, size_t keep);

/* Something about the input that the page's reader must know. */
__attribute__((format(printf, 2, 3))) void run_add_notice(struct saved_run *run, const char *format,
							  ...);

/* From the first report or stall to the last. */
struct time_span run_span(const struct saved_run *run);
