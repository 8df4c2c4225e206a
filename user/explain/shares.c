#include "explain/shares.h"

#include "explain/describe.h"

struct part_sum {
	uint64_t ns;
	uint64_t main_ns;
	const struct slice *main; /* may be NULL */
};

static void add(struct part_sum sums[PARTS], const struct slice *slice, uint64_t ns)
{
	struct part_sum *sum = &sums[slice->key.part];

	sum->ns += ns;
	if (ns > sum->main_ns) {
		sum->main_ns = ns;
		sum->main = slice;
	}
}

static void name_culprit(struct share *share, const struct slice *slice, const struct namer *names,
			 struct string_pool *strings)
{
	const struct slice_key *key = &slice->key;

	if (key->part == CAUSE_CONTENTION && *key->who.comm)
		share->who = describe_holder(&(struct holder){ key->who, 0 }, names, strings);
	else if (slice->chain.length)
		share->who =
			describe_thread(&chain_root(&slice->chain)->who, false, names, strings);
	else if (key->part == IN_LONG_RUN)
		share->who = describe_thread(&slice->thread, false, names, strings);
	if (key->part == IN_BACKEND || key->part == IN_NETWORK)
		share->peer = describe_peer(&key->peer, names, strings);
	if (key->part == IN_NETWORK) {
		share->detail_name = "reason";
		share->detail = hold_reason_names[key->detail];
	} else if (key->part == IN_KERNEL_LOCK || key->part == IN_DISK) {
		share->detail = describe_label(key->part == IN_DISK ? LABEL_SYSCALL : LABEL_LOCK,
					       key->detail, names, strings);
		share->detail_name = !*share->detail	    ? NULL
				     : key->part == IN_DISK ? "syscall"
							    : "lock";
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->part, b->part);
}

static void fill(struct shares *shares, const struct part_sum sums[PARTS],
		 const struct namer *names)
{
	*shares = (struct shares){ 0 };
	for (unsigned int part = 0; part < PARTS; part++) {
		struct share *share = &shares->items[shares->count];

		if (!sums[part].ns)
			continue;
		*share = (struct share){ part, .ns = sums[part].ns };
		if (sums[part].main)
			name_culprit(share, sums[part].main, names, &shares->strings);
		shares->total_ns += share->ns;
		shares->count++;
	}
	qsort(shares->items, shares->count, sizeof(shares->items[0]), largest_first);
}

void shares_of_request(struct shares *shares, const struct slices *slices,
		       const struct namer *names)
{
	struct part_sum sums[PARTS] = { 0 };

	foreach (slice, slices)
		add(sums, slice, slice->ns);
	fill(shares, sums, names);
}

void shares_of_group(struct shares *shares, const struct latencies *latencies,
		     enum request_group group, const struct namer *names)
{
	struct part_sum sums[PARTS] = { 0 };
	struct profile profile;

	latencies_profile(latencies, group, &profile);
	sums[IN_UNKNOWN].ns = profile.unsplit_ns;
	for (size_t i = 0; i < latencies->holdups.count; i++)
		add(sums, &latencies->holdups.items[i].slice, profile.ns[i]);
	fill(shares, sums, names);
}
