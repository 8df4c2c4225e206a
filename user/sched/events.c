#include "sched/events.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/units.h"
#include "sched/logs.h"
#include "sched/skeleton.h"

#define FINEST_QUANTUM_NS (250 * NS_PER_US)

enum {
	ALLOWANCE = 512, /* short waits that are sent whole in each period, over all CPUs */
	SPARSE = 4,	 /* how much smaller a sparse sample is */
};

static const struct ring_budget for_events = { 16 << 20, 1024, 8192 };
static const struct ring_budget for_stacks = { 24 << 20, 64, 1024 };

/* A CPU that has events in this drain, and where they end. */
struct backlog {
	uint32_t cpu;
	uint64_t end;
};

void events_configure(struct sched_bpf *skeleton, bool with_stacks, int cpus)
{
	size_t size = with_stacks ? sizeof(struct wait_record) : sizeof(struct wait_event);
	uint32_t length = ring_length(with_stacks ? &for_stacks : &for_events, size, cpus);

	bpf_map__set_max_entries(skeleton->maps.samplers, MAX(cpus, 1));
	bpf_map__set_max_entries(skeleton->maps.events, MAX(length * cpus, 1));
	bpf_map__set_value_size(skeleton->maps.events, size);
	skeleton->rodata->causes_config.event_mask = length - 1;
}

int events_open(struct event_rings *rings, struct sched_bpf *skeleton, struct error *err)
{
	int result;

	rings->cpu_count = bpf_map__max_entries(skeleton->maps.samplers);
	rings->mask = skeleton->rodata->causes_config.event_mask;
	rings->quantum_ns = FINEST_QUANTUM_NS;
	rings->backlogs = calloc(rings->cpu_count, sizeof(*rings->backlogs));
	if (!rings->backlogs)
		return error_no_memory(err);
	result = mapped_array_open(&rings->samplers, skeleton->maps.samplers, err);
	if (!result)
		result = mapped_array_open(&rings->events, skeleton->maps.events, err);
	if (!result)
		events_start_period(rings, 0);
	return result;
}

void events_close(struct event_rings *rings)
{
	mapped_array_release(&rings->events);
	mapped_array_release(&rings->samplers);
	free(rings->backlogs);
}

static const struct wait_record *oldest(const struct event_rings *rings, uint32_t cpu)
{
	const struct cpu_sampler *samplers = rings->samplers.items;

	return mapped_item(&rings->events, (uint64_t)cpu * (rings->mask + 1) +
						   (samplers[cpu].events_read & rings->mask));
}

int events_drain(struct event_rings *rings, int (*take)(void *, const struct wait_record *),
		 void *context)
{
	struct cpu_sampler *samplers = rings->samplers.items;
	struct backlog *backlogs = rings->backlogs, *end = backlogs;
	int result = 0;

	for (uint32_t cpu = 0; cpu < rings->cpu_count; cpu++) {
		*end = (struct backlog){ cpu, load_acquire(samplers[cpu].events) };
		end += end->end != samplers[cpu].events_read;
	}
	while (!result && end > backlogs) {
		struct backlog *first = backlogs;
		uint64_t read;

		for (struct backlog *each = backlogs + 1; each < end; each++)
			if (oldest(rings, each->cpu)->wait.end_ns <
			    oldest(rings, first->cpu)->wait.end_ns)
				first = each;
		result = take(context, oldest(rings, first->cpu));
		read = samplers[first->cpu].events_read + 1;
		store_seq_cst(samplers[first->cpu].events_read, read);
		if (read == first->end)
			*first = *--end;
	}
	return result;
}

void events_start_period(struct event_rings *rings, uint64_t work)
{
	struct cpu_sampler *samplers = rings->samplers.items;
	unsigned int thinning = rings->is_sparse ? SPARSE : 1;
	int64_t allowance = rings->quantum_ns == FINEST_QUANTUM_NS
				    ? MAX(ALLOWANCE / thinning / rings->cpu_count, 4)
				    : 0;

	work *= thinning;
	if (work < WORK_BUDGET / 4)
		rings->quantum_ns = MAX(rings->quantum_ns / 2, FINEST_QUANTUM_NS);
	for (; work > WORK_BUDGET && rings->quantum_ns < 100 * NS_PER_S; work /= 2)
		rings->quantum_ns *= 2;
	for (uint32_t cpu = 0; cpu < rings->cpu_count; cpu++) {
		store_seq_cst(samplers[cpu].quantum_ns, rings->quantum_ns);
		store_seq_cst(samplers[cpu].allowance, allowance);
	}
}

uint64_t events_lost(const struct event_rings *rings)
{
	const struct cpu_sampler *samplers = rings->samplers.items;
	uint64_t lost = 0;

	for (uint32_t cpu = 0; cpu < rings->cpu_count; cpu++)
		lost += load_acquire(samplers[cpu].lost_waits);
	return lost;
}
