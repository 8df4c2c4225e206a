#include "explain/parts.h"

#include <ctype.h>

const char *const hold_reason_names[HOLD_REASONS] = { "congestion", "retransmission", "nagle",
						      "window" };

static const struct {
	const char *name;
	unsigned int state;
} parts[PARTS] = {
	[IN_WORK] = { "work", ACTIVITY_RUNNING },
	[IN_QUEUE] = { "queue", LINK_QUEUE },
	[IN_LONG_RUN] = { "long-run", ACTIVITY_RUNNING },
	[IN_PAUSE] = { "pause", LINK_PAUSE },
	[IN_LOCK] = { "lock", ACTIVITY_LOCK },
	[IN_KERNEL_LOCK] = { "kernel-lock", LINK_KERNEL_LOCK },
	[IN_PIPE] = { "pipe", LINK_PIPE },
	[IN_DISK] = { "disk", ACTIVITY_DISK },
	[IN_MEMORY] = { "memory", ACTIVITY_MEMORY },
	[IN_TIMER] = { "timer", ACTIVITY_TIMER },
	[IN_STOPPED] = { "stopped", ACTIVITY_STOPPED },
	[IN_BACKEND] = { "backend", LINK_BACKEND },
	[IN_NETWORK] = { "network", LINK_NETWORK },
	[IN_INTERNAL] = { "internal", LINK_INTERNAL },
};

const char *part_name(unsigned int part)
{
	return part < CAUSES ? cause_names[part] : parts[part].name;
}

unsigned int part_state(unsigned int part)
{
	return part < CAUSES ? ACTIVITY_WAITING : parts[part].state;
}

struct holder_key pool_key_of(const struct identity *who)
{
	struct holder_key key = { .cgroup = who->cgroup };

	for (size_t from = 0, to = 0; from < COMM_SIZE && who->comm[from]; from++)
		if (!isdigit((unsigned char)who->comm[from]))
			key.comm[to++] = who->comm[from];
	return key;
}

bool are_of_one_pool(const struct identity *a, const struct identity *b)
{
	struct holder_key left = pool_key_of(a), right = pool_key_of(b);

	return !memcmp(&left, &right, sizeof(left));
}

struct slice *slices_add(struct slices *slices, const struct slice_key *key, uint64_t ns)
{
	foreach (slice, slices) {
		if (slice->key.part == key->part && !memcmp(&slice->key, key, sizeof(*key))) {
			slice->ns += ns;
			return slice;
		}
	}
	if (!vector_push(slices, ((struct slice){ .key = *key, .ns = ns })))
		return NULL;
	return &slices->items[slices->count - 1];
}

uint64_t slices_ns(const struct slices *slices, unsigned int part)
{
	uint64_t ns = 0;

	foreach (slice, slices)
		ns += slice->key.part == part ? slice->ns : 0;
	return ns;
}

const struct slice *slices_leader(const struct slices *slices)
{
	const struct slice *leader = slices->items;
	uint64_t ns[PARTS] = { 0 };

	foreach (slice, slices)
		ns[slice->key.part] += slice->ns;
	foreach (slice, slices)
		if (slice->key.part == leader->key.part
			    ? slice->ns > leader->ns
			    : ns[slice->key.part] > ns[leader->key.part])
			leader = slice;
	return leader;
}

const char *part_words(unsigned int part)
{
	static const char *const words[PARTS] = {
		[CAUSE_CONTENTION] = "waiting for a CPU", [CAUSE_IDLE] = "waking an idle CPU",
		[IN_LONG_RUN] = "behind a long run",	  [IN_PAUSE] = "runtime pause",
		[IN_KERNEL_LOCK] = "kernel lock",
	};

	return words[part] ? words[part] : part_name(part);
}
