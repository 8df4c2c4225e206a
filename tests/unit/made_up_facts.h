/* Made-up threads in an interval of ten seconds. */
#pragma once

#include "explain/findings.h"
#include "unit/made_up_names.h"
#include "unit/unit.h"

#define MS NS_PER_MS
#define SPAN_NS (10 * NS_PER_S)
#define START_NS (100 * NS_PER_S)

/* Holders, by their pids. They are numbered after the causes, so that either can be given. */
enum {
	NEIGHBOUR = 100,
	OTHER_NEIGHBOUR,
	OWN,
};

static struct interval *interval;
static struct summary summary;
static struct findings findings;
static struct selection_notes notes;

static inline int start(void **state)
{
	(void)state;
	interval = interval_new();
	interval->table = table_new();
	*table_totals(interval->table) =
		(struct table_totals){ START_NS, START_NS + SPAN_NS, 0, 0 };
	interval->realtime_ns = UINT64_C(1798711200) * NS_PER_S; /* 10:00:00 UTC */
	summary = summary_empty(interval);
	notes = (struct selection_notes){ 0 };
	return 0;
}

static inline int clean_up(void **state)
{
	(void)state;
	findings_release(&findings);
	summary_release(&summary);
	interval_free(interval);
	return 0;
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, start, clean_up)

static inline struct identity identity(const char *name, uint32_t tid, uint64_t cgroup)
{
	struct identity who = { .cgroup = cgroup,
				.cpu_cgroup = cgroup,
				.kernel_tid = tid,
				.pid = tid,
				.tid = tid,
				.is_selected = true };

	snprintf(who.comm, sizeof(who.comm), "%s", name);
	snprintf(who.process, sizeof(who.process), "%s", name);
	return who;
}

/* It runs for that long, and is idle in a poll for whatever nothing else takes. */
static inline struct thread_times *thread(uint64_t running_ns)
{
	struct thread_times *times = interval_thread(interval, interval->threads.count);

	times->who = identity("app", 1000 + interval->threads.count, 0);
	times->ns[ACTIVITY_RUNNING] = running_ns;
	times->ns[ACTIVITY_POLL] = SPAN_NS - running_ns;
	return times;
}

static inline void spend(struct thread_times *times, enum activity activity, uint64_t ns)
{
	assert_true(ns <= times->ns[ACTIVITY_POLL]);
	times->ns[activity] += ns;
	times->ns[ACTIVITY_POLL] -= ns;
}

/* `what` is a cause, or the pid of a holder. */
static inline void add_cause(struct blame *blame, int what, uint64_t ns)
{
	struct identity holder = identity(what == OWN	      ? "app"
					  : what == NEIGHBOUR ? "hog"
							      : "cat",
					  what, 0);

	if (what < CAUSES)
		blame->ns[what] += ns;
	else
		blame_add_holder(blame, holder_key_of(&holder, what == OWN), ns);
}

static inline void add_time(struct thread_times *times, int what, uint64_t ns, bool is_slow)
{
	spend(times, ACTIVITY_WAITING, ns);
	add_cause(&times->blame, what, ns);
	times->slow_ns[what < CAUSES ? what : CAUSE_CONTENTION] += is_slow ? ns : 0;
	times->slow_own_ns += is_slow && what == OWN ? ns : 0;
}

static inline void add_stall(struct thread_times *times, int what, struct time_span span)
{
	struct blame blame = blame_empty();

	add_cause(&blame, what, span_length(span));
	stalls_add_wait(&times->stalls, span, &blame);
	blame_clear(&blame);
}

/* They follow the thread's earlier waits without a gap. */
static inline void waits(struct thread_times *times, int what, uint64_t count, uint64_t each_ns)
{
	uint64_t from_ns = START_NS + times->ns[ACTIVITY_WAITING];

	add_time(times, what, count * each_ns, each_ns >= SLOW_WAIT_NS);
	row_add_waits(&summary.waits, count, count * each_ns, each_ns, each_ns);
	histogram_add(&summary.waits.fine, fine_bucket(each_ns), count);
	for (uint64_t i = 0; each_ns >= DEFAULT_STALL_NS && i < count; i++)
		add_stall(times, what, span_ending_at(from_ns + (i + 1) * each_ns, each_ns));
}

static inline void still_waits(struct thread_times *times, int what, uint64_t ns)
{
	add_time(times, what, ns, true);
	add_cause(&times->open_blame, what, ns);
	times->open_ns = ns;
}

static inline struct cpu_limit quota_of(uint64_t cgroup)
{
	return (struct cpu_limit){ cgroup, 50 * MS, 100 * MS, .boundary_ns = 0 };
}

static inline void throttled_by(struct thread_times *times, uint64_t cgroup, uint64_t ns)
{
	add_time(times, CAUSE_THROTTLED, ns, true);
	throttles_add(&times->throttles, &(struct throttle){ quota_of(cgroup), ns, 0 });
}

static inline struct chain_total blocks_of(const struct thread_times *times, struct link root,
					   uint64_t count, uint64_t each_ns)
{
	return (struct chain_total){
		.chain = { 1, .links = { root } },
		.blocked = times->who,
		.activity = ACTIVITY_LOCK,
		.threads = 1,
		.count = count,
		.longest_ns = each_ns,
		.ns = count * each_ns,
		.most_ns = each_ns,
		.start_ns = START_NS,
	};
}

static inline void blocked_by(struct thread_times *times, struct link root, uint64_t count,
			      uint64_t each_ns)
{
	const struct chain_total total = blocks_of(times, root, count, each_ns);

	spend(times, ACTIVITY_LOCK, total.ns);
	chain_totals_add(&times->chains, &total, false);
}

static inline void sum_up(void)
{
	for (size_t i = 0; i < interval->threads.count; i++)
		assert_int_equal(summary_add(&summary, interval->threads.items[i]), 0);
	assert_int_equal(summary_finish(&summary), 0);
	assert_int_equal(blame_total_ns(&summary.blame), summary.ns[ACTIVITY_WAITING]);
}

static inline void judge(void)
{
	sum_up();
	assert_int_equal(findings_of(&summary, interval, &made_up_names, notes, &findings), 0);
}

static const int all_causes[] = { NEIGHBOUR,	    OTHER_NEIGHBOUR, OWN,
				  CAUSE_THROTTLED,  CAUSE_IDLE,	     CAUSE_UNKNOWN,
				  CAUSE_INTERRUPTS, CAUSE_STEAL,     CAUSE_BUDGET };

/* Some of what the thread has left, often a small part. */
static inline uint64_t some_time(const struct thread_times *times, uint64_t *seed)
{
	return next_random(seed) % (times->ns[ACTIVITY_POLL] + 1) >> next_random(seed) % 6;
}

static inline void add_random_block(struct thread_times *times, uint64_t ns, uint64_t *seed)
{
	uint64_t holder = next_random(seed), state = next_random(seed);
	struct link root = { identity("holder", 1 + holder % 12, holder / 12 % 12), ns,
			     .activity = state % ACTIVITIES, .cause = state / ACTIVITIES % CAUSES };
	struct chain_total total = blocks_of(times, root, 1, ns);

	total.activity = ACTIVITY_LOCK + next_random(seed) % (ACTIVITIES - ACTIVITY_LOCK);
	total.chain.links[0].behind = holder_key_of(&root.who, false);
	spend(times, total.activity, ns);
	chain_totals_add(&times->chains, &total, false);
}

/* A thread with any mixture of facts. */
static inline struct thread_times *random_thread(uint64_t *seed)
{
	struct thread_times *times = thread(next_random(seed) % SPAN_NS >> next_random(seed) % 3);
	uint64_t running_ns = times->ns[ACTIVITY_RUNNING] + 1;

	times->interrupted_ns = next_random(seed) % running_ns >> next_random(seed) % 8;
	times->stolen_ns = next_random(seed) % running_ns >> next_random(seed) % 8;
	times->reclaim_ns = next_random(seed) % running_ns >> next_random(seed) % 8;
	sources_add(&times->interrupters, next_random(seed) % 3, times->interrupted_ns);
	for (uint64_t steps = next_random(seed) % 12; steps; steps--) {
		int what = all_causes[next_random(seed) % ARRAY_SIZE(all_causes)];
		uint64_t ns = some_time(times, seed), count = 1 + next_random(seed) % 3 * 40;

		switch (next_random(seed) % 6) {
		case 0:
			throttled_by(times, 1 + next_random(seed) % 5, ns);
			break;
		case 1:
			add_random_block(times, ns, seed);
			break;
		case 2:
			spend(times, ACTIVITY_DISK + next_random(seed) % 3, ns);
			break;
		default:
			waits(times, what, count, ns / count);
		}
	}
	times->blame.pinning = (struct pinning){
		next_random(seed) % 2 * times->blame.ns[CAUSE_CONTENTION], { 0x17 }, { 0x8 }
	};
	if (next_random(seed) % 4 == 0)
		still_waits(times, all_causes[next_random(seed) % ARRAY_SIZE(all_causes)],
			    some_time(times, seed));
	return times;
}
