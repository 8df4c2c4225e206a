#include "stats/cause.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* Past this, new holders are counted by name and cgroup alone, with pid 0. */
enum {
	MAX_HOLDERS = 65536
};

const char *const cause_names[CAUSES] = { "contention", "throttled", "idle", "unknown" };

/* The part of a wait that was spent in one CPU's queue. */
struct leg {
	uint64_t from_ns;
	uint64_t to_ns;
	uint32_t cpu;
	bool may_find_idle; /* the thread was brought here, by a wakeup or a move */
};

struct blame blame_empty(void)
{
	return (struct blame){ .holders = HASH_MAP_OF(struct holder, key) };
}

void blame_clear(struct blame *blame)
{
	hash_map_release(&blame->holders);
	*blame = blame_empty();
}

static int add_holder(struct blame *blame, struct holder_key key, uint64_t ns)
{
	struct holder *holder;

	if (blame->holders.count >= MAX_HOLDERS && !hash_map_find(&blame->holders, &key))
		key.pid = 0;
	holder = hash_map_find_or_add(&blame->holders, &key);
	if (!holder)
		return -ENOMEM;
	holder->ns += ns;
	blame->ns[CAUSE_CONTENTION] += ns;
	return 0;
}

static struct holder_key holder_of(const struct slice *slice, const struct wait_event *wait,
				   const struct histories *histories)
{
	struct holder_key key = { .cgroup = slice->cgroup, .pid = slice->pid };

	memcpy(key.comm, slice->comm, strnlen(slice->comm, COMM_SIZE));
	key.is_own = slice->pid == wait->pid ||
		     (histories->selected_are_own && slice->tid_and_flags & SLICE_SELECTED);
	return key;
}

static const struct slice *slice_at(const struct histories *histories, uint32_t cpu,
				    uint64_t number)
{
	return &histories->slices[(uint64_t)cpu * histories->length +
				  (number & (histories->length - 1))];
}

/* One past the last slice in [low, high) that started before `time_ns`. */
static uint64_t slices_before(const struct histories *histories, uint32_t cpu, uint64_t low,
			      uint64_t high, uint64_t time_ns)
{
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (slice_at(histories, cpu, middle)->start_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * A throttle that came and went in mid-wait cannot be placed. Only threads of the waiter's own
 * cgroup are sure to have run outside it.
 */
static bool may_be_in_throttle(const struct slice *slice, const struct wait_event *wait)
{
	return wait->throttled_ns && !wait->began_throttled && !wait->ended_throttled &&
	       (slice->tid_and_flags & SLICE_IDLE || slice->cgroup != wait->cgroup);
}

/* Walks back through the leg. What it cannot account for is left for the caller to call unknown. */
static long blame_leg(struct blame *blame, struct leg leg, const struct wait_event *wait,
		      const struct histories *histories)
{
	uint64_t written = __atomic_load_n(&histories->cpus[leg.cpu].slices, __ATOMIC_ACQUIRE);
	/* The oldest eighth may be overwritten at any moment. */
	uint64_t oldest = written - MIN(written, histories->length - histories->length / 8);
	uint64_t number = slices_before(histories, leg.cpu, oldest, written, leg.to_ns);
	long visited = 0;

	for (; number > oldest && leg.to_ns > leg.from_ns; visited++) {
		struct slice slice = *slice_at(histories, leg.cpu, --number);
		uint64_t from_ns = MAX(slice.start_ns, leg.from_ns), ns = leg.to_ns - from_ns;

		if (slice.start_ns > leg.to_ns) /* overwritten after all */
			break;
		leg.to_ns = from_ns;
		ns = MIN(ns, wait->end_ns - wait->start_ns - blame_total_ns(blame));
		if (slice.tid_and_flags & SLICE_UNKNOWN || !ns || may_be_in_throttle(&slice, wait))
			continue;
		/* A CPU that goes idle with the thread in its queue is not being slow to wake. */
		if (slice.tid_and_flags & SLICE_IDLE)
			blame->ns[CAUSE_IDLE] +=
				leg.may_find_idle && from_ns == leg.from_ns ? ns : 0;
		else if (add_holder(blame, holder_of(&slice, wait, histories), ns))
			return -ENOMEM;
	}
	return visited;
}

/*
 * Where Linux throttles each thread as it returns to user mode, those that are queued still get the
 * CPU, and a wait can end in a throttle.
 */
static struct leg unthrottled_part(const struct wait_event *wait, uint64_t throttled_ns)
{
	struct leg leg = { .from_ns = wait->start_ns, .to_ns = wait->end_ns, .cpu = wait->cpu };

	if (wait->began_throttled)
		leg.from_ns += throttled_ns;
	else if (wait->ended_throttled)
		leg.to_ns -= throttled_ns;
	return leg;
}

long blame_wait(struct blame *blame, const struct wait_event *wait,
		const struct histories *histories)
{
	uint64_t wait_ns = wait->end_ns - wait->start_ns,
		 throttled_ns = MIN(wait->throttled_ns, wait_ns);
	struct leg leg = unthrottled_part(wait, throttled_ns);
	uint64_t free_ns = leg.from_ns;
	long visited = 0;

	blame->ns[CAUSE_THROTTLED] = throttled_ns;
	for (unsigned int i = 0; leg.cpu < histories->cpu_count; i++) {
		bool moved = i < wait->move_count;
		long count;

		if (moved && i == MAX_MOVES)
			break;
		leg.from_ns =
			moved ? MIN(MAX(wait->moves[i].time_ns, free_ns), leg.to_ns) : free_ns;
		leg.may_find_idle = moved || wait->kind == WAIT_WOKEN ||
				    (throttled_ns && wait->began_throttled);
		count = blame_leg(blame, leg, wait, histories);
		if (count < 0)
			return count;
		visited += count;
		if (!moved)
			break;
		leg = (struct leg){ .to_ns = leg.from_ns, .cpu = wait->moves[i].cpu };
	}
	blame->ns[CAUSE_UNKNOWN] = wait_ns - blame_total_ns(blame);
	return visited;
}

int blame_add(struct blame *into, const struct blame *from, uint64_t weight_ns)
{
	uint64_t total_ns = blame_total_ns(from);
	double scale = total_ns ? (double)weight_ns / total_ns : 0;

	for (int cause = CAUSE_THROTTLED; cause < CAUSES; cause++)
		into->ns[cause] += (uint64_t)(from->ns[cause] * scale);
	for (size_t i = 0; weight_ns && i < from->holders.count; i++) {
		const struct holder *holder = from->holders.items[i];

		if (add_holder(into, holder->key, (uint64_t)(holder->ns * scale)))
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

	for (size_t i = 0; i < blame->holders.count; i++) {
		const struct holder *holder = blame->holders.items[i];

		own_ns += holder->key.is_own ? holder->ns : 0;
	}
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

struct holder **blame_sorted(struct blame *blame)
{
	if (blame->holders.count)
		qsort(blame->holders.items, blame->holders.count, sizeof(void *), longest_first);
	return (struct holder **)blame->holders.items;
}

int blame_merge_holders(struct blame *into, const struct blame *from, enum holder_detail detail)
{
	for (size_t i = 0; i < from->holders.count; i++) {
		const struct holder *holder = from->holders.items[i];
		struct holder_key key = { .cgroup = holder->key.cgroup };

		if (detail == BY_NAME_AND_CGROUP) {
			key = holder->key;
			key.pid = 0;
		}
		if (add_holder(into, key, holder->ns))
			return -ENOMEM;
	}
	return 0;
}
