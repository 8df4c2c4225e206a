#include "sched/causes.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "probe/mapped.h"
#include "sched/skeleton.h"

#define DRAIN_PERIOD_NS (100 * NS_PER_MS)
#define FINEST_QUANTUM_NS (250 * NS_PER_US)

enum {
	/* For each period, over all CPUs: waits sent whole, and slices to walk for the summary. */
	ALLOWANCE = 512,
	WORK_BUDGET = 16384,
	WORK_OF_AN_EVENT = 8,
};

/* The rings of all CPUs share `bytes`, within these bounds on the items of each. */
struct ring_budget {
	size_t bytes;
	uint32_t shortest;
	uint32_t longest;
};

static const struct ring_budget for_slices = { 32 << 20, 4096, 32768 };
static const struct ring_budget for_events = { 16 << 20, 1024, 8192 };
static const struct ring_budget for_stacks = { 24 << 20, 64, 1024 };

/* A CPU that has events in this drain, and where they end. */
struct backlog {
	uint32_t cpu;
	uint64_t end;
};

struct causes {
	struct causes_opts opts;
	struct causes_control *control;
	struct mapped_array cpus;
	struct mapped_array slices;
	struct mapped_array events;
	struct histories histories;
	uint32_t event_mask;
	struct backlog *backlogs;
	struct doorbell doorbell;
	struct causes_summary summary;
	uint64_t lost_waits; /* the kernel's counts at the last drain */
	uint64_t lost_weight_ns;
	uint64_t quantum_ns;
	uint64_t work; /* in this period */
	uint64_t deadline_ns;
};

static uint32_t ring_length(const struct ring_budget *budget, size_t item_size, int cpus)
{
	uint32_t length = budget->longest;

	while (length > budget->shortest && item_size * length * cpus > budget->bytes)
		length /= 2;
	return length;
}

void causes_configure(struct sched_bpf *skeleton, const struct causes_opts *opts, int cpus)
{
	bool with_stacks = opts && opts->with_stacks;
	size_t record_size = with_stacks ? sizeof(struct wait_record) : sizeof(struct wait_event);
	uint32_t slices = ring_length(&for_slices, sizeof(struct slice), cpus);
	uint32_t events = ring_length(with_stacks ? &for_stacks : &for_events, record_size, cpus);

	bpf_map__set_max_entries(skeleton->maps.histories, opts ? cpus : 1);
	bpf_map__set_max_entries(skeleton->maps.slices, opts ? slices * cpus : 1);
	bpf_map__set_max_entries(skeleton->maps.trails,
				 opts ? bpf_map__max_entries(skeleton->maps.threads) : 1);
	bpf_map__set_max_entries(skeleton->maps.stack_slots, with_stacks ? WAKER_STACK_SLOTS : 1);
	bpf_map__set_max_entries(skeleton->maps.events, opts ? events * cpus : 1);
	bpf_map__set_value_size(skeleton->maps.events, record_size);
	bpf_map__set_max_entries(skeleton->maps.causes_doorbell, getpagesize());
	bpf_program__set_autoload(skeleton->progs.on_move, opts);
	if (!opts)
		return;
	skeleton->rodata->causes_config =
		(struct causes_config){ opts->min_ns, slices - 1, events - 1, with_stacks };
	skeleton->rodata->config.to_causes = true;
	skeleton->rodata->config.name_waker |= opts->min_ns != NO_LONG_WAITS;
}

static int take_event(struct causes *causes, const struct wait_event *wait)
{
	const struct wait_record *record = (const struct wait_record *)wait;
	bool has_stack = causes->opts.with_stacks && record->has_stack;
	struct blame blame = blame_empty();
	long visited = blame_wait(&blame, wait, &causes->histories);
	int result =
		visited < 0 ? -ENOMEM : blame_add(&causes->summary.blame, &blame, wait->weight_ns);

	causes->work += wait->weight_ns ? visited + WORK_OF_AN_EVENT : 0;
	if (!result && wait->end_ns - wait->start_ns >= causes->opts.min_ns)
		result = causes->opts.on_long_wait(wait, &blame, has_stack ? &record->stack : NULL,
						   causes->opts.context);
	blame_clear(&blame);
	return result;
}

static const struct wait_event *oldest_event(const struct causes *causes, uint32_t cpu)
{
	uint64_t at = causes->histories.cpus[cpu].events_read & causes->event_mask;

	return mapped_item(&causes->events, (uint64_t)cpu * (causes->event_mask + 1) + at);
}

/* In the order of their ends. Later ones wait, so that the caller gets its turn. */
static int take_events(struct causes *causes)
{
	struct cpu_history *cpus = causes->cpus.items;
	struct backlog *backlogs = causes->backlogs, *end = backlogs;
	int result = 0;

	for (uint32_t cpu = 0; cpu < causes->histories.cpu_count; cpu++) {
		*end = (struct backlog){ cpu, load_acquire(cpus[cpu].events) };
		end += end->end != cpus[cpu].events_read;
	}
	while (!result && end > backlogs) {
		struct backlog *first = backlogs;
		uint64_t read;

		for (struct backlog *each = backlogs + 1; each < end; each++)
			if (oldest_event(causes, each->cpu)->end_ns <
			    oldest_event(causes, first->cpu)->end_ns)
				first = each;
		result = take_event(causes, oldest_event(causes, first->cpu));
		read = cpus[first->cpu].events_read + 1;
		store_seq_cst(cpus[first->cpu].events_read, read);
		if (read == first->end)
			*first = *--end;
	}
	return result;
}

/* Samples more coarsely while the summary costs too much, and more finely when it is cheap. */
static void start_period(struct causes *causes)
{
	struct cpu_history *cpus = causes->cpus.items;
	uint32_t cpu_count = causes->histories.cpu_count;
	int64_t allowance =
		causes->quantum_ns == FINEST_QUANTUM_NS ? MAX(ALLOWANCE / cpu_count, 4) : 0;

	if (causes->work < WORK_BUDGET / 4)
		causes->quantum_ns = MAX(causes->quantum_ns / 2, FINEST_QUANTUM_NS);
	for (; causes->work > WORK_BUDGET && causes->quantum_ns < 100 * NS_PER_S; causes->work /= 2)
		causes->quantum_ns *= 2;
	for (uint32_t cpu = 0; cpu < cpu_count; cpu++) {
		store_seq_cst(cpus[cpu].quantum_ns, causes->quantum_ns);
		store_seq_cst(cpus[cpu].allowance, allowance);
	}
	causes->work = 0;
	causes->deadline_ns = monotonic_ns() + DRAIN_PERIOD_NS;
}

int causes_new(struct sched_bpf *skeleton, const struct causes_opts *opts, struct causes **out,
	       struct error *err)
{
	uint32_t cpus = bpf_map__max_entries(skeleton->maps.histories);
	uint32_t length = skeleton->rodata->causes_config.history_mask + 1;
	struct causes *causes = calloc(1, sizeof(*causes));
	int result;

	if (!causes)
		return error_no_memory(err);
	causes->opts = *opts;
	causes->summary.blame = blame_empty();
	causes->quantum_ns = FINEST_QUANTUM_NS;
	causes->control = &skeleton->bss->causes_control;
	causes->event_mask = skeleton->rodata->causes_config.event_mask;
	causes->backlogs = calloc(cpus, sizeof(*causes->backlogs));
	result = causes->backlogs ? 0 : error_no_memory(err);
	if (!result)
		result = doorbell_open(&causes->doorbell, skeleton->maps.causes_doorbell,
				       &causes->control->doorbell_armed, err);
	if (!result)
		result = mapped_array_open(&causes->cpus, skeleton->maps.histories, err);
	if (!result)
		result = mapped_array_open(&causes->slices, skeleton->maps.slices, err);
	if (!result)
		result = mapped_array_open(&causes->events, skeleton->maps.events, err);
	if (result) {
		causes_free(causes);
		return result;
	}
	causes->histories = (struct histories){ causes->cpus.items, causes->slices.items, cpus,
						length, opts->selected_are_own };
	start_period(causes);
	doorbell_arm(&causes->doorbell);
	*out = causes;
	return 0;
}

void causes_free(struct causes *causes)
{
	if (!causes)
		return;
	mapped_array_release(&causes->slices);
	mapped_array_release(&causes->cpus);
	mapped_array_release(&causes->events);
	doorbell_close(&causes->doorbell);
	free(causes->backlogs);
	blame_clear(&causes->summary.blame);
	free(causes);
}

int causes_fd(const struct causes *causes)
{
	return causes->doorbell.fd;
}

uint64_t causes_deadline(const struct causes *causes)
{
	return causes->deadline_ns;
}

static void count_lost(struct causes *causes)
{
	uint64_t waits = 0, weight_ns = 0;

	for (uint32_t cpu = 0; cpu < causes->histories.cpu_count; cpu++) {
		waits += load_acquire(causes->histories.cpus[cpu].lost_waits);
		weight_ns += load_acquire(causes->histories.cpus[cpu].lost_weight_ns);
	}
	causes->summary.lost_waits += waits - causes->lost_waits;
	causes->summary.blame.ns[CAUSE_UNKNOWN] += weight_ns - causes->lost_weight_ns;
	causes->lost_waits = waits;
	causes->lost_weight_ns = weight_ns;
}

int causes_drain(struct causes *causes, struct error *err)
{
	doorbell_consume(&causes->doorbell);
	store_seq_cst(causes->control->events_wait, false);
	doorbell_arm(&causes->doorbell);
	if (take_events(causes))
		return error_no_memory(err);
	count_lost(causes);
	if (monotonic_ns() >= causes->deadline_ns)
		start_period(causes);
	return 0;
}

struct causes_summary *causes_summary(struct causes *causes)
{
	return &causes->summary;
}

void causes_clear_summary(struct causes *causes)
{
	blame_clear(&causes->summary.blame);
	causes->summary.lost_waits = 0;
}
