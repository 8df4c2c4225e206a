/*
 * What the lines of why and slow add up to: waiting time by waiter, cause and culprit over time,
 * each waiter's totals and findings, and the longest stalls. Every name is a number in `names`.
 */
#pragma once

#include "cmd/report/columns.h"
#include "cmd/report/names.h"
#include "cmd/report/services.h"
#include "lines/sums.h"

enum {
	CAUSES_MAX_COLUMNS = 2048,
	CAUSES_MAX_SHARES = 40000, /* in all columns; the smallest are summed under NAME_OTHERS */
	CAUSES_MAX_STALLS = 2000,  /* the longest are kept */
	CAUSES_NAME_BYTES = 2 << 20,
	STALL_CULPRITS = 3,
	MAX_WAITER_PARTS = 16,
};

struct share {
	struct share_key {
		uint32_t waiter;
		uint32_t cause;
		uint32_t culprit; /* NAME_NONE but for contention */
		uint32_t is_own;
	} key;
	uint64_t ns;
};

struct cause_column {
	struct column column;
	struct hash_map shares;
};

struct named_time {
	uint32_t name;
	uint64_t ns;
};

struct waiter {
	uint32_t name;
	uint32_t rank; /* in a history, its place in the answer of why --since */
	uint64_t reports;
	uint64_t count;
	uint64_t worst_p99_ns;
	uint64_t max_ns;
	VECTOR(struct named_time) parts; /* running, waiting, and each way of being blocked */
	finding_sums findings;
};

/* The details of a stall_report, whose `waiter` is a name too. */
struct stall_names {
	uint32_t thread;
	uint32_t cause;
	struct named_time culprits[STALL_CULPRITS];
};

struct cause_sums {
	struct columns columns; /* of struct cause_column */
	struct time_span report;
	struct time_span span; /* of the reports and the stalls */
	struct names names;
	struct hash_map waiters;
	struct stall_sums stalls;
	struct service_samples requests;
	uint64_t lost_stalls; /* that wakelat could not write */
	uint64_t dropped;
	size_t new_shares; /* since the last trim */
	bool has_waits;	   /* a line of slow was read */
	bool has_findings; /* the lines are from a wakelat that looks for them */
	bool is_history;   /* only waiters with a finding have a line */
};

struct cause_sums causes_empty(void);
void causes_release(struct cause_sums *causes);

/*
 * Several lines in a row may be about the same report. Returns 1 for a new one, 0 for the same,
 * -ENOMEM, or -ERANGE if another report covers part of that time.
 */
int causes_begin_report(struct cause_sums *causes, struct time_span span);

/* These add to the report begun last. Each returns 0 or -ENOMEM, or NULL. */
int causes_add_share(struct cause_sums *causes, struct share_key key, uint64_t ns);
struct waiter *causes_waiter(struct cause_sums *causes, uint32_t name);
int waiter_add_part(struct waiter *waiter, uint32_t name, uint64_t ns);

/* One that is from a finding only stands in until a line of slow is read. Returns 0 or -ENOMEM. */
int causes_add_stall(struct cause_sums *causes, struct stall_report stall, struct stall_names names,
		     bool is_from_finding);

/* Brings shares and stalls within their limits, the largest first. Returns 0 or -ENOMEM. */
int causes_trim(struct cause_sums *causes);
