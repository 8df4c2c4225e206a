#include "cmd/serve/culprits.h"

#include <stdlib.h>

#include "base/array.h"

enum {
	/* A culprit needs this part of the contention, and this time, to get a series. */
	LEAST_PART = 50,
	LEAST_NS = 1000000,
};

static const struct rank_margin margin = { .times = 2 };

static struct culprit_slot *find(struct culprits *culprits, const struct shared_labels *who)
{
	for (int i = 0; i < CULPRIT_SLOTS; i++)
		if (culprits->slots[i].who == who)
			return &culprits->slots[i];
	return NULL;
}

static struct culprit_slot *lightest(struct culprits *culprits, bool is_listed)
{
	struct culprit_slot *found = NULL;

	for (struct culprit_slot *slot = culprits->slots; slot < culprits->slots + CULPRIT_SLOTS;
	     slot++)
		if (slot->rank.is_listed == is_listed &&
		    (!found || slot->rank.score < found->rank.score))
			found = slot;
	return found;
}

static void vacate(struct culprit_slot *slot)
{
	if (slot->who)
		slot->who->users--;
	*slot = (struct culprit_slot){ 0 };
}

void culprits_note(struct culprits *recent, struct shared_labels *who, uint64_t ns, uint64_t count)
{
	struct culprit_slot *slot = find(recent, who);

	if (!slot) {
		slot = lightest(recent, false);
		if (slot->rank.score >= ns)
			return;
		vacate(slot);
		slot->who = who;
		who->users++;
	}
	slot->rank.score += ns;
	slot->count += count;
}

static void decay(struct culprits *culprits, uint64_t now_ns)
{
	if (culprits->decayed_ns == now_ns)
		return;
	culprits->decayed_ns = now_ns;
	score_decay(&culprits->score);
	for (int i = 0; i < CULPRIT_SLOTS; i++)
		score_decay(&culprits->slots[i].rank.score);
}

static void list_if_heavy(struct culprits *culprits, struct culprit_slot *slot)
{
	int listed = 0;

	if (slot->rank.is_listed || slot->rank.score < MAX(culprits->score / LEAST_PART, LEAST_NS))
		return;
	for (int i = 0; i < CULPRIT_SLOTS; i++)
		listed += culprits->slots[i].rank.is_listed;
	if (listed == LISTED_CULPRITS) {
		struct culprit_slot *rival = lightest(culprits, true);

		if (!rank_outweighs(slot->rank, rival->rank, margin))
			return;
		rival->rank.is_listed = false;
	}
	slot->rank.is_listed = true;
}

static int heaviest_first(const void *a, const void *b)
{
	return rank_heaviest_first(((const struct culprit_slot *)a)->rank,
				   ((const struct culprit_slot *)b)->rank);
}

void culprits_move(struct culprits *into, struct culprits *recent, uint64_t total_ns,
		   uint64_t total_count, uint64_t now_ns)
{
	struct culprit_slot *slot;

	decay(into, now_ns);
	into->score += total_ns;
	qsort(recent->slots, CULPRIT_SLOTS, sizeof(*slot), heaviest_first);
	/* The known ones first, so that a newcomer is compared with their present scores. */
	for (int i = 0; i < CULPRIT_SLOTS && recent->slots[i].who; i++)
		if ((slot = find(into, recent->slots[i].who)))
			slot->rank.score += recent->slots[i].rank.score;
	for (int i = 0; i < CULPRIT_SLOTS && recent->slots[i].who; i++) {
		const struct culprit_slot *noted = &recent->slots[i];

		if (!find(into, noted->who))
			culprits_note(into, noted->who, noted->rank.score, 0);
		slot = find(into, noted->who);
		if (slot)
			list_if_heavy(into, slot);
		if (slot && slot->rank.is_listed) {
			slot->ns += noted->rank.score;
			slot->count += noted->count;
			total_ns -= MIN(noted->rank.score, total_ns);
			total_count -= MIN(noted->count, total_count);
		}
	}
	into->other_ns += total_ns;
	into->other_count += total_count;
	culprits_release(recent);
}

void culprits_release(struct culprits *culprits)
{
	for (int i = 0; i < CULPRIT_SLOTS; i++)
		vacate(&culprits->slots[i]);
}
