/* What held a program up enough for a client to feel it: a pure function of the facts. */
#pragma once

#include "explain/finding.h"
#include "explain/names.h"
#include "explain/summary.h"

/* Costliest first, but a cause before what it blocked. */
struct findings VECTOR_MEMBERS(struct finding);

/* What the selection knows of itself. Each is a clause, or NULL. */
struct selection_notes {
	const char *no_match;  /* why no thread matched */
	const char *omissions; /* what it left out of the program */
};

/* `summary` is of threads of `interval`. Returns 0 or -ENOMEM; release them either way. */
int findings_of(const struct summary *summary, const struct interval *interval,
		const struct namer *names, struct selection_notes notes, struct findings *findings);
void findings_release(struct findings *findings);

/*
 * What findings are ranked by. First is what it adds to the slowest requests. Without that, it is
 * its own time, and that of the threads that it blocked.
 */
uint64_t finding_weight(const struct finding *finding);

/* One word: the kind of `first`, or without one "fine" or "no-waits". */
const char *findings_verdict(const struct finding *first, const struct summary *summary);

/* The first of that kind, or NULL. */
const struct finding *findings_find(const struct findings *findings, enum finding_kind kind);
