/* The few workloads that one victim has mostly waited behind, or peers for, out of any number. */
#pragma once

#include "cmd/serve/label_sets.h"
#include "cmd/serve/ranking.h"

enum {
	LISTED_CULPRITS = 8,
	CULPRIT_SLOTS = 12, /* the rest follow those that may be listed next */
};

/* A workload's labels, shared by all of its victims. */
struct shared_labels {
	char labels[LABELS_SIZE];
	size_t users;
};

struct culprit_slot {
	struct shared_labels *who; /* NULL in a free slot */
	struct rank rank;
	uint64_t ns;	/* its time while it was listed */
	uint64_t count; /* of calls, likewise */
};

/* All zeros is empty. */
struct culprits {
	struct culprit_slot slots[CULPRIT_SLOTS];
	uint64_t score; /* of all contention */
	uint64_t other_ns;
	uint64_t other_count;
	uint64_t decayed_ns;
};

/* Notes that `who` had the CPU for `ns`. Where slots are short, the smallest gives way. */
void culprits_note(struct culprits *recent, struct shared_labels *who, uint64_t ns, uint64_t count);

/* Adds what was noted in `recent`, as part of those totals, and empties it. */
void culprits_move(struct culprits *into, struct culprits *recent, uint64_t total_ns,
		   uint64_t total_count, uint64_t now_ns);

void culprits_release(struct culprits *culprits);
