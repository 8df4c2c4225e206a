/*
 * Decides which label sets are exported, when there are more than fit.
 *
 * While there is room, every set is listed at once. After that a newcomer is a candidate, whose
 * counts are held back for a few intervals. If it lasts, it replaces a set that has been inactive
 * for longer than it was active, or one of the younger half that waits far less and is not much
 * older. Otherwise its counts go to `other`. A service comes before any bare process.
 *
 * So short jobs displace nobody, and a service that starts among them loses nothing. A set that
 * loses its place keeps its counters, and goes on from them if it returns.
 */
#pragma once

#include <stdint.h>

#include "base/hash_map.h"

enum {
	LABELS_SIZE = 512,
	HOLD_INTERVALS = 6,
	MAX_CANDIDATES = 16384,
};

/* What is counted for each set. All zeros are empty counts. */
struct counts_type {
	size_t size; /* a multiple of 8 */
	/* Adds `from` to `into`, and leaves `from` empty. */
	void (*move)(void *into, void *from, uint64_t now_ns);
	void (*release)(void *counts); /* may be NULL */
};

struct label_sets;

struct label_sets *label_sets_new(size_t limit,
				  const struct counts_type *counts); /* NULL: no memory */
void label_sets_free(struct label_sets *sets);			     /* accepts NULL */

/*
 * Returns the counts to add this interval's to. `labels` is LABELS_SIZE opaque bytes. For
 * NULL, or without memory, they are those of `other`.
 */
void *label_sets_count(struct label_sets *sets, const char *labels, bool is_service,
		       uint64_t wait_ns);

/* Makes what was counted visible, and forgets the sets that have been silent for `expire_ns`. */
void label_sets_end_interval(struct label_sets *sets, uint64_t now_ns, uint64_t expire_ns);

size_t label_sets_listed(const struct label_sets *sets);

/* Visits the listed sets in the order of their labels, and then `other`, whose labels are NULL. */
void label_sets_visit(struct label_sets *sets,
		      void (*visit)(const char *labels, const void *counts, void *context),
		      void *context);
