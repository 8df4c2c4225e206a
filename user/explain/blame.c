#include "explain/blame.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Past this, new holders lose their pid, and past twice as many their names and cgroup too. */
enum {
	MAX_HOLDERS = 4096
};

const char *const cause_names[CAUSES] = {
	"contention", "throttled", "idle", "unknown", "interrupts", "steal", "budget",
};

const char *const policy_names[SCHED_POLICIES] = {
	[POLICY_NORMAL] = "normal", [POLICY_FIFO] = "fifo", [POLICY_RR] = "rr",
	[POLICY_BATCH] = "batch",   [POLICY_IDLE] = "idle", [POLICY_DEADLINE] = "deadline",
};

const char *sched_policy_name(unsigned int policy)
{
	return policy_names[policy < SCHED_POLICIES && policy_names[policy] ? policy
									    : POLICY_NORMAL];
}

void sources_add(struct sources *sources, uint32_t source, uint64_t ns)
{
	struct source *items = sources->items, sum = { source, ns };
	size_t at = 0;

	while (at < MAX_SOURCES - 1 && items[at].ns && items[at].source != source)
		at++;
	if (items[at].source == source)
		sum.ns += items[at].ns;
	else if (items[at].ns > ns)
		return;
	for (; at && items[at - 1].ns < sum.ns; at--)
		items[at] = items[at - 1];
	items[at] = sum;
}

void sources_add_all(struct sources *into, const struct sources *from, double scale)
{
	for (size_t i = 0; i < MAX_SOURCES && from->items[i].ns; i++)
		sources_add(into, from->items[i].source, (uint64_t)(from->items[i].ns * scale));
}

struct blame blame_empty(void)
{
	return (struct blame){ .holders = HASH_MAP_OF(struct holder, key) };
}

void blame_clear(struct blame *blame)
{
	hash_map_release(&blame->holders);
	*blame = blame_empty();
}

struct holder_key holder_key_of(const struct identity *who, bool is_own)
{
	struct holder_key key = {
		.cgroup = who->cgroup,
		.pid = who->pid,
		.policy = who->policy,
		.is_selected = who->is_selected,
		.is_own = is_own,
	};

	/* The kernel may leave an older name's bytes after the NUL. */
	memcpy(key.comm, who->comm, strnlen(who->comm, COMM_SIZE - 1));
	memcpy(key.process, who->process, strnlen(who->process, COMM_SIZE - 1));
	return key;
}

struct identity holder_identity(const struct holder_key *key)
{
	struct identity who = {
		.cgroup = key->cgroup,
		.pid = key->pid,
		.policy = key->policy,
		.is_selected = key->is_selected,
	};

	memcpy(who.comm, key->comm, COMM_SIZE);
	memcpy(who.process, key->process, COMM_SIZE);
	return who;
}

struct holder *blame_holder(struct blame *blame, struct holder_key key)
{
	if (blame->holders.count >= MAX_HOLDERS && !hash_map_find(&blame->holders, &key))
		key.pid = 0;
	if (blame->holders.count >= 2 * MAX_HOLDERS && !hash_map_find(&blame->holders, &key))
		key = (struct holder_key){ .comm = TOO_MANY_NAMES,
					   .process = TOO_MANY_NAMES,
					   .is_own = key.is_own };
	return hash_map_find_or_add(&blame->holders, &key);
}

int blame_add_holder(struct blame *blame, struct holder_key key, uint64_t ns)
{
	struct holder *holder = ns ? blame_holder(blame, key) : NULL;

	if (!holder)
		return ns ? -ENOMEM : 0;
	holder->ns += ns;
	blame->ns[CAUSE_CONTENTION] += ns;
	return 0;
}

static int add_times(struct blame *into, const struct blame *from, double scale)
{
	for (int cause = CAUSE_CONTENTION + 1; cause < CAUSES; cause++)
		into->ns[cause] += (uint64_t)(from->ns[cause] * scale);
	foreach_in_map (const struct holder, holder, &from->holders)
		if (blame_add_holder(into, holder->key, (uint64_t)(holder->ns * scale)))
			return -ENOMEM;
	sources_add_all(&into->sources, &from->sources, scale);
	into->pinning.ns += (uint64_t)(from->pinning.ns * scale);
	for (size_t i = 0; from->pinning.ns && i < AFFINITY_WORDS; i++) {
		into->pinning.cpus[i] |= from->pinning.cpus[i];
		into->pinning.idle_cpus[i] |= from->pinning.idle_cpus[i];
	}
	return 0;
}

int blame_add(struct blame *into, const struct blame *from)
{
	return add_times(into, from, 1);
}

int blame_add_scaled(struct blame *into, const struct blame *from, uint64_t total_ns)
{
	uint64_t from_ns = blame_total_ns(from), wanted_ns = blame_total_ns(into) + total_ns;
	enum cause most = blame_cause(from);

	if (from_ns && total_ns && add_times(into, from, (double)total_ns / from_ns))
		return -ENOMEM;
	/* What rounding has left over goes where it matters least. */
	total_ns = wanted_ns - MIN(wanted_ns, blame_total_ns(into));
	if (most != CAUSE_CONTENTION || !from->holders.count) {
		into->ns[most] += total_ns;
		return 0;
	}
	return blame_add_holder(into, ((const struct holder *)from->holders.items[0])->key,
				total_ns);
}

int blame_merge_holders(struct blame *into, const struct blame *from, enum holder_detail detail)
{
	foreach_in_map (const struct holder, holder, &from->holders) {
		struct holder_key key = { .cgroup = holder->key.cgroup };

		if (detail == BY_NAME_AND_CGROUP) {
			key = holder->key;
			key.pid = 0;
		}
		if (blame_add_holder(into, key, holder->ns))
			return -ENOMEM;
	}
	return 0;
}

uint64_t blame_total_ns(const struct blame *blame)
{
	uint64_t total_ns = 0;

	for (int cause = 0; cause < CAUSES; cause++)
		total_ns += blame->ns[cause];
	return total_ns;
}

uint64_t blame_own_ns(const struct blame *blame)
{
	uint64_t own_ns = 0;

	foreach_in_map (const struct holder, holder, &blame->holders)
		own_ns += holder->key.is_own ? holder->ns : 0;
	return own_ns;
}

enum cause blame_cause(const struct blame *blame)
{
	enum cause most = CAUSE_UNKNOWN;

	for (int cause = 0; cause < CAUSES; cause++)
		if (blame->ns[cause] > blame->ns[most])
			most = cause;
	return most;
}

static int longest_first(const void *left, const void *right)
{
	const struct holder *a = *(struct holder *const *)left, *b = *(struct holder *const *)right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : memcmp(&a->key, &b->key, sizeof(a->key));
}

struct holder **blame_sorted(const struct blame *blame)
{
	if (blame->holders.count)
		qsort(blame->holders.items, blame->holders.count, sizeof(void *), longest_first);
	return (struct holder **)blame->holders.items;
}
