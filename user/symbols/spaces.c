#include "symbols/spaces.h"

#include <errno.h>

#include "base/vector.h"

#define BUCKETS 4096
#define STILL_MAPPED UINT64_MAX

struct space {
	struct space *next;
	uint32_t pid;
	bool is_complete;
	VECTOR(struct mapping) mappings;
};

struct spaces {
	struct space *buckets[BUCKETS];
};

struct spaces *spaces_new(void)
{
	return calloc(1, sizeof(struct spaces));
}

static void unlink_space(struct space **link)
{
	struct space *space = *link;

	*link = space->next;
	free(space->mappings.items);
	free(space);
}

void spaces_free(struct spaces *spaces)
{
	for (size_t i = 0; spaces && i < BUCKETS; i++) {
		while (spaces->buckets[i])
			unlink_space(&spaces->buckets[i]);
	}
	free(spaces);
}

static struct space *find_space(const struct spaces *spaces, uint32_t pid)
{
	struct space *space = spaces->buckets[pid % BUCKETS];

	while (space && space->pid != pid)
		space = space->next;
	return space;
}

static struct space *get_space(struct spaces *spaces, uint32_t pid)
{
	struct space *space = find_space(spaces, pid);

	if (space)
		return space;
	space = calloc(1, sizeof(*space));
	if (!space)
		return NULL;
	space->pid = pid;
	space->next = spaces->buckets[pid % BUCKETS];
	spaces->buckets[pid % BUCKETS] = space;
	return space;
}

static void end_mappings(struct space *space, uint64_t time_ns)
{
	foreach (mapping, &space->mappings) {
		if (mapping->until_ns == STILL_MAPPED)
			mapping->until_ns = time_ns;
	}
}

/* The kernel does not report munmap(): a mapping ends when another takes its place. */
int spaces_map(struct spaces *spaces, uint32_t pid, const struct mapping *mapping)
{
	struct space *space = get_space(spaces, pid);
	struct mapping added = *mapping;
	bool hides_a_file = false;

	if (!space)
		return -ENOMEM;
	foreach (old, &space->mappings) {
		if (old->until_ns != STILL_MAPPED || old->end <= added.start ||
		    old->start >= added.end)
			continue;
		if (old->start < added.start || old->end > added.end)
			hides_a_file |= old->module != NULL;
		else if (old->since_ns <= added.since_ns)
			old->until_ns = added.since_ns;
	}
	/* A JIT compiler maps code all the time, and none of it has a name. */
	if (!added.module && !hides_a_file)
		return 0;
	added.until_ns = STILL_MAPPED;
	return vector_push(&space->mappings, added) ? 0 : -ENOMEM;
}

int spaces_exec(struct spaces *spaces, uint32_t pid, uint64_t time_ns)
{
	struct space *space = get_space(spaces, pid);

	if (!space)
		return -ENOMEM;
	end_mappings(space, time_ns);
	space->is_complete = true;
	return 0;
}

int spaces_fork(struct spaces *spaces, uint32_t parent, uint32_t child, uint64_t time_ns)
{
	const struct space *from = find_space(spaces, parent);
	struct space *to = get_space(spaces, child);

	if (!to)
		return -ENOMEM;
	end_mappings(to, time_ns); /* those of an earlier process with this pid */
	to->is_complete = from && from->is_complete;
	if (!from || from == to)
		return 0;
	foreach (mapping, &from->mappings) {
		struct mapping copy = *mapping;

		copy.since_ns = time_ns;
		if (copy.until_ns == STILL_MAPPED && !vector_push(&to->mappings, copy))
			return -ENOMEM;
	}
	return 0;
}

bool spaces_is_complete(const struct spaces *spaces, uint32_t pid)
{
	const struct space *space = find_space(spaces, pid);

	return space && space->is_complete;
}

int spaces_set_complete(struct spaces *spaces, uint32_t pid)
{
	struct space *space = get_space(spaces, pid);

	if (!space)
		return -ENOMEM;
	space->is_complete = true;
	return 0;
}

void spaces_doubt_all(struct spaces *spaces)
{
	for (size_t i = 0; i < BUCKETS; i++) {
		for (struct space *space = spaces->buckets[i]; space; space = space->next)
			space->is_complete = false;
	}
}

const struct mapping *spaces_find(const struct spaces *spaces, uint32_t pid, uint64_t time_ns,
				  uint64_t address)
{
	const struct space *space = find_space(spaces, pid);
	const struct mapping *latest = NULL;

	if (!space)
		return NULL;
	foreach (mapping, &space->mappings) {
		if (address >= mapping->start && address < mapping->end &&
		    time_ns >= mapping->since_ns && time_ns < mapping->until_ns &&
		    (!latest || mapping->since_ns >= latest->since_ns))
			latest = mapping;
	}
	return latest;
}

static void visit_space(const struct space *space, mapping_visitor *visit, void *context)
{
	foreach (mapping, &space->mappings) {
		if (mapping->until_ns == STILL_MAPPED && mapping->module)
			visit(space->pid, mapping, context);
	}
}

void spaces_visit(const struct spaces *spaces, uint32_t pid, mapping_visitor *visit, void *context)
{
	const struct space *space = find_space(spaces, pid);

	if (pid && space)
		visit_space(space, visit, context);
	for (size_t i = 0; !pid && i < BUCKETS; i++) {
		for (space = spaces->buckets[i]; space; space = space->next)
			visit_space(space, visit, context);
	}
}

/* Returns whether the space is still of use. */
static bool sweep_space(struct space *space, const struct spaces_sweep *sweep)
{
	bool is_alive = sweep->is_alive(space->pid);
	size_t kept = 0;

	if (!is_alive)
		end_mappings(space, sweep->now_ns);
	foreach (mapping, &space->mappings) {
		if (mapping->until_ns < sweep->forget_before_ns)
			continue;
		if (mapping->module)
			sweep->keep(mapping->module);
		space->mappings.items[kept++] = *mapping;
	}
	space->mappings.count = kept;
	return is_alive || kept;
}

void spaces_sweep(struct spaces *spaces, const struct spaces_sweep *sweep)
{
	for (size_t i = 0; i < BUCKETS; i++) {
		for (struct space **link = &spaces->buckets[i]; *link;) {
			if (sweep_space(*link, sweep))
				link = &(*link)->next;
			else
				unlink_space(link);
		}
	}
}
