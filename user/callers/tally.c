#include "callers/tally.h"

#include <errno.h>
#include <search.h>

struct tally_stack {
	const struct tally_site *site;
	struct trail trail;
	uint64_t taken;
	uint64_t stands_for; /* an estimate of the calls that were passed over */
	char frames[];
};

static int compare_trails(struct trail a, struct trail b)
{
	int order = memcmp(a.frames, b.frames, MIN(a.size, b.size));

	return order ? order : COMPARE(a.size, b.size);
}

static int compare_stacks(const void *left, const void *right)
{
	const struct tally_stack *a = left;
	const struct tally_stack *b = right;

	if (a->site != b->site)
		return COMPARE((uintptr_t)a->site, (uintptr_t)b->site);
	return compare_trails(a->trail, b->trail);
}

static struct tally_stack *new_stack(struct tally *tally, struct tally_site *site,
				     struct trail trail)
{
	struct tally_stack *stack = malloc(sizeof(*stack) + trail.size);

	if (!stack)
		return NULL;
	*stack = (struct tally_stack){ .site = site, .trail = { stack->frames, trail.size } };
	memcpy(stack->frames, trail.frames, trail.size);
	if (!vector_reserve(&site->stacks, 1) ||
	    !tsearch(stack, &tally->stack_tree, compare_stacks)) {
		free(stack);
		return NULL;
	}
	site->stacks.items[site->stacks.count++] = stack;
	tally->stack_count++;
	return stack;
}

int tally_add_stack(struct tally *tally, struct tally_site *site, struct trail trail,
		    uint64_t weight)
{
	const struct tally_stack wanted = { .site = site, .trail = trail };
	struct tally_stack **found = tfind(&wanted, &tally->stack_tree, compare_stacks);

	if (!found && tally->stack_count >= TALLY_MOST_STACKS)
		return -ENOSPC;

	struct tally_stack *stack = found ? *found : new_stack(tally, site, trail);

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
		struct tally_row row = { (*stack)->trail, (*stack)->taken + due - given };

		given = due;
		if (!vector_push(&tally->rows, row))
			return -ENOMEM;
	}
	return 0;
}

int tally_close_site(struct tally *tally, struct tally_site *site, uint64_t untaken,
		     struct trail fallback)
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

static int compare_by_trail(const void *left, const void *right)
{
	const struct tally_row *a = left;
	const struct tally_row *b = right;

	return compare_trails(a->trail, b->trail);
}

static int compare_by_calls(const void *left, const void *right)
{
	const struct tally_row *a = left;
	const struct tally_row *b = right;

	return a->calls != b->calls ? COMPARE(b->calls, a->calls) : compare_by_trail(a, b);
}

void tally_sort(struct tally *tally)
{
	struct tally_row *rows = tally->rows.items;
	size_t kept = 0;

	vector_sort(&tally->rows, compare_by_trail);
	for (size_t i = 0; i < tally->rows.count; i++) {
		if (kept && !compare_by_trail(&rows[kept - 1], &rows[i]))
			rows[kept - 1].calls += rows[i].calls;
		else
			rows[kept++] = rows[i];
	}
	tally->rows.count = kept;
	vector_sort(&tally->rows, compare_by_calls);
}

void tally_release(struct tally *tally)
{
	tdestroy(tally->stack_tree, free);
	free(tally->rows.items);
	*tally = (struct tally){ 0 };
}
