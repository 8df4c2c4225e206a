/* What the findings and stalls of many lines add up to. Spans are since the epoch. Pure. */
#pragma once

#include <limits.h>

#include "base/vector.h"
#include "explain/kinds.h"
#include "lines/reader.h"

/* A damaged line may hold any number. A sum that stops at the top stays visibly absurd. */
static inline void add_capped(uint64_t *sum, uint64_t more)
{
	*sum += MIN(more, UINT64_MAX - *sum);
}

/* All findings of one kind. */
struct finding_sum {
	char kind[32];
	uint64_t ns;
	uint64_t periods;
	struct time_span span; /* from the first period to the last */
	uint64_t latest_end_ns;
	uint64_t request_ns; /* of the worst, which is the one with most of that, or else of `ns` */
	uint64_t worst_ns;
	struct time_span worst_span;
	struct field worst; /* a copy of its JSON object */
	unsigned int worst_version;
};

/* Those of one workload. All zeros is empty. */
typedef VECTOR(struct finding_sum) finding_sums;

/* `version` and `period` are those of the finding's line. Returns 0 or -ENOMEM. */
int finding_sums_add(finding_sums *sums, const struct finding_item *finding, unsigned int version,
		     struct time_span period);
void finding_sums_release(finding_sums *sums);

/* The sentence of the worst, as raw bytes that the caller frees. NULL without memory. */
char *finding_sum_text(const struct finding_sum *sum, enum time_zone zone);

/* One line's account of a wait. A wait that had not ended is reported again, later and longer. */
struct stall_report {
	struct time_span span;
	uint64_t monotonic_start_ns; /* 0 if the line does not say */
	uint64_t waiter;	     /* any number that stands for its workload */
	uint64_t tid;
	bool is_open;
	char trace[NAME_MAX + 1]; /* a file's name, or "" */
	void *details;		  /* what else its reader wants to keep */
	size_t details_size;
};

struct stall_report stall_report_of(const struct json_line *wait, uint64_t end_ns);

/* Counts each wait once, and keeps the latest report of the longest. */
struct stall_sums {
	size_t limit; /* the owner sets it, and the rest starts as zeros */
	uint64_t count;
	uint64_t ns;
	VECTOR(struct stall_report) longest; /* within the limit after stall_sums_finish() */
	size_t open_count;
	uint64_t least_ns; /* a shorter one cannot be among the longest */
};

/* Copies the report and its details, if it keeps them. Returns 0 or -ENOMEM. */
int stall_sums_add(struct stall_sums *sums, const struct stall_report *report);

/* Puts the longest first. */
void stall_sums_finish(struct stall_sums *sums);

/* Leaves it empty, with its limit. */
void stall_sums_release(struct stall_sums *sums);
