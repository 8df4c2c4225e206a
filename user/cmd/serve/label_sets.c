#include "cmd/serve/label_sets.h"

#include <stdlib.h>
#include <string.h>

#include "base/vector.h"
#include "cmd/serve/ranking.h"

static const struct rank_margin margin = { .times = 4, .plus_ns = 10000000 };

/* Ages are in intervals. */
enum {
	LASTING_SPAN = 2,      /* a job that straddles the end of one interval has a span of 1 */
	ESTABLISHED_SPAN = 60, /* from here on, a candidate is not too young to displace anybody */
	FEW_CANDIDATES = 1024,
};

struct entry {
	char labels[LABELS_SIZE];
	struct rank rank; /* by its waiting time */
	bool is_service;
	bool was_listed;
	bool has_held;
	uint64_t first, last; /* the intervals in which it was counted */
	uint64_t last_ns;
	uint64_t counts[]; /* those that are exported, and then those that are held back */
};

typedef VECTOR(struct entry *) entry_list;

struct label_sets {
	struct counts_type counts;
	size_t limit, listed;
	struct hash_map entries;
	struct entry *other;
	uint64_t interval, now_ns, expire_ns;
	entry_list candidates, holders; /* scratch */
};

struct label_sets *label_sets_new(size_t limit, const struct counts_type *counts)
{
	struct label_sets *sets = malloc(sizeof(*sets));

	if (!sets)
		return NULL;
	*sets = (struct label_sets){ .counts = *counts,
				     .limit = limit,
				     .entries = HASH_MAP_OF(struct entry, labels),
				     .interval = 1 };
	sets->entries.item_size += 2 * counts->size;
	sets->other = calloc(1, sets->entries.item_size);
	if (sets->other)
		return sets;
	free(sets);
	return NULL;
}

static void *held_counts(const struct label_sets *sets, struct entry *entry)
{
	return (char *)entry->counts + sets->counts.size;
}

static void release_entry(const struct label_sets *sets, struct entry *entry)
{
	if (!sets->counts.release)
		return;
	sets->counts.release(entry->counts);
	sets->counts.release(held_counts(sets, entry));
}

void label_sets_free(struct label_sets *sets)
{
	if (!sets)
		return;
	for (size_t i = 0; i < sets->entries.count; i++)
		release_entry(sets, sets->entries.items[i]);
	release_entry(sets, sets->other);
	hash_map_release(&sets->entries);
	free(sets->other);
	free(sets->candidates.items);
	free(sets->holders.items);
	free(sets);
}

void *label_sets_count(struct label_sets *sets, const char *labels, bool is_service,
		       uint64_t wait_ns)
{
	struct entry *entry = NULL;

	if (labels && sets->entries.count < sets->limit + MAX_CANDIDATES)
		entry = hash_map_find_or_add(&sets->entries, labels);
	else if (labels)
		entry = hash_map_find(&sets->entries, labels);
	if (!entry)
		entry = sets->other;
	if (!entry->first)
		entry->first = sets->interval;
	entry->last = sets->interval;
	entry->is_service = is_service;
	entry->rank.score += wait_ns;
	entry->has_held = true;
	return held_counts(sets, entry);
}

static uint64_t span(const struct entry *entry)
{
	return entry->last - entry->first;
}

/* A series is gone once it has been inactive for longer than it was active, as an ended job is. */
static bool seems_gone(const struct label_sets *sets, const struct entry *entry)
{
	return sets->interval - entry->last > MAX(span(entry), LASTING_SPAN);
}

static int services_first(const struct entry *a, const struct entry *b)
{
	return COMPARE(b->is_service, a->is_service);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;

	return services_first(a, b) ?: rank_heaviest_first(a->rank, b->rank);
}

static int lightest_first(const void *a, const void *b)
{
	return heaviest_first(b, a);
}

static int oldest_first(const void *left, const void *right)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;

	return services_first(a, b) ?: COMPARE(span(b), span(a)) ?: heaviest_first(left, right);
}

static int youngest_first(const void *a, const void *b)
{
	return oldest_first(b, a);
}

static void list(struct label_sets *sets, struct entry *entry, struct entry *in_place_of)
{
	entry->rank.is_listed = entry->was_listed = true;
	if (in_place_of)
		in_place_of->rank.is_listed = false;
	else
		sets->listed++;
}

static void fill_free_places(struct label_sets *sets)
{
	foreach (candidate, &sets->candidates)
		if (sets->listed < sets->limit)
			list(sets, *candidate, NULL);
}

static bool may_displace(const struct entry *candidate)
{
	return !candidate->rank.is_listed && span(candidate) >= LASTING_SPAN;
}

static void displace_the_gone(struct label_sets *sets)
{
	struct entry **holders = sets->holders.items;
	size_t next = 0;

	vector_sort(&sets->holders, youngest_first);
	foreach (candidate, &sets->candidates) {
		while (next < sets->holders.count && !seems_gone(sets, holders[next]))
			next++;
		if (next < sets->holders.count && may_displace(*candidate))
			list(sets, *candidate, holders[next++]);
	}
}

static bool outweighs(const struct entry *candidate, const struct entry *holder)
{
	return candidate->is_service != holder->is_service
		       ? candidate->is_service
		       : rank_outweighs(candidate->rank, holder->rank, margin);
}

/* The holders come youngest first. The older half is safe, so no flood takes all places. */
static void displace_the_light(struct label_sets *sets)
{
	struct entry **holders = sets->holders.items;
	size_t next = 0;

	sets->holders.count -= sets->holders.count / 2;
	vector_sort(&sets->holders, lightest_first);
	vector_sort(&sets->candidates, heaviest_first);
	foreach (candidate, &sets->candidates) {
		while (next < sets->holders.count && !holders[next]->rank.is_listed)
			next++;
		if (next == sets->holders.count || !outweighs(*candidate, holders[next]))
			return;
		if (may_displace(*candidate) &&
		    span(*candidate) >= MIN(span(holders[next]) / 2, ESTABLISHED_SPAN))
			list(sets, *candidate, holders[next]);
	}
}

/* Whoever is left out of a list for lack of memory stays as it is. */
static void choose_listed(struct label_sets *sets)
{
	sets->candidates.count = sets->holders.count = 0;
	foreach_in_map (struct entry, entry, &sets->entries) {
		if (entry->rank.is_listed)
			(void)vector_push(&sets->holders, entry);
		else if (entry->has_held)
			(void)vector_push(&sets->candidates, entry);
	}
	if (!sets->candidates.count)
		return;
	vector_sort(&sets->candidates, oldest_first);
	fill_free_places(sets);
	displace_the_gone(sets);
	displace_the_light(sets);
}

static void move_held(struct label_sets *sets, struct entry *from, struct entry *into)
{
	if (from->has_held)
		sets->counts.move(into->counts, held_counts(sets, from), sets->now_ns);
	from->has_held = false;
}

static void settle(struct label_sets *sets, struct entry *entry)
{
	if (entry->last == sets->interval)
		entry->last_ns = sets->now_ns;
	score_decay(&entry->rank.score);
	if (entry->rank.is_listed)
		move_held(sets, entry, entry);
	else if (sets->interval - entry->first >= HOLD_INTERVALS)
		move_held(sets, entry, sets->other);
}

/* Those that were listed once go last, as a scraper may still remember their counters. */
static bool is_in_the_way(const struct label_sets *sets, const struct entry *entry)
{
	size_t most = entry->was_listed ? MAX_CANDIDATES / 2 : FEW_CANDIDATES;

	return !entry->rank.is_listed && !entry->has_held && seems_gone(sets, entry) &&
	       sets->entries.count > sets->limit + most;
}

static bool forget_if_over(void *item, void *context)
{
	struct label_sets *sets = context;
	struct entry *entry = item;

	if (sets->now_ns - entry->last_ns <= sets->expire_ns && !is_in_the_way(sets, entry))
		return false;
	move_held(sets, entry, sets->other);
	release_entry(sets, entry);
	sets->listed -= entry->rank.is_listed;
	return true;
}

void label_sets_end_interval(struct label_sets *sets, uint64_t now_ns, uint64_t expire_ns)
{
	sets->now_ns = now_ns;
	sets->expire_ns = expire_ns;
	choose_listed(sets);
	for (size_t i = 0; i < sets->entries.count; i++)
		settle(sets, sets->entries.items[i]);
	move_held(sets, sets->other, sets->other);
	hash_map_remove_if(&sets->entries, forget_if_over, sets);
	sets->interval++;
}

size_t label_sets_listed(const struct label_sets *sets)
{
	return sets->listed;
}

static int listed_by_labels(const void *a, const void *b)
{
	const struct entry *first = *(struct entry *const *)a, *second = *(struct entry *const *)b;

	if (!first->rank.is_listed || !second->rank.is_listed)
		return second->rank.is_listed - first->rank.is_listed;
	return memcmp(first->labels, second->labels, LABELS_SIZE);
}

void label_sets_visit(struct label_sets *sets,
		      void (*visit)(const char *labels, const void *counts, void *context),
		      void *context)
{
	if (sets->listed)
		qsort(sets->entries.items, sets->entries.count, sizeof(void *), listed_by_labels);
	for (size_t i = 0; i < sets->listed; i++) {
		const struct entry *entry = sets->entries.items[i];

		visit(entry->labels, entry->counts, context);
	}
	visit(NULL, sets->other->counts, context);
}
