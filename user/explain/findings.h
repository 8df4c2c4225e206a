/* What held a program up enough for a client to feel it. docs/why.md has the rules in words. */
#pragma once

#include "explain/summary.h"

/* At equal cost, the earlier kind comes first. */
enum finding_kind {
	FINDING_NO_MATCH,
	FINDING_STARVED,
	FINDING_STALL,
	FINDING_THROTTLED,
	FINDING_BUDGET,
	FINDING_NEIGHBOURS,
	FINDING_OWN_THREADS,
	FINDING_PINNED,
	FINDING_INTERRUPTS,
	FINDING_STEAL,
	FINDING_IDLE_EXIT,
	FINDING_UNKNOWN,
	FINDING_DISK, /* from here on, the scheduler is not to blame */
	FINDING_MEMORY,
	FINDING_BLOCKED,
	FINDING_CPU_BOUND,
	FINDING_KINDS,
};

extern const char *const finding_names[FINDING_KINDS];

struct finding {
	enum finding_kind kind;
	/* Thread time: two threads that wait for a second cost two. */
	uint64_t ns;
	uint64_t induced_ns; /* the part of `ns` for which other threads were blocked because of it
			      */
	struct blame behind; /* starved, stall, neighbours, own-threads */
	/* With FINDING_BLOCKED one of these points into the summary. */
	const struct blockage *blockage;
	const struct thread_tally *unended;
};

enum {
	MAX_BLOCKED_FINDINGS = 3,
	MAX_FINDINGS = FINDING_KINDS + MAX_BLOCKED_FINDINGS + 2,
};

struct findings {
	struct finding items[MAX_FINDINGS]; /* costliest first */
	size_t count;
};

/*
 * `is_part`: the selection left threads of the program out. The findings hold while the summary
 * does. Returns 0 or -ENOMEM; release them either way.
 */
int findings_of(const struct summary *summary, bool is_part, struct findings *findings);
void findings_release(struct findings *findings);

/* The costliest finding that is the scheduler's doing, or no-match; or NULL. */
const struct finding *findings_of_scheduler(const struct findings *findings);

/* The scheduler's one word: of that finding, or "fine" or "no-waits". */
const char *findings_verdict(const struct findings *findings, const struct summary *summary);

/* NULL if there is none of that kind. */
const struct finding *findings_find(const struct findings *findings, enum finding_kind kind);
