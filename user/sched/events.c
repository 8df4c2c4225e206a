#include "sched/events.h"

#include <stdlib.h>

#include "base/array.h"
#include "sched/logs.h"
#include "sched/skeleton.h"

/*
 * Each level of thinning halves a lane's allowance. Once that is at its least, each makes a round
 * last twice as many drains. So every workload keeps a sample, whatever the others do.
 */
enum {
	LARGEST_ALLOWANCE_SHIFT = 9,
	LEAST_ALLOWANCE_SHIFT = 2,
	LAST_SHORT_LEVEL = LARGEST_ALLOWANCE_SHIFT - LEAST_ALLOWANCE_SHIFT,
	LAST_LEVEL = LAST_SHORT_LEVEL + 3,
	SPARSE_LEVELS = 4,	/* a sparse sample starts so much thinner */
	SPARSE_WORK_FACTOR = 4, /* and gets so much less work */
};

static const struct ring_budget for_events = { 16 << 20, 256, 8192 };
static const struct ring_budget for_stacks = { 24 << 20, 16, 1024 };

/* A CPU that has events in this drain, and where they end. */
struct backlog {
	uint32_t cpu;
	uint64_t end;
};

void events_configure(struct sched_bpf *skeleton, bool with_stacks, const struct ring_plan *plan)
{
	size_t size = with_stacks ? sizeof(struct wait_record) : sizeof(struct wait_event);
	uint32_t length = ring_length(with_stacks ? &for_stacks : &for_events, size, plan);

	bpf_map__set_max_entries(skeleton->maps.cursors, MAX(plan->possible, 1));
	bpf_map__set_max_entries(skeleton->maps.events, MAX(length * plan->rings, 1));
	bpf_map__set_value_size(skeleton->maps.events, size);
	skeleton->rodata->causes_config.event_mask = length - 1;
}

static void start_round(struct event_rings *rings)
{
	struct sampler *sampler = rings->sampler;

	rings->drains = 0;
	rings->work = 0;
	store_seq_cst(sampler->allowance_shift,
		      LARGEST_ALLOWANCE_SHIFT - MIN(rings->level, LAST_SHORT_LEVEL));
	/* The salt multiplies a key, so it stays odd. */
	store_seq_cst(sampler->salt, (sampler->salt * UINT64_C(6364136223846793005) +
				      UINT64_C(1442695040888963406)) |
					     1);
	memset(sampler->lanes, 0, sizeof(sampler->lanes));
}

int events_open(struct event_rings *rings, struct sched_bpf *skeleton, struct error *err)
{
	int result;

	rings->cpu_count = bpf_map__max_entries(skeleton->maps.cursors);
	rings->mask = skeleton->rodata->causes_config.event_mask;
	rings->sampler = &skeleton->bss->sampler;
	rings->level = rings->is_sparse ? SPARSE_LEVELS : 0;
	start_round(rings);
	rings->backlogs = calloc(rings->cpu_count, sizeof(*rings->backlogs));
	if (!rings->backlogs)
		return error_no_memory(err);
	result = mapped_array_open(&rings->cursors, skeleton->maps.cursors, err);
	if (!result)
		result = mapped_array_open(&rings->events, skeleton->maps.events, err);
	return result;
}

void events_close(struct event_rings *rings)
{
	mapped_array_release(&rings->events);
	mapped_array_release(&rings->cursors);
	free(rings->backlogs);
}

static const struct wait_record *oldest(const struct event_rings *rings, uint32_t cpu)
{
	const struct ring_cursor *cursors = rings->cursors.items;

	return mapped_item(&rings->events, (uint64_t)cpu * (rings->mask + 1) +
						   (cursors[cpu].events_read & rings->mask));
}

int events_drain(struct event_rings *rings, int (*take)(void *, const struct wait_record *),
		 void *context)
{
	struct ring_cursor *cursors = rings->cursors.items;
	struct backlog *backlogs = rings->backlogs, *end = backlogs;
	int result = 0;

	for (uint32_t cpu = 0; cpu < rings->cpu_count; cpu++) {
		*end = (struct backlog){ cpu, load_acquire(cursors[cpu].events) };
		end += end->end != cursors[cpu].events_read;
	}
	while (!result && end > backlogs) {
		struct backlog *first = backlogs;
		uint64_t read;

		for (struct backlog *each = backlogs + 1; each < end; each++)
			if (oldest(rings, each->cpu)->wait.end_ns <
			    oldest(rings, first->cpu)->wait.end_ns)
				first = each;
		result = take(context, oldest(rings, first->cpu));
		read = cursors[first->cpu].events_read + 1;
		store_seq_cst(cursors[first->cpu].events_read, read);
		if (read == first->end)
			*first = *--end;
	}
	return result;
}

unsigned int events_end_drain(struct event_rings *rings, uint64_t work)
{
	unsigned int least = rings->is_sparse ? SPARSE_LEVELS : 0;

	rings->work += work * (rings->is_sparse ? SPARSE_WORK_FACTOR : 1);
	if (++rings->drains < 1U << (MAX(rings->level, LAST_SHORT_LEVEL) - LAST_SHORT_LEVEL))
		return rings->level - least;
	work = rings->work / rings->drains;
	if (work < WORK_BUDGET / 4 && rings->level > least)
		rings->level--;
	for (; work > WORK_BUDGET && rings->level < LAST_LEVEL; work /= 2)
		rings->level++;
	start_round(rings);
	return rings->level - least;
}

uint64_t events_lost(const struct event_rings *rings)
{
	const struct ring_cursor *cursors = rings->cursors.items;
	uint64_t lost = 0;

	for (uint32_t cpu = 0; cpu < rings->cpu_count; cpu++)
		lost += load_acquire(cursors[cpu].lost_waits);
	return lost;
}
