#include "explain/cause.h"

#include <errno.h>

#include "base/array.h"
#include "explain/thresholds.h"

enum {
	/* These bound the work of blaming a wait. */
	MOMENT_NS = 1000,
	PINNING_MOMENT_NS = 500000,
	PINNING_MOMENTS = 8,
	PINNING_CPUS_TRIED = 16,
	RECENT_HOLDERS = 16,
};

/* The part of a wait that was spent in one CPU's queue. */
struct leg {
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t queued_ns; /* since when the thread has been in this queue */
	uint32_t cpu;
	bool may_find_idle; /* the thread was brought here, by a wakeup or a migration */
};

struct walk {
	struct blame *blame;
	const struct wait_event *wait;
	const struct blame_source *source;
	const struct logs *logs;
	bool throttle_is_unplaced;
	struct leg leg;
	struct log_span switches;
	struct log_span interrupts;
	uint64_t left_ns; /* not yet blamed */
	uint64_t scale;	  /* how many nanoseconds each that is looked at stands for */
	long visited;
	struct {
		const struct identity *who;
		struct holder *holder;
	} recent[RECENT_HOLDERS];
};

static uint64_t take(struct walk *walk, uint64_t ns)
{
	ns = MIN(ns * walk->scale, walk->left_ns);
	walk->left_ns -= ns;
	return ns;
}

static int blame_thread(struct walk *walk, const struct identity *who, uint64_t ns)
{
	const struct blame_source *source = walk->source;
	size_t at = who->kernel_tid % RECENT_HOLDERS;

	if (!ns || !walk->left_ns)
		return 0;
	if (walk->recent[at].who != who) {
		bool own = is_own(source->names, &walk->wait->who, who);

		walk->recent[at].holder = blame_holder(walk->blame, holder_key_of(who, own));
		walk->recent[at].who = who;
	}
	if (!walk->recent[at].holder)
		return -ENOMEM;
	ns = take(walk, ns);
	walk->recent[at].holder->ns += ns;
	walk->blame->ns[CAUSE_CONTENTION] += ns;
	return 0;
}

static uint64_t interrupt_part(const struct walk *walk, struct interrupt_entry entry,
			       uint64_t from_ns, uint64_t to_ns)
{
	uint64_t start_ns = MAX(entry.end_ns - entry.ns, from_ns),
		 end_ns = MIN(entry.end_ns, to_ns);
	uint64_t queued_ns = walk->wait->queued_ns;

	if (end_ns <= start_ns || entry.flags & INTERRUPT_IS_OWN_WORK)
		return 0;
	if (entry.end_ns - entry.ns <= queued_ns &&
	    entry.end_ns < queued_ns + WAKING_INTERRUPT_NS && walk->wait->kind == WAIT_WOKEN)
		return 0;
	return (end_ns - start_ns) * (entry.ns - entry.nested_ns) / entry.ns;
}

/* Returns their time. `*number` is one past the next entry to look at, and moves back. */
static uint64_t blame_interrupts(struct walk *walk, uint64_t *number, uint64_t from_ns,
				 uint64_t to_ns)
{
	uint64_t total_ns = 0;

	for (; *number > walk->interrupts.first; --*number, walk->visited++) {
		struct interrupt_entry entry =
			*interrupt_at(walk->logs, walk->leg.cpu, *number - 1);
		uint64_t ns = MIN(interrupt_part(walk, entry, from_ns, to_ns),
				  to_ns - from_ns - total_ns);

		if (entry.end_ns <= from_ns)
			break;
		if (!ns)
			continue;
		total_ns += ns;
		ns = take(walk, ns);
		walk->blame->ns[CAUSE_INTERRUPTS] += ns;
		sources_add(&walk->blame->sources, entry.source, ns);
	}
	return total_ns;
}

/*
 * The scheduler runs something of a lower rank, or nothing, before a real-time thread only while
 * that is out of budget. One that had the CPU already may just be slow to give it up.
 */
static bool shows_no_budget(const struct walk *walk, const struct run_interval *run)
{
	const struct wait_event *wait = walk->wait;
	bool began_over = wait->flags & WAIT_BEGAN_OVER_BUDGET;

	if (wait->rank >= RANK_OF_FAIR)
		return false;
	if (!wait->rank && began_over)
		return true;
	return (!run->start.kernel_tid || run->start.rank > wait->rank) &&
	       (began_over || run->start.flags & SWITCH_BY_SERVER ||
		(run->start.time_ns >= walk->leg.queued_ns && !(wait->flags & WAIT_IS_PARTIAL)));
}

/* Leaves what it cannot account for to be called unknown. */
static int blame_run(struct walk *walk, const struct run_interval *run, uint64_t *interrupt,
		     uint64_t from_ns, uint64_t to_ns)
{
	const struct identity *who =
		logs_identity(walk->logs, run->start.thread, run->start.kernel_tid);
	bool is_idle = !run->start.kernel_tid;
	uint64_t ns = to_ns - from_ns, steal_ns;

	/* Only threads of the waiter's own cgroup are sure to have run outside the throttle. */
	if (run->is_doubtful ||
	    (walk->throttle_is_unplaced && (!who || who->cpu_cgroup != walk->wait->who.cpu_cgroup)))
		return 0;
	if (shows_no_budget(walk, run)) {
		walk->blame->ns[CAUSE_BUDGET] += take(walk, ns);
		return 0;
	}
	/* A CPU that goes idle with the thread in its queue is not being slow to wake. */
	if (is_idle && (!walk->leg.may_find_idle || run->start.time_ns > walk->leg.from_ns))
		return 0;
	steal_ns = !is_idle ? run_steal_in(run, ns) : ns >= STOLEN_WAKEUP_NS ? run->steal_ns : 0;
	ns -= blame_interrupts(walk, interrupt, from_ns, to_ns);
	steal_ns = MIN(steal_ns, ns);
	walk->blame->ns[CAUSE_STEAL] += take(walk, steal_ns);
	if (is_idle)
		walk->blame->ns[CAUSE_IDLE] += take(walk, ns - steal_ns);
	return who && who->kernel_tid != walk->wait->who.kernel_tid
		       ? blame_thread(walk, who, ns - steal_ns)
		       : 0;
}

static uint64_t interrupts_before(const struct walk *walk, uint64_t time_ns)
{
	return log_search(walk->logs, LOG_INTERRUPTS, walk->leg.cpu, walk->interrupts, time_ns);
}

/* Walks back from `to_ns`. */
static int blame_stretch(struct walk *walk, uint64_t from_ns, uint64_t to_ns)
{
	uint64_t number = runs_before(walk->logs, walk->leg.cpu, walk->switches, to_ns);
	/* A softirq and a hard interrupt inside it may be under way at `to_ns`. */
	uint64_t interrupt = MIN(interrupts_before(walk, to_ns) + 2, walk->interrupts.end);

	for (; number > walk->switches.first && to_ns > from_ns; walk->visited++) {
		struct run_interval run = logs_run(walk->logs, walk->leg.cpu, walk->switches,
						   --number, walk->wait->end_ns);
		uint64_t start_ns = MAX(run.start.time_ns, from_ns);

		if (run.start.time_ns > to_ns) /* overwritten after all */
			break;
		if (blame_run(walk, &run, &interrupt, start_ns, to_ns))
			return -ENOMEM;
		to_ns = start_ns;
	}
	return 0;
}

static uint64_t entries_in_leg(const struct walk *walk)
{
	const struct leg *leg = &walk->leg;

	if (leg->to_ns - leg->from_ns < (uint64_t)walk->source->walk_limit * MOMENT_NS)
		return 0;
	return runs_before(walk->logs, leg->cpu, walk->switches, leg->to_ns) -
	       runs_before(walk->logs, leg->cpu, walk->switches, leg->from_ns) +
	       interrupts_before(walk, leg->to_ns) - interrupts_before(walk, leg->from_ns);
}

static int blame_leg(struct walk *walk, struct leg leg)
{
	uint64_t moments = walk->source->walk_limit / 4, step_ns, phase = leg.to_ns;

	walk->leg = leg;
	walk->switches = log_span(walk->logs, LOG_SWITCHES, leg.cpu);
	walk->interrupts = log_span(walk->logs, LOG_INTERRUPTS, leg.cpu);
	walk->scale = 1;
	if (entries_in_leg(walk) <= walk->source->walk_limit)
		return blame_stretch(walk, leg.from_ns, leg.to_ns);
	step_ns = (leg.to_ns - leg.from_ns) / moments;
	walk->scale = howmany(step_ns, MOMENT_NS);
	for (uint64_t i = 0; i < moments; i++, walk->visited += 3) {
		/* At a different place in each step, lest the moments fall in with a period. */
		uint64_t from_ns =
			leg.from_ns + i * step_ns + (phase >> 20) % (step_ns - MOMENT_NS);

		phase = phase * UINT64_C(6364136223846793005) + 1;
		if (blame_stretch(walk, from_ns, from_ns + MOMENT_NS))
			return -ENOMEM;
	}
	return 0;
}

/* It was throttled until the present period began, if it began so, or that has only just begun. */
static uint64_t throttled_before_period(const struct wait_event *wait, uint64_t from_ns)
{
	const struct cpu_limit *limit = &wait->limit;
	uint64_t into_ns =
		(wait->end_ns + limit->period_ns - limit->boundary_ns % limit->period_ns) %
		limit->period_ns;
	bool was_throttled = wait->flags & WAIT_BEGAN_THROTTLED ||
			     into_ns < FRESH_PERIOD_SHARE * limit->period_ns;

	return was_throttled && into_ns < wait->end_ns - from_ns ? wait->end_ns - into_ns - from_ns
								 : 0;
}

/* A throttle ends as a period starts, so one that was timed by a slow clock lasted until then. */
static uint64_t throttled_until_period(const struct wait_event *wait, uint64_t from_ns)
{
	const struct cpu_limit *limit = &wait->limit;
	uint64_t end_ns = from_ns + wait->throttled_ns;
	uint64_t into_ns = (end_ns + limit->period_ns - limit->boundary_ns % limit->period_ns) %
			   limit->period_ns;
	uint64_t left_ns = limit->period_ns - into_ns;

	/* Just past a start, the clock was right. A busy CPU runs at over half of its top speed. */
	return into_ns < PERIOD_START_SHARE * limit->period_ns || left_ns > wait->throttled_ns ||
			       end_ns + left_ns > wait->end_ns
		       ? wait->throttled_ns
		       : wait->throttled_ns + left_ns;
}

/*
 * Blames the throttle, and returns the rest. From Linux 6.18 (e1fad12dcb66), which throttles each
 * thread as it returns to user mode, those that are queued still get the CPU, and a wait can end in
 * a throttle. A throttle that came and went in mid-wait cannot be placed.
 */
static struct leg blame_throttle(struct walk *walk, uint64_t from_ns)
{
	const struct wait_event *wait = walk->wait;
	struct leg rest = { .from_ns = from_ns, .to_ns = wait->end_ns, .cpu = wait->cpu };
	bool is_first = wait->flags & WAIT_BEGAN_THROTTLED,
	     is_last = wait->flags & WAIT_ENDED_THROTTLED;
	uint64_t ns = wait->throttled_ns;

	/* Without the start of the wait, its throttled time was not counted. */
	if (wait->flags & WAIT_IS_PARTIAL && wait->limit.cgroup && wait->limit.period_ns) {
		ns = is_last ? walk->left_ns : throttled_before_period(wait, from_ns);
		is_first = true;
	} else if (wait->flags & WAIT_THROTTLE_IS_SHORT && is_first && wait->limit.period_ns) {
		ns = throttled_until_period(wait, from_ns);
	}
	ns = walk->blame->ns[CAUSE_THROTTLED] = take(walk, ns);
	if (is_first)
		rest.from_ns += ns;
	else if (is_last)
		rest.to_ns -= ns;
	walk->throttle_is_unplaced = ns && !is_first && !is_last;
	/* A deadline thread also becomes runnable when its next period starts. */
	rest.may_find_idle = !wait->rank ||
			     (wait->kind == WAIT_WOKEN && from_ns == wait->start_ns) ||
			     (ns && is_first);
	return rest;
}

static int blame_legs(struct walk *walk, struct leg rest)
{
	const struct wait_event *wait = walk->wait;
	struct leg leg = rest;

	for (unsigned int i = 0; leg.cpu < walk->logs->cpu_count && leg.to_ns > rest.from_ns; i++) {
		bool migrated = i < wait->migration_count;

		if (migrated && i == MAX_MIGRATIONS)
			break;
		leg.queued_ns = migrated ? wait->migrations[i].time_ns : wait->queued_ns;
		leg.from_ns =
			migrated ? MIN(MAX(leg.queued_ns, rest.from_ns), leg.to_ns) : rest.from_ns;
		leg.may_find_idle =
			rest.may_find_idle || (migrated && leg.queued_ns >= rest.from_ns);
		if (blame_leg(walk, leg))
			return -ENOMEM;
		if (!migrated)
			break;
		leg = (struct leg){ .to_ns = leg.from_ns, .cpu = wait->migrations[i].cpu };
	}
	return 0;
}

static bool was_idle(const struct logs *logs, uint32_t cpu, uint64_t time_ns)
{
	struct log_span span = log_span(logs, LOG_SWITCHES, cpu);
	uint64_t number = runs_before(logs, cpu, span, time_ns);
	struct run_interval run;

	/* A CPU that has logged nothing may be offline. */
	if (number <= span.first || (!span.end && !log_span(logs, LOG_INTERRUPTS, cpu).end))
		return false;
	run = logs_run(logs, cpu, span, number - 1, time_ns);
	return !run.start.kernel_tid && !run.is_doubtful;
}

static bool find_idle_cpus(struct walk *walk, uint64_t time_ns)
{
	uint32_t count = MIN(walk->logs->cpu_count, 64 * AFFINITY_WORDS), tried = 0;
	bool found = false;

	for (uint32_t i = 0; i < count && tried < PINNING_CPUS_TRIED; i++) {
		uint32_t cpu = (time_ns + i) % count;
		uint64_t bit = UINT64_C(1) << cpu % 64;

		if ((walk->wait->affinity[cpu / 64] | walk->source->isolated_cpus[cpu / 64]) & bit)
			continue;
		tried++;
		if (was_idle(walk->logs, cpu, time_ns)) {
			walk->blame->pinning.idle_cpus[cpu / 64] |= bit;
			found = true;
		}
	}
	walk->visited += tried;
	return found;
}

static void blame_affinity(struct walk *walk, struct leg rest)
{
	uint64_t length_ns = rest.to_ns - rest.from_ns,
		 queued_ns = walk->blame->ns[CAUSE_CONTENTION];
	uint64_t moments = MIN(1 + length_ns / PINNING_MOMENT_NS, PINNING_MOMENTS);
	struct pinning *pinning = &walk->blame->pinning;

	if (queued_ns < PINNING_LEAST_NS || walk->wait->who.is_kernel_thread)
		return;
	for (uint64_t i = 0; i < moments; i++)
		if (find_idle_cpus(walk, rest.from_ns + (2 * i + 1) * length_ns / (2 * moments)))
			pinning->ns += queued_ns / moments;
	for (uint32_t cpu = 0; pinning->ns && cpu < MIN(walk->logs->cpu_count, 64 * AFFINITY_WORDS);
	     cpu++)
		pinning->cpus[cpu / 64] |= walk->wait->affinity[cpu / 64] & UINT64_C(1) << cpu % 64;
}

long blame_wait(struct blame *blame, const struct wait_event *wait, uint64_t from_ns,
		const struct blame_source *source)
{
	struct walk walk = {
		blame, wait, source, source->logs, .left_ns = wait->end_ns - from_ns, .scale = 1,
	};
	struct leg rest = blame_throttle(&walk, from_ns);

	if (!source->has_sched_ext || wait->rank < RANK_OF_FAIR) {
		if (blame_legs(&walk, rest))
			return -ENOMEM;
		blame_affinity(&walk, rest);
	}
	blame->ns[CAUSE_UNKNOWN] = walk.left_ns;
	return walk.visited;
}
