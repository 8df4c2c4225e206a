#include "sched/usage.h"

#include <errno.h>

#include "base/units.h"

/* What one timer interrupt stands for, at most. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

struct coverage {
	uint64_t cgroup;
	bool is_known;
	VECTOR(struct demand *) demands;
};

/* A stretch of one CPU's logs. */
struct pass {
	uint32_t cpu;
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t runs_from_ns; /* earlier than from_ns for a quota that is new */
};

struct usage usage_empty(struct members *members, const struct namer *names)
{
	return (struct usage){ members, names, .coverage = HASH_MAP_OF(struct coverage, cgroup) };
}

void usage_release(struct usage *usage)
{
	for (size_t i = 0; i < usage->coverage.count; i++)
		free(((struct coverage *)usage->coverage.items[i])->demands.items);
	hash_map_release(&usage->coverage);
}

void usage_restart(struct usage *usage, uint64_t start_ns)
{
	usage_release(usage);
	usage->read_ns = start_ns;
}

/* Sets `*times` to NULL for a thread that is not selected. */
static int times_of(struct usage *usage, uint32_t kernel_tid, struct thread_times **times)
{
	const struct member *member = kernel_tid ? members_find(usage->members, kernel_tid) : NULL;

	*times = NULL;
	if (!member || member->sample.who.is_kernel_thread ||
	    (member->is_gone && member->seen_ns < usage->read_ns))
		return 0;
	*times = member_times(usage->members, member);
	return *times ? 0 : -ENOMEM;
}

static int read_interrupts(struct usage *usage, const struct pass *pass)
{
	const struct logs *logs = usage->members->logs;
	struct log_span span = log_span(logs, LOG_INTERRUPTS, pass->cpu);
	uint64_t number = log_search(logs, LOG_INTERRUPTS, pass->cpu, span, pass->from_ns);
	uint64_t tick_ns = pass->from_ns;
	struct thread_times *times = NULL;
	uint32_t kernel_tid = 0;

	for (; number < span.end; number++) {
		struct interrupt_entry entry = *interrupt_at(logs, pass->cpu, number);

		if (entry.end_ns >= pass->to_ns)
			break;
		if (entry.flags & INTERRUPT_IS_OWN_WORK || entry.end_ns < pass->from_ns)
			continue;
		if (entry.kernel_tid != kernel_tid && times_of(usage, entry.kernel_tid, &times))
			return -ENOMEM;
		kernel_tid = entry.kernel_tid;
		if (times) {
			times->interrupted_ns += entry.ns - entry.nested_ns;
			sources_add(&times->interrupters, entry.source, entry.ns - entry.nested_ns);
		}
		if (times && entry.flags & INTERRUPT_IN_RECLAIM)
			times->reclaim_ns += MIN(entry.end_ns - tick_ns, LONGEST_TICK_NS);
		if (entry.source == IRQ_TIMER)
			tick_ns = entry.end_ns;
	}
	return 0;
}

static const struct coverage *coverage_of(struct usage *usage, uint64_t cgroup)
{
	const struct namer *names = usage->names;
	struct coverage *coverage = hash_map_find_or_add(&usage->coverage, &cgroup);

	if (!coverage || coverage->is_known)
		return coverage;
	coverage->is_known = true;
	for (; cgroup; cgroup = names->parent(names->context, cgroup)) {
		struct demand *demand = hash_map_find(&usage->members->interval->demands, &cgroup);

		if (demand && !vector_push(&coverage->demands, demand))
			return NULL;
	}
	return coverage;
}

static int charge_quotas(struct usage *usage, const struct run_interval *run, uint64_t to_ns)
{
	const struct identity *who =
		logs_identity(usage->members->logs, run->start.thread, run->start.kernel_tid);
	const struct coverage *coverage;

	if (!who || run->start.rank < RANK_OF_FAIR)
		return 0;
	coverage = coverage_of(usage, who->cpu_cgroup);
	if (!coverage)
		return -ENOMEM;
	foreach (demand, &coverage->demands) {
		uint64_t from_ns = MAX(run->start.time_ns, (*demand)->to_ns);

		if (from_ns < to_ns &&
		    (demand_add_run(*demand, from_ns, to_ns,
				    run->ended_throttled && to_ns == run->end_ns) ||
		     blame_add_holder(&(*demand)->users, holder_key_of(who, false),
				      to_ns - from_ns)))
			return -ENOMEM;
	}
	return 0;
}

static int read_run(struct usage *usage, const struct pass *pass, const struct run_interval *run)
{
	uint64_t from_ns = MAX(run->start.time_ns, pass->from_ns);
	uint64_t to_ns = MIN(run->end_ns, pass->to_ns);
	struct thread_times *times;

	if (!run->start.kernel_tid || run->is_doubtful)
		return 0;
	if (run->steal_ns && from_ns < to_ns) {
		if (times_of(usage, run->start.kernel_tid, &times))
			return -ENOMEM;
		if (times)
			times->stolen_ns += run_steal_in(run, to_ns - from_ns);
	}
	return usage->members->interval->demands.count ? charge_quotas(usage, run, to_ns) : 0;
}

static int read_runs(struct usage *usage, const struct pass *pass)
{
	const struct logs *logs = usage->members->logs;
	struct log_span span = log_span(logs, LOG_SWITCHES, pass->cpu);
	uint64_t end = runs_before(logs, pass->cpu, span, pass->to_ns);
	uint64_t number = runs_before(logs, pass->cpu, span, pass->runs_from_ns);

	for (number -= number > span.first; number < end; number++) {
		struct run_interval run = logs_run(logs, pass->cpu, span, number, pass->to_ns);

		if (read_run(usage, pass, &run))
			return -ENOMEM;
	}
	return 0;
}

int usage_read(struct usage *usage, uint64_t now_ns)
{
	const struct hash_map *demands = &usage->members->interval->demands;
	struct pass pass = { 0, usage->read_ns, now_ns, usage->read_ns };

	for (size_t i = 0; i < demands->count; i++)
		pass.runs_from_ns =
			MIN(pass.runs_from_ns, ((struct demand *)demands->items[i])->to_ns);
	for (; pass.cpu < usage->members->logs->cpu_count; pass.cpu++)
		if (read_interrupts(usage, &pass) || read_runs(usage, &pass))
			return -ENOMEM;
	for (size_t i = 0; i < demands->count; i++)
		((struct demand *)demands->items[i])->to_ns = now_ns;
	usage->read_ns = now_ns;
	return 0;
}

/* From when every CPU's log is still there. */
static uint64_t logs_start_ns(const struct logs *logs)
{
	uint64_t start_ns = 0;

	for (uint32_t cpu = 0; cpu < logs->cpu_count; cpu++) {
		struct log_span span = log_span(logs, LOG_SWITCHES, cpu);

		if (span.first)
			start_ns = MAX(start_ns, switch_at(logs, cpu, span.first)->time_ns);
	}
	return start_ns;
}

int usage_follow(struct usage *usage, const struct cpu_limit *limit)
{
	struct interval *interval = usage->members->interval;
	uint64_t from_ns = usage->read_ns;

	if (!limit->period_ns || interval_demand(interval, limit))
		return 0;
	/* What was used under an earlier quota of this cgroup says nothing about this one. */
	if (!hash_map_find(&interval->demands, &limit->cgroup))
		from_ns = MIN(MAX(usage->members->start_ns, logs_start_ns(usage->members->logs)),
			      from_ns);
	usage_release(usage);
	return interval_follow(interval, limit, from_ns) ? 0 : -ENOMEM;
}
