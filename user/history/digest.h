/* What a history's lines add up to, for each workload. Names are kept in their escaped form. Pure.
 */
#pragma once

#include "base/hash_map.h"
#include "base/nearest.h"
#include "history/reader.h"

enum {
	DIGEST_NAME_SIZE = 384,
	DIGEST_KINDS = 16,
	DIGEST_STALLS = 5,
};

/* All findings of one kind. */
struct past_finding {
	char kind[24];
	uint64_t ns;
	uint64_t periods;
	struct time_span span; /* from the first to the last */
	uint64_t worst_ns;
	struct time_span worst_span;
	char *worst_text;
};

struct past_stall {
	uint64_t ns;
	uint64_t tid;
	uint64_t start_ns; /* on the monotonic clock; with `tid` it tells the same wait again */
	struct history_line line; /* its text is ours */
};

struct past_workload {
	char name[DIGEST_NAME_SIZE];
	uint64_t fit; /* 0 unless TARGET names it; the same for the parts of one pod or unit */
	uint64_t cost_ns;
	size_t finding_count;
	struct past_finding findings[DIGEST_KINDS];
	uint64_t stall_count; /* of those that ended */
	uint64_t stall_ns;
	struct past_stall longest[DIGEST_STALLS]; /* longest first; unused ones have no time */
};

struct digest {
	struct time_span span;
	const char *target; /* may be NULL */
	struct nearest nearest;
	struct hash_map workloads; /* of struct past_workload */
	history_spans recorded;
	uint64_t recorded_ns;		  /* after digest_finish() */
	uint64_t stall_limit_ns;	  /* the highest --stall */
	uint64_t left_out;		  /* stalls that have no line */
	char selection[DIGEST_NAME_SIZE]; /* if some period was not of the whole machine */
};

void digest_init(struct digest *digest, struct time_span span, const char *target);
void digest_release(struct digest *digest);

/* Takes lines from WORKLOADS_LISTED_EVERY_NS before the span, too. Returns 0 or -ENOMEM. */
int digest_add(struct digest *digest, const struct history_line *line);

/* Merges `recorded`, and puts the costliest workloads and findings first. */
void digest_finish(struct digest *digest);

/* Whether TARGET names different things, none of which is called exactly that. */
bool digest_is_ambiguous(const struct digest *digest);

/* Whether the workload, or that of the line, is one that was asked about. */
bool digest_wants(const struct digest *digest, const struct past_workload *workload);
bool digest_wants_line(const struct digest *digest, const struct history_line *line);
