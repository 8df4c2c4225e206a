#include "symbols/address_spaces.h"

#include <errno.h>

#include "base/hash_map.h"
#include "base/vector.h"

#define STILL_MAPPED UINT64_MAX

struct address_space {
	uint32_t pid;
	bool is_complete;
	VECTOR(struct mapping) mappings;
};

struct address_spaces {
	struct hash_map by_pid;
};

struct address_spaces *address_spaces_new(void)
{
	struct address_spaces *spaces = malloc(sizeof(*spaces));

	if (spaces)
		spaces->by_pid = HASH_MAP_OF(struct address_space, pid);
	return spaces;
}

static struct address_space *space_at(const struct address_spaces *spaces, size_t index)
{
	return spaces->by_pid.items[index];
}

void address_spaces_free(struct address_spaces *spaces)
{
	if (!spaces)
		return;
	for (size_t i = 0; i < spaces->by_pid.count; i++)
		free(space_at(spaces, i)->mappings.items);
	hash_map_release(&spaces->by_pid);
	free(spaces);
}

static struct address_space *find_space(const struct address_spaces *spaces, uint32_t pid)
{
	return hash_map_find(&spaces->by_pid, &pid);
}

static struct address_space *get_space(struct address_spaces *spaces, uint32_t pid)
{
	return hash_map_find_or_add(&spaces->by_pid, &pid);
}

static void end_mappings(struct address_space *space, uint64_t time_ns)
{
	foreach (mapping, &space->mappings) {
		if (mapping->until_ns == STILL_MAPPED)
			mapping->until_ns = time_ns;
	}
}

/* The kernel does not report munmap(): a mapping ends when another takes its place. */
int address_spaces_map(struct address_spaces *spaces, uint32_t pid, const struct mapping *mapping)
{
	struct address_space *space = get_space(spaces, pid);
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

int address_spaces_exec(struct address_spaces *spaces, uint32_t pid, uint64_t time_ns)
{
	struct address_space *space = get_space(spaces, pid);

	if (!space)
		return -ENOMEM;
	end_mappings(space, time_ns);
	space->is_complete = true;
	return 0;
}

int address_spaces_fork(struct address_spaces *spaces, uint32_t parent, uint32_t child,
			uint64_t time_ns)
{
	const struct address_space *from = find_space(spaces, parent);
	struct address_space *to = get_space(spaces, child);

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

bool address_spaces_is_complete(const struct address_spaces *spaces, uint32_t pid)
{
	const struct address_space *space = find_space(spaces, pid);

	return space && space->is_complete;
}

int address_spaces_set_complete(struct address_spaces *spaces, uint32_t pid)
{
	struct address_space *space = get_space(spaces, pid);

	if (!space)
		return -ENOMEM;
	space->is_complete = true;
	return 0;
}

void address_spaces_invalidate(struct address_spaces *spaces)
{
	for (size_t i = 0; i < spaces->by_pid.count; i++)
		space_at(spaces, i)->is_complete = false;
}

const struct mapping *address_spaces_find(const struct address_spaces *spaces, uint32_t pid,
					  uint64_t time_ns, uint64_t address)
{
	const struct address_space *space = find_space(spaces, pid);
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

static void visit_space(const struct address_space *space, mapping_visitor *visit, void *context)
{
	foreach (mapping, &space->mappings) {
		if (mapping->until_ns == STILL_MAPPED && mapping->module)
			visit(space->pid, mapping, context);
	}
}

void address_spaces_visit(const struct address_spaces *spaces, uint32_t pid, mapping_visitor *visit,
			  void *context)
{
	const struct address_space *space = find_space(spaces, pid);

	if (pid && space)
		visit_space(space, visit, context);
	for (size_t i = 0; !pid && i < spaces->by_pid.count; i++)
		visit_space(space_at(spaces, i), visit, context);
}

/* Returns whether the space is of no more use. */
static bool sweep_space(void *item, void *context)
{
	const struct address_spaces_sweep *sweep = context;
	struct address_space *space = item;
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
	if (is_alive || kept)
		return false;
	free(space->mappings.items);
	return true;
}

void address_spaces_sweep(struct address_spaces *spaces, const struct address_spaces_sweep *sweep)
{
	hash_map_remove_if(&spaces->by_pid, sweep_space, (void *)sweep);
}
