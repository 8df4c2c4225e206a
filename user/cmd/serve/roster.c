#include "cmd/serve/roster.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/vector.h"

/* Ages are in intervals. */
enum {
	LASTING_SPAN = 2,      /* a job that straddles the end of one interval has a span of 1 */
	ESTABLISHED_SPAN = 60, /* from here on, a candidate is not too young to displace anybody */
	DECAY = 16,	       /* a score loses this part in each interval */
	HEAVIER = 4, /* with the next, it keeps sets that wait about as much from trading places */
	HEAVIER_NS = 10000000,
	FEW_CANDIDATES = 1024,
};

struct entry {
	char labels[ROSTER_LABELS_SIZE];
	bool is_listed;
	bool was_listed;
	bool has_held;
	uint64_t first, last; /* the intervals in which it was counted */
	uint64_t last_ns;
	uint64_t score;	   /* its recent waiting time */
	uint64_t counts[]; /* those that are exported, and then those that are held back */
};

typedef VECTOR(struct entry *) entry_list;

struct roster {
	struct roster_counts counts;
	size_t limit, listed;
	struct hash_map entries;
	struct entry *other;
	uint64_t interval, now_ns, expire_ns;
	entry_list candidates, holders; /* scratch */
};

struct roster *roster_new(size_t limit, const struct roster_counts *counts)
{
	struct roster *roster = malloc(sizeof(*roster));

	if (!roster)
		return NULL;
	*roster = (struct roster){ .counts = *counts,
				   .limit = limit,
				   .entries = HASH_MAP_OF(struct entry, labels),
				   .interval = 1 };
	roster->entries.item_size += 2 * counts->size;
	roster->other = calloc(1, roster->entries.item_size);
	if (roster->other)
		return roster;
	free(roster);
	return NULL;
}

static void *held_counts(const struct roster *roster, struct entry *entry)
{
	return (char *)entry->counts + roster->counts.size;
}

static void release_entry(const struct roster *roster, struct entry *entry)
{
	if (!roster->counts.release)
		return;
	roster->counts.release(entry->counts);
	roster->counts.release(held_counts(roster, entry));
}

void roster_free(struct roster *roster)
{
	if (!roster)
		return;
	for (size_t i = 0; i < roster->entries.count; i++)
		release_entry(roster, roster->entries.items[i]);
	release_entry(roster, roster->other);
	hash_map_release(&roster->entries);
	free(roster->other);
	free(roster->candidates.items);
	free(roster->holders.items);
	free(roster);
}

void *roster_count(struct roster *roster, const char *labels, uint64_t wait_ns)
{
	struct entry *entry = NULL;

	if (labels && roster->entries.count < roster->limit + ROSTER_CANDIDATES)
		entry = hash_map_find_or_add(&roster->entries, labels);
	else if (labels)
		entry = hash_map_find(&roster->entries, labels);
	if (!entry)
		entry = roster->other;
	if (!entry->first)
		entry->first = roster->interval;
	entry->last = roster->interval;
	entry->score += wait_ns;
	entry->has_held = true;
	return held_counts(roster, entry);
}

static uint64_t span(const struct entry *entry)
{
	return entry->last - entry->first;
}

/* A job that has ended is soon silent for longer than it lived. An idle service is not. */
static bool seems_gone(const struct roster *roster, const struct entry *entry)
{
	return roster->interval - entry->last > MAX(span(entry), LASTING_SPAN);
}

static int heaviest_first(const void *a, const void *b)
{
	return COMPARE((*(struct entry *const *)b)->score, (*(struct entry *const *)a)->score);
}

static int lightest_first(const void *a, const void *b)
{
	return heaviest_first(b, a);
}

static int oldest_first(const void *a, const void *b)
{
	int order = COMPARE(span(*(struct entry *const *)b), span(*(struct entry *const *)a));

	return order ? order : heaviest_first(a, b);
}

static int youngest_first(const void *a, const void *b)
{
	return oldest_first(b, a);
}

static void list(struct roster *roster, struct entry *entry, struct entry *in_place_of)
{
	entry->is_listed = entry->was_listed = true;
	if (in_place_of)
		in_place_of->is_listed = false;
	else
		roster->listed++;
}

static void fill_free_places(struct roster *roster)
{
	foreach (candidate, &roster->candidates)
		if (roster->listed < roster->limit)
			list(roster, *candidate, NULL);
}

static bool may_displace(const struct entry *candidate)
{
	return !candidate->is_listed && span(candidate) >= LASTING_SPAN;
}

static void displace_the_gone(struct roster *roster)
{
	struct entry **holders = roster->holders.items;
	size_t next = 0;

	vector_sort(&roster->holders, youngest_first);
	foreach (candidate, &roster->candidates) {
		while (next < roster->holders.count && !seems_gone(roster, holders[next]))
			next++;
		if (next < roster->holders.count && may_displace(*candidate))
			list(roster, *candidate, holders[next++]);
	}
}

static void displace_the_light(struct roster *roster)
{
	struct entry **holders = roster->holders.items;
	size_t next = 0;

	vector_sort(&roster->holders, lightest_first);
	vector_sort(&roster->candidates, heaviest_first);
	foreach (candidate, &roster->candidates) {
		while (next < roster->holders.count && !holders[next]->is_listed)
			next++;
		if (next == roster->holders.count ||
		    (*candidate)->score <= HEAVIER * holders[next]->score + HEAVIER_NS)
			return;
		if (may_displace(*candidate) &&
		    span(*candidate) >= MIN(span(holders[next]) / 2, ESTABLISHED_SPAN))
			list(roster, *candidate, holders[next]);
	}
}

/* Whoever is left out of a list for lack of memory stays as it is. */
static void choose_listed(struct roster *roster)
{
	roster->candidates.count = roster->holders.count = 0;
	for (size_t i = 0; i < roster->entries.count; i++) {
		struct entry *entry = roster->entries.items[i];

		if (entry->is_listed)
			(void)vector_push(&roster->holders, entry);
		else if (entry->has_held)
			(void)vector_push(&roster->candidates, entry);
	}
	if (!roster->candidates.count)
		return;
	vector_sort(&roster->candidates, oldest_first);
	fill_free_places(roster);
	displace_the_gone(roster);
	displace_the_light(roster);
}

static void move_held(struct roster *roster, struct entry *from, struct entry *into)
{
	if (from->has_held)
		roster->counts.move(into->counts, held_counts(roster, from), roster->now_ns);
	from->has_held = false;
}

static void settle(struct roster *roster, struct entry *entry)
{
	if (entry->last == roster->interval)
		entry->last_ns = roster->now_ns;
	entry->score -= entry->score / DECAY;
	if (entry->is_listed)
		move_held(roster, entry, entry);
	else if (roster->interval - entry->first >= ROSTER_HOLD_INTERVALS)
		move_held(roster, entry, roster->other);
}

/* Those that were listed once go last, as a scraper may still remember their counters. */
static bool is_in_the_way(const struct roster *roster, const struct entry *entry)
{
	size_t most = entry->was_listed ? ROSTER_CANDIDATES / 2 : FEW_CANDIDATES;

	return !entry->is_listed && !entry->has_held && seems_gone(roster, entry) &&
	       roster->entries.count > roster->limit + most;
}

static bool forget_if_over(void *item, void *context)
{
	struct roster *roster = context;
	struct entry *entry = item;

	if (roster->now_ns - entry->last_ns <= roster->expire_ns && !is_in_the_way(roster, entry))
		return false;
	move_held(roster, entry, roster->other);
	release_entry(roster, entry);
	roster->listed -= entry->is_listed;
	return true;
}

void roster_end_interval(struct roster *roster, uint64_t now_ns, uint64_t expire_ns)
{
	roster->now_ns = now_ns;
	roster->expire_ns = expire_ns;
	choose_listed(roster);
	for (size_t i = 0; i < roster->entries.count; i++)
		settle(roster, roster->entries.items[i]);
	move_held(roster, roster->other, roster->other);
	hash_map_remove_if(&roster->entries, forget_if_over, roster);
	roster->interval++;
}

size_t roster_listed(const struct roster *roster)
{
	return roster->listed;
}

static int listed_by_labels(const void *a, const void *b)
{
	const struct entry *first = *(struct entry *const *)a, *second = *(struct entry *const *)b;

	if (!first->is_listed || !second->is_listed)
		return second->is_listed - first->is_listed;
	return memcmp(first->labels, second->labels, ROSTER_LABELS_SIZE);
}

void roster_visit(struct roster *roster,
		  void (*visit)(const char *labels, const void *counts, void *context),
		  void *context)
{
	if (roster->listed)
		qsort(roster->entries.items, roster->entries.count, sizeof(void *),
		      listed_by_labels);
	for (size_t i = 0; i < roster->listed; i++) {
		const struct entry *entry = roster->entries.items[i];

		visit(entry->labels, entry->counts, context);
	}
	visit(NULL, roster->other->counts, context);
}
