#include "collect/causes.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "collect/mapped.h"
#include "collect/sched_skeleton.h"

#define DRAIN_PERIOD_NS (100 * NS_PER_MS)
#define FINEST_QUANTUM_NS (250 * NS_PER_US)

enum {
	RING_BYTES = 4 << 20,
	STACK_RING_BYTES = 16 << 20,
	/* The slices of all CPUs share this much memory, within these bounds for each. */
	HISTORY_BYTES = 32 << 20,
	LONGEST_HISTORY = 32768,
	SHORTEST_HISTORY = 4096,
	/* For each period, over all CPUs: waits sent whole, and slices to walk for the summary. */
	ALLOWANCE = 512,
	WORK_BUDGET = 16384,
	WORK_OF_AN_EVENT = 8,
	/* Then the caller gets its turn, however fast events come. */
	MOST_EVENTS_IN_A_DRAIN = 2 * RING_BYTES / sizeof(struct wait_event),
};

struct causes {
	struct causes_opts opts;
	struct mapped_array cpus;
	struct mapped_array slices;
	struct histories histories;
	struct ring_buffer *ring;
	int fd;
	struct causes_summary summary;
	uint64_t lost_waits; /* the kernel's counts at the last drain */
	uint64_t lost_weight_ns;
	uint64_t quantum_ns;
	uint64_t work;	 /* in this period */
	uint64_t events; /* in this drain */
	uint64_t deadline_ns;
};

void causes_configure(struct sched_bpf *skeleton, const struct causes_opts *opts, int cpus)
{
	bool with_stacks = opts && opts->with_stacks;
	uint32_t length = LONGEST_HISTORY;

	while (length > SHORTEST_HISTORY && sizeof(struct slice) * length * cpus > HISTORY_BYTES)
		length /= 2;
	bpf_map__set_max_entries(skeleton->maps.histories, opts ? cpus : 1);
	bpf_map__set_max_entries(skeleton->maps.slices, opts ? length * cpus : 1);
	bpf_map__set_max_entries(skeleton->maps.trails,
				 opts ? bpf_map__max_entries(skeleton->maps.threads) : 1);
	bpf_map__set_max_entries(skeleton->maps.stack_slots, with_stacks ? WAKER_STACK_SLOTS : 1);
	bpf_map__set_max_entries(skeleton->maps.events, with_stacks ? STACK_RING_BYTES
							: opts	    ? RING_BYTES
								    : getpagesize());
	bpf_program__set_autoload(skeleton->progs.on_move, opts);
	if (!opts)
		return;
	skeleton->rodata->causes_config =
		(struct causes_config){ opts->min_ns, length - 1, with_stacks };
	skeleton->rodata->config.to_causes = true;
	skeleton->rodata->config.name_waker |= opts->min_ns != NO_LONG_WAITS;
}

static int take_event(void *context, void *record, size_t size)
{
	struct causes *causes = context;
	const struct wait_event *wait = record;
	struct blame blame = blame_empty();
	long visited;
	int result;

	if (size < sizeof(*wait))
		return 0;
	visited = blame_wait(&blame, wait, &causes->histories);
	result = visited < 0 ? -ENOMEM : blame_add(&causes->summary.blame, &blame, wait->weight_ns);
	causes->work += wait->weight_ns ? visited + WORK_OF_AN_EVENT : 0;
	if (!result && wait->end_ns - wait->start_ns >= causes->opts.min_ns)
		result = causes->opts.on_long_wait(
			wait, &blame, size > sizeof(*wait) ? (const void *)(wait + 1) : NULL,
			causes->opts.context);
	blame_clear(&blame);
	return !result && ++causes->events == MOST_EVENTS_IN_A_DRAIN ? -EAGAIN : result;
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
		STORE(cpus[cpu].quantum_ns, causes->quantum_ns);
		STORE(cpus[cpu].allowance, allowance);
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
	causes->fd = bpf_map__fd(skeleton->maps.events);
	causes->ring = ring_buffer__new(causes->fd, take_event, causes, NULL);
	result = causes->ring ? 0 : error_system(err, -errno, "map the kernel's ring buffer");
	if (!result)
		result = mapped_array_reach(&causes->cpus, skeleton->maps.histories, cpus, err);
	if (!result)
		result = mapped_array_reach(&causes->slices, skeleton->maps.slices, length * cpus,
					    err);
	if (result) {
		causes_free(causes);
		return result;
	}
	causes->histories = (struct histories){ causes->cpus.items, causes->slices.items, cpus,
						length, opts->selected_are_own };
	start_period(causes);
	*out = causes;
	return 0;
}

void causes_free(struct causes *causes)
{
	if (!causes)
		return;
	mapped_array_release(&causes->slices);
	mapped_array_release(&causes->cpus);
	ring_buffer__free(causes->ring);
	blame_clear(&causes->summary.blame);
	free(causes);
}

int causes_fd(const struct causes *causes)
{
	return causes->fd;
}

uint64_t causes_deadline(const struct causes *causes)
{
	return causes->deadline_ns;
}

static void count_lost(struct causes *causes)
{
	uint64_t waits = 0, weight_ns = 0;

	for (uint32_t cpu = 0; cpu < causes->histories.cpu_count; cpu++) {
		waits += LOAD(causes->histories.cpus[cpu].lost_waits);
		weight_ns += LOAD(causes->histories.cpus[cpu].lost_weight_ns);
	}
	causes->summary.lost_waits += waits - causes->lost_waits;
	causes->summary.blame.ns[CAUSE_UNKNOWN] += weight_ns - causes->lost_weight_ns;
	causes->lost_waits = waits;
	causes->lost_weight_ns = weight_ns;
}

int causes_drain(struct causes *causes, struct error *err)
{
	int result;

	causes->events = 0;
	result = ring_buffer__consume(causes->ring);
	if (result < 0 && result != -EAGAIN)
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
