#include "explain/chains.h"

#include <errno.h>

const char *const state_names[LINK_STATES] = {
	"running", "waiting", "poll", "lock",	     "timer", "disk",  "memory",  "stopped",
	"other",   "backend", "pipe", "kernel-lock", "pause", "queue", "network", "internal",
};

enum activity block_account(unsigned int activity)
{
	bool is_exact = activity == ACTIVITY_DISK || activity == ACTIVITY_MEMORY ||
			activity == ACTIVITY_STOPPED;

	return is_exact ? activity : ACTIVITY_OTHER;
}

struct chain_total chain_total_since(const struct chain_total *total, uint64_t from_ns)
{
	struct chain_total part = *total;

	part.ns = time_since(total->ns, total->start_ns, from_ns);
	part.start_ns = MAX(total->start_ns, from_ns);
	return part;
}

static bool end_alike(const struct chain_total *left, const struct chain_total *right)
{
	const struct link *a, *b;

	if (block_account(left->activity) != block_account(right->activity) ||
	    (left->activity != right->activity &&
	     MAX(left->activity, right->activity) >= ACTIVITIES))
		return false;
	if (!left->chain.length || !right->chain.length)
		return left->chain.length == right->chain.length;
	a = chain_root(&left->chain);
	b = chain_root(&right->chain);
	return a->activity == b->activity && a->cause == b->cause &&
	       a->who.cgroup == b->who.cgroup && !strncmp(a->who.comm, b->who.comm, COMM_SIZE);
}

static void merge(struct chain_total *into, const struct chain_total *from, bool is_new_thread)
{
	struct chain_total sum = *into;

	if (from->chain.length < into->chain.length ||
	    (from->chain.length == into->chain.length && from->most_ns > into->most_ns))
		sum = *from;
	sum.threads = into->threads + (is_new_thread ? from->threads : 0);
	sum.lock_name = sum.lock_name ? sum.lock_name : MAX(into->lock_name, from->lock_name);
	sum.count = into->count + from->count;
	sum.longest_ns = MAX(into->longest_ns, from->longest_ns);
	sum.ns = into->ns + from->ns;
	sum.most_ns = MAX(into->most_ns, from->most_ns);
	sum.start_ns = MIN(into->start_ns, from->start_ns);
	*into = sum;
}

static bool merge_with_alike(struct chain_totals *into, const struct chain_total *from,
			     bool is_new_thread)
{
	foreach (known, into) {
		if (end_alike(known, from)) {
			merge(known, from, is_new_thread);
			return true;
		}
	}
	return false;
}

/* When there are too many, the cheapest loses its chain and keeps its time. */
int chain_totals_add(struct chain_totals *into, const struct chain_total *from, bool is_new_thread)
{
	struct chain_total added = *from, *least = NULL;

	if (merge_with_alike(into, from, is_new_thread))
		return 0;
	foreach (known, into)
		if (known->chain.length && (!least || known->ns < least->ns))
			least = known;
	if (least && into->count >= CHAINS_KEPT && from->chain.length) {
		if (from->ns > least->ns) {
			added = *least;
			*least = *from;
		}
		added.chain.length = 0;
		if (merge_with_alike(into, &added, false))
			return 0;
	}
	return vector_push(into, added) ? 0 : -ENOMEM;
}
