/*
 * What the lines of why and slow add up to: waiting time by waiter, cause and culprit over time,
 * each waiter's totals and findings, and the longest stalls. Every name is a number in `names`.
 */
#pragma once

#include "cmd/report/columns.h"
#include "cmd/report/names.h"

enum {
	CAUSES_MAX_COLUMNS = 2048,
	CAUSES_MAX_SHARES = 40000, /* in all columns; the smallest are summed under NAME_OTHERS */
	CAUSES_MAX_STALLS = 2000,  /* the longest are kept */
	CAUSES_NAME_BYTES = 2 << 20,
	STALL_CULPRITS = 3,
	MAX_WAITER_PARTS = 16,
	MAX_WAITER_FINDINGS = 16,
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

/* Those of one kind, for one waiter. */
struct finding_sum {
	uint32_t kind;
	uint64_t reports;
	uint64_t ns;
	uint64_t worst_ns;
	struct time_span worst_span;
	char *worst_text;
};

struct waiter {
	uint32_t name;
	uint64_t reports;
	uint64_t count;
	uint64_t worst_p99_ns;
	uint64_t max_ns;
	VECTOR(struct named_time) parts; /* running, waiting, and each way of being blocked */
	VECTOR(struct finding_sum) findings;
};

struct page_stall {
	uint64_t end_ns; /* since the epoch */
	uint64_t ns;
	uint32_t waiter;
	uint32_t thread;
	uint32_t tid;
	uint32_t cause;
	uint32_t trace;
	bool is_open;	   /* it had not ended by then */
	bool from_finding; /* it only stands in until a line of slow is read */
	struct named_time culprits[STALL_CULPRITS];
};

struct causes {
	struct columns columns; /* of struct cause_column */
	struct time_span report;
	struct time_span span; /* of the reports and the stalls */
	struct names names;
	struct hash_map waiters;
	VECTOR(struct page_stall) stalls;
	uint64_t stalls_seen;
	uint64_t lost_stalls; /* that wakelat could not write */
	uint64_t dropped;
	size_t new_shares; /* since the last trim */
	bool has_waits;	   /* a line of slow was read */
	bool has_open_stalls;
	bool has_findings; /* the lines are from a wakelat that looks for them */
	bool is_history;   /* only waiters with a finding have a line */
};

struct causes causes_empty(void);
void causes_release(struct causes *causes);

/*
 * Several lines in a row may be about the same report. Returns 1 for a new one, 0 for the same,
 * -ENOMEM, or -ERANGE if another report covers part of that time.
 */
int causes_begin_report(struct causes *causes, struct time_span span);

/* These add to the report begun last. Each returns 0 or -ENOMEM, or NULL. */
int causes_add_share(struct causes *causes, struct share_key key, uint64_t ns);
struct waiter *causes_waiter(struct causes *causes, uint32_t name);
int waiter_add_part(struct waiter *waiter, uint32_t name, uint64_t ns);
int waiter_add_finding(struct waiter *waiter, uint32_t kind, uint64_t ns, struct time_span span,
		       const char *text);

struct time_span stall_span(const struct page_stall *stall);
int causes_add_stall(struct causes *causes, const struct page_stall *stall);

/* Brings shares and stalls within their limits, the largest first. Returns 0 or -ENOMEM. */
int causes_trim(struct causes *causes);
