#include "cmd/report/causes.h"

#include <errno.h>

#define MAX_UNNAMED 16

static int add_share(struct hash_map *shares, const struct share_key *key, uint64_t ns)
{
	struct share *share = hash_map_find_or_add(shares, key);

	if (!share)
		return -ENOMEM;
	add_capped(&share->ns, ns);
	return 0;
}

static int merge_column(void *into_item, void *next_item)
{
	struct cause_column *into = into_item, *next = next_item;
	int result = 0;

	for (size_t i = 0; i < next->shares.count && !result; i++) {
		const struct share *share = next->shares.items[i];

		result = add_share(&into->shares, &share->key, share->ns);
	}
	hash_map_release(&next->shares);
	return result;
}

struct cause_sums causes_empty(void)
{
	return (struct cause_sums){
		.columns = { .item_size = sizeof(struct cause_column),
			     .limit = CAUSES_MAX_COLUMNS,
			     .merge = merge_column },
		.names = names_empty(CAUSES_NAME_BYTES),
		.waiters = HASH_MAP_OF(struct waiter, name),
		.stalls = { .limit = CAUSES_MAX_STALLS },
		.requests = samples_empty(),
	};
}

int causes_begin_report(struct cause_sums *causes, struct time_span span)
{
	struct cause_column *column;
	int result;

	if (causes->columns.current && span.start_ns == causes->report.start_ns &&
	    span.end_ns == causes->report.end_ns)
		return 0;
	result = columns_add(&causes->columns, span);
	if (result)
		return result;
	column = causes->columns.current;
	if (!column->shares.item_size)
		column->shares = HASH_MAP_OF(struct share, key);
	causes->report = span;
	causes->span = span_union(causes->span, span);
	return 1;
}

static int larger_share_first(const void *left, const void *right)
{
	const struct share *a = *(void *const *)left, *b = *(void *const *)right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : memcmp(&a->key, &b->key, sizeof(a->key));
}

/* Keeps the cause, unless a damaged line has made up more of them than there is room for. */
static struct share_key unnamed(const struct hash_map *shares, struct share_key key, size_t room)
{
	key = (struct share_key){ .waiter = NAME_OTHERS,
				  .cause = key.cause,
				  .culprit = key.culprit ? NAME_OTHERS : NAME_NONE };
	if (shares->count >= room && !hash_map_find(shares, &key))
		key.cause = NAME_OTHERS;
	return key;
}

/* Past `keep`, shares lose their waiter and culprit. No time is lost. */
static int trim_shares(struct hash_map *shares, size_t keep)
{
	struct hash_map trimmed = HASH_MAP_OF(struct share, key);
	int result = 0;

	if (shares->count <= keep)
		return 0;
	qsort(shares->items, shares->count, sizeof(void *), larger_share_first);
	for (size_t i = 0; i < shares->count && !result; i++) {
		const struct share *share = shares->items[i];
		struct share_key key = share->key;

		if (i >= keep)
			key = unnamed(&trimmed, key, keep + MAX_UNNAMED);
		result = add_share(&trimmed, &key, share->ns);
	}
	hash_map_release(shares);
	*shares = trimmed;
	return result;
}

static struct hash_map *shares_of(struct column *column)
{
	return &((struct cause_column *)column)->shares;
}

static size_t shares_within(const struct cause_sums *causes, size_t each)
{
	size_t count = 0;

	foreach (column, &causes->columns.list)
		count += MIN(shares_of(*column)->count, each);
	return count;
}

/* Only the fullest columns lose any: it is they that take the room. */
static int trim_columns(struct cause_sums *causes)
{
	size_t keep = CAUSES_MAX_SHARES;

	while (shares_within(causes, keep) > CAUSES_MAX_SHARES)
		keep = keep * 7 / 8;
	causes->new_shares = 0;
	foreach (column, &causes->columns.list)
		if (trim_shares(shares_of(*column), keep))
			return -ENOMEM;
	return 0;
}

int causes_add_share(struct cause_sums *causes, struct share_key key, uint64_t ns)
{
	if (!ns)
		return 0;
	if (++causes->new_shares > (size_t)4 * CAUSES_MAX_SHARES && trim_columns(causes))
		return -ENOMEM;
	return add_share(shares_of(causes->columns.current), &key, ns);
}

struct waiter *causes_waiter(struct cause_sums *causes, uint32_t name)
{
	return hash_map_find_or_add(&causes->waiters, &name);
}

/* No wakelat writes as many parts as the limit allows. */
int waiter_add_part(struct waiter *waiter, uint32_t name, uint64_t ns)
{
	foreach (part, &waiter->parts) {
		if (part->name == name) {
			add_capped(&part->ns, ns);
			return 0;
		}
	}
	if (!ns || waiter->parts.count == MAX_WAITER_PARTS)
		return 0;
	return vector_push(&waiter->parts, ((struct named_time){ name, ns })) ? 0 : -ENOMEM;
}

int causes_add_stall(struct cause_sums *causes, struct stall_report stall, struct stall_names names,
		     bool is_from_finding)
{
	if (is_from_finding && causes->has_waits)
		return 0;
	if (!is_from_finding && !causes->has_waits) {
		causes->has_waits = true;
		stall_sums_release(&causes->stalls);
	}
	causes->span = span_union(causes->span, stall.span);
	stall.details = &names;
	stall.details_size = sizeof(names);
	return stall_sums_add(&causes->stalls, &stall);
}

int causes_trim(struct cause_sums *causes)
{
	stall_sums_finish(&causes->stalls);
	return trim_columns(causes);
}

void causes_release(struct cause_sums *causes)
{
	foreach_in_map (struct waiter, waiter, &causes->waiters) {
		finding_sums_release(&waiter->findings);
		free(waiter->parts.items);
	}
	foreach (column, &causes->columns.list)
		hash_map_release(shares_of(*column));
	hash_map_release(&causes->waiters);
	columns_release(&causes->columns);
	names_release(&causes->names);
	samples_release(&causes->requests);
	stall_sums_release(&causes->stalls);
	*causes = causes_empty();
}
