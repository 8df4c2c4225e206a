/*
 * Decides which label sets are exported, when there are more than fit.
 *
 * While there is room, every set is listed at once. After that a newcomer is a candidate, whose
 * counts are held back for a few intervals. If it lasts, it takes the place of a set that has gone
 * silent, or of one that waits far less and is not much older. Otherwise its counts go to `other`.
 * So short jobs displace nobody, and a service that starts among them loses nothing. A set that
 * loses its place keeps its counters, and goes on from them if it returns.
 */
#pragma once

#include <stdint.h>

#include "base/hash_map.h"

enum {
	ROSTER_LABELS_SIZE = 512,
	ROSTER_HOLD_INTERVALS = 6,
	ROSTER_CANDIDATES = 16384,
};

/* What is counted for each set. All zeros are empty counts. */
struct roster_counts {
	size_t size; /* a multiple of 8 */
	/* Adds `from` to `into`, and leaves `from` empty. */
	void (*move)(void *into, void *from, uint64_t now_ns);
	void (*release)(void *counts); /* may be NULL */
};

struct roster;

struct roster *roster_new(size_t limit, const struct roster_counts *counts); /* NULL: no memory */
void roster_free(struct roster *roster);				     /* accepts NULL */

/*
 * Returns the counts to add this interval's to. `labels` is ROSTER_LABELS_SIZE opaque bytes. For
 * NULL, or without memory, they are those of `other`.
 */
void *roster_count(struct roster *roster, const char *labels, uint64_t wait_ns);

/* Makes what was counted visible, and forgets the sets that have been silent for `expire_ns`. */
void roster_end_interval(struct roster *roster, uint64_t now_ns, uint64_t expire_ns);

size_t roster_listed(const struct roster *roster);

/* Visits the listed sets in the order of their labels, and then `other`, whose labels are NULL. */
void roster_visit(struct roster *roster,
		  void (*visit)(const char *labels, const void *counts, void *context),
		  void *context);
