#include "cmd/callers/tally.h"

#include <errno.h>

struct stack_key {
	const struct tally_site *site;
	struct backtrace backtrace;
};

struct tally_stack {
	struct stack_key key; /* it owns the frames */
	uint64_t taken;
	uint64_t stands_for; /* an estimate of the calls that were passed over */
};

static int compare_backtraces(struct backtrace a, struct backtrace b)
{
	int order = memcmp(a.frames, b.frames, MIN(a.size, b.size));

	return order ? order : COMPARE(a.size, b.size);
}

static uint64_t hash_stack(const void *item)
{
	const struct stack_key *key = item;

	return hash_more((uintptr_t)key->site, key->backtrace.frames, key->backtrace.size);
}

static bool same_stack(const void *left, const void *right)
{
	const struct stack_key *a = left;
	const struct stack_key *b = right;

	return a->site == b->site && !compare_backtraces(a->backtrace, b->backtrace);
}

static const struct hash_key_ops stack_ops = { hash_stack, same_stack };

static struct tally_stack *new_stack(struct tally *tally, struct tally_site *site,
				     struct backtrace backtrace)
{
	char *frames = vector_reserve(&site->stacks, 1) ? malloc(backtrace.size) : NULL;

	if (!frames)
		return NULL;
	if (!tally->stacks.ops)
		tally->stacks = HASH_MAP_WITH(struct tally_stack, key, &stack_ops);
	memcpy(frames, backtrace.frames, backtrace.size);

	const struct stack_key key = { site, { frames, backtrace.size } };
	struct tally_stack *stack = hash_map_find_or_add(&tally->stacks, &key);

	if (stack)
		site->stacks.items[site->stacks.count++] = stack;
	else
		free(frames);
	return stack;
}

int tally_add_stack(struct tally *tally, struct tally_site *site, struct backtrace backtrace,
		    uint64_t weight)
{
	struct tally_stack *stack =
		hash_map_find(&tally->stacks, &(struct stack_key){ site, backtrace });

	if (!stack && tally->stacks.count >= TALLY_MOST_STACKS)
		return -ENOSPC;
	if (!stack)
		stack = new_stack(tally, site, backtrace);
	if (!stack)
		return -ENOMEM;
	stack->taken++;
	stack->stands_for += weight - 1;
	return 0;
}

/* Rounds the running sum, not each share, so that the shares add up to `untaken` exactly. */
static int share_out(struct tally *tally, const struct tally_site *site, uint64_t untaken)
{
	uint64_t stands_for = 0;
	uint64_t taken = 0;
	uint64_t weight_so_far = 0;
	uint64_t given = 0;

	foreach (stack, &site->stacks) {
		stands_for += (*stack)->stands_for;
		taken += (*stack)->taken;
	}

	uint64_t weight = MAX(stands_for ? stands_for : taken, 1);

	foreach (stack, &site->stacks) {
		weight_so_far += stands_for ? (*stack)->stands_for : (*stack)->taken;

		uint64_t due = (unsigned __int128)untaken * weight_so_far / weight;
		struct tally_row row = { (*stack)->key.backtrace, (*stack)->taken + due - given };

		given = due;
		if (!vector_push(&tally->rows, row))
			return -ENOMEM;
	}
	return 0;
}

int tally_close_site(struct tally *tally, struct tally_site *site, uint64_t untaken,
		     struct backtrace fallback)
{
	if (!site->stacks.count && untaken) {
		struct tally_stack *stack = new_stack(tally, site, fallback);

		if (!stack)
			return -ENOMEM;
		stack->stands_for = untaken;
	}

	int result = share_out(tally, site, untaken);

	free(site->stacks.items);
	*site = (struct tally_site){ 0 };
	return result;
}

static int compare_by_backtrace(const void *left, const void *right)
{
	const struct tally_row *a = left;
	const struct tally_row *b = right;

	return compare_backtraces(a->backtrace, b->backtrace);
}

static int compare_by_calls(const void *left, const void *right)
{
	const struct tally_row *a = left;
	const struct tally_row *b = right;

	return a->calls != b->calls ? COMPARE(b->calls, a->calls) : compare_by_backtrace(a, b);
}

void tally_sort(struct tally *tally)
{
	struct tally_row *rows = tally->rows.items;
	size_t kept = 0;

	vector_sort(&tally->rows, compare_by_backtrace);
	for (size_t i = 0; i < tally->rows.count; i++) {
		if (kept && !compare_by_backtrace(&rows[kept - 1], &rows[i]))
			rows[kept - 1].calls += rows[i].calls;
		else
			rows[kept++] = rows[i];
	}
	tally->rows.count = kept;
	vector_sort(&tally->rows, compare_by_calls);
}

void tally_release(struct tally *tally)
{
	foreach_in_map (const struct tally_stack, stack, &tally->stacks)
		free((void *)stack->key.backtrace.frames);
	hash_map_release(&tally->stacks);
	free(tally->rows.items);
	*tally = (struct tally){ 0 };
}
