/*
 * The cgroups whose subtrees are selected: a set of ids with linear probing, in memory that the BPF
 * programs and user space share.
 *
 * Both sides add, each by a compare-and-swap on one slot, so the worst of a race is an id that is
 * there twice. Only user space removes, and it leaves a tombstone, so that a look-up that runs
 * meanwhile still reaches the ids behind it. Most look-ups end at an empty first slot.
 */
#pragma once

#include "types.h"

enum {
	SUBTREE_SLOTS = 2048,
	SUBTREE_PROBES = 16,
	NO_LEVEL = 0x7fffffff,
};

#define SUBTREE_REMOVED (~0ULL)

struct subtrees {
	__s64 least_level; /* none of them is nearer to the root; NO_LEVEL at first */
	__u64 slots[SUBTREE_SLOTS];
};

/* Ids rise by a fixed step, as a cgroup's files take those between: one multiplication clusters. */
ALWAYS_INLINE __u64 subtree_slot(__u64 id, __u32 probe)
{
	__u64 hash = id * 0x9e3779b97f4a7c15ULL;

	return (((hash ^ hash >> 32) * 0x9e3779b97f4a7c15ULL >> 48) + probe) % SUBTREE_SLOTS;
}

ALWAYS_INLINE bool subtrees_have(const volatile struct subtrees *set, __u64 id)
{
	for (__u32 probe = 0; probe < SUBTREE_PROBES; probe++) {
		__u64 seen = set->slots[subtree_slot(id, probe)];

		if (!seen || seen == id)
			return seen;
	}
	return false;
}

/* False if there is no room. */
ALWAYS_INLINE bool subtrees_add(volatile struct subtrees *set, __u64 id, __s64 level)
{
	if (level < set->least_level)
		set->least_level = level;
	for (__u32 probe = 0; probe < SUBTREE_PROBES; probe++) {
		volatile __u64 *slot = &set->slots[subtree_slot(id, probe)];
		__u64 seen = *slot;

		if (seen == id || ((!seen || seen == SUBTREE_REMOVED) &&
				   __sync_val_compare_and_swap(slot, seen, id) == seen))
			return true;
	}
	return false;
}
