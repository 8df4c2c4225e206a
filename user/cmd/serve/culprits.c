#include "cmd/serve/culprits.h"

#include <stdlib.h>

#include "base/array.h"

enum {
	DECAY = 16, /* a score loses this part in each interval */
	/* A culprit with less than this part of the contention, or this time, is worth no series.
	 */
	LEAST_PART = 50,
	LEAST_NS = 1000000,
	HEAVIER = 2, /* than the one whose series it takes */
};

static struct culprit *find(struct culprits *culprits, const struct shared_labels *who)
{
	for (int i = 0; i < CULPRIT_SLOTS; i++)
		if (culprits->slots[i].who == who)
			return &culprits->slots[i];
	return NULL;
}

static struct culprit *lightest(struct culprits *culprits, bool is_listed)
{
	struct culprit *found = NULL;

	for (struct culprit *slot = culprits->slots; slot < culprits->slots + CULPRIT_SLOTS; slot++)
		if (slot->is_listed == is_listed && (!found || slot->score < found->score))
			found = slot;
	return found;
}

static void vacate(struct culprit *slot)
{
	if (slot->who)
		slot->who->users--;
	*slot = (struct culprit){ 0 };
}

void culprits_note(struct culprits *recent, struct shared_labels *who, uint64_t ns)
{
	struct culprit *slot = find(recent, who);

	if (!slot) {
		slot = lightest(recent, false);
		if (slot->score >= ns)
			return;
		vacate(slot);
		slot->who = who;
		who->users++;
	}
	slot->score += ns;
}

static void decay(struct culprits *culprits, uint64_t now_ns)
{
	if (culprits->decayed_ns == now_ns)
		return;
	culprits->decayed_ns = now_ns;
	culprits->score -= culprits->score / DECAY;
	for (int i = 0; i < CULPRIT_SLOTS; i++)
		culprits->slots[i].score -= culprits->slots[i].score / DECAY;
}

static void list_if_heavy(struct culprits *culprits, struct culprit *slot)
{
	int listed = 0;

	if (slot->is_listed || slot->score < MAX(culprits->score / LEAST_PART, LEAST_NS))
		return;
	for (int i = 0; i < CULPRIT_SLOTS; i++)
		listed += culprits->slots[i].is_listed;
	if (listed == LISTED_CULPRITS) {
		struct culprit *rival = lightest(culprits, true);

		if (slot->score <= HEAVIER * rival->score)
			return;
		rival->is_listed = false;
	}
	slot->is_listed = true;
}

static int heaviest_first(const void *a, const void *b)
{
	return COMPARE(((const struct culprit *)b)->score, ((const struct culprit *)a)->score);
}

void culprits_move(struct culprits *into, struct culprits *recent, uint64_t total_ns,
		   uint64_t now_ns)
{
	struct culprit *slot;

	decay(into, now_ns);
	into->score += total_ns;
	qsort(recent->slots, CULPRIT_SLOTS, sizeof(*slot), heaviest_first);
	/* The known ones first, so that a newcomer is compared with their present scores. */
	for (int i = 0; i < CULPRIT_SLOTS && recent->slots[i].who; i++)
		if ((slot = find(into, recent->slots[i].who)))
			slot->score += recent->slots[i].score;
	for (int i = 0; i < CULPRIT_SLOTS && recent->slots[i].who; i++) {
		const struct culprit *noted = &recent->slots[i];

		if (!find(into, noted->who))
			culprits_note(into, noted->who, noted->score);
		slot = find(into, noted->who);
		if (slot)
			list_if_heavy(into, slot);
		if (slot && slot->is_listed) {
			slot->ns += noted->score;
			total_ns -= MIN(noted->score, total_ns);
		}
	}
	into->other_ns += total_ns;
	culprits_release(recent);
}

void culprits_release(struct culprits *culprits)
{
	for (int i = 0; i < CULPRIT_SLOTS; i++)
		vacate(&culprits->slots[i]);
}
