/* Blame from made-up logs. */
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "explain/cause.h"
#include "unit/made_up_names.h"
#include "unit/unit.h"

enum {
	LENGTH = 4096,
	IDLE = 0,
	WAITER,
	HOG,
	CHATTER,
	THREADS,
	FAIR = 121,
	REAL_TIME = 90,
};

static struct cpu_log cpus[2];
static struct switch_entry switches[2 * LENGTH];
static struct interrupt_entry interrupts[2 * LENGTH];
static struct identity identities[THREADS];
static const struct logs logs = {
	cpus, 2, switches, interrupts, .lengths = { LENGTH, LENGTH, 1 }, identities, THREADS,
};
static struct blame_source source;
static struct blame blame;

static int reset(void **state)
{
	(void)state;
	memset(cpus, 0, sizeof(cpus));
	for (uint32_t tid = 0; tid < THREADS; tid++)
		identities[tid] = (struct identity){ .kernel_tid = tid, .pid = tid };
	source = (struct blame_source){ &logs, LENGTH, .names = &made_up_names };
	blame_clear(&blame);
	return 0;
}

/* Times are in microseconds throughout. */
static struct switch_entry *runs(uint32_t cpu, uint64_t start, uint32_t tid)
{
	struct switch_entry *entry =
		&switches[log_place(&logs, LOG_SWITCHES, cpu, cpus[cpu].counts[LOG_SWITCHES]++)];

	*entry = (struct switch_entry){ start * NS_PER_US, tid, tid, .rank = FAIR };
	return entry;
}

static struct interrupt_entry *interrupt(uint64_t start, uint64_t end, uint16_t number)
{
	struct interrupt_entry *entry = &interrupts[cpus[0].counts[LOG_INTERRUPTS]++];

	*entry = (struct interrupt_entry){ end * NS_PER_US, (end - start) * NS_PER_US,
					   .source = number };
	return entry;
}

/* It lasts from 100 to 1100, and ends on CPU 0. */
static struct wait_event a_wait(enum wait_kind kind)
{
	return (struct wait_event){
		.who = identities[WAITER],
		.start_ns = 100 * NS_PER_US,
		.queued_ns = 100 * NS_PER_US,
		.end_ns = 1100 * NS_PER_US,
		.affinity = { 3 },
		.kind = kind,
		.rank = FAIR,
	};
}

static struct wait_event throttled_for(uint64_t us, unsigned int flags)
{
	struct wait_event wait = a_wait(WAIT_WOKEN);

	wait.throttled_ns = us * NS_PER_US;
	wait.flags = flags;
	return wait;
}

static void blame_it(struct wait_event wait)
{
	blame_clear(&blame);
	assert_true(blame_wait(&blame, &wait, wait.start_ns, &source) >= 0);
	assert_int_equal(blame_total_ns(&blame), wait.end_ns - wait.start_ns);
}

static void assert_blame(struct wait_event wait, const uint64_t us[CAUSES])
{
	blame_it(wait);
	for (int cause = 0; cause < CAUSES; cause++)
		assert_int_equal(blame.ns[cause], us[cause] * NS_PER_US);
}

#define assert_causes(wait, ...) assert_blame(wait, (const uint64_t[CAUSES]){ __VA_ARGS__ })

TEST(blame_goes_by_time_held)
{
	runs(0, 10, HOG);
	runs(0, 1090, CHATTER);
	runs(0, 1100, WAITER);
	runs(0, 1200, CHATTER);
	assert_causes(a_wait(WAIT_WOKEN), [CAUSE_CONTENTION] = 1000);
	assert_int_equal(blame_sorted(&blame)[0]->key.pid, HOG);
	assert_int_equal(blame_sorted(&blame)[0]->ns, 990 * NS_PER_US);
	assert_int_equal(blame_sorted(&blame)[1]->ns, 10 * NS_PER_US);
}

TEST(only_a_cpu_that_was_idle_already_is_slow_to_wake)
{
	runs(0, 10, IDLE);
	runs(0, 300, HOG);
	runs(0, 400, IDLE);
	assert_causes(a_wait(WAIT_WOKEN), [CAUSE_CONTENTION] = 100, [CAUSE_IDLE] = 200,
		      [CAUSE_UNKNOWN] = 700);
	assert_causes(a_wait(WAIT_PREEMPTED), [CAUSE_CONTENTION] = 100, [CAUSE_UNKNOWN] = 900);
	assert_int_equal(blame_cause(&blame), CAUSE_UNKNOWN);
}

TEST(a_neighbour_is_not_blamed_for_a_throttle)
{
	identities[WAITER].cpu_cgroup = 7;
	runs(0, 10, HOG);
	assert_causes(throttled_for(900, WAIT_BEGAN_THROTTLED), [CAUSE_CONTENTION] = 100,
		      [CAUSE_THROTTLED] = 900);
	assert_causes(throttled_for(900, 0), [CAUSE_THROTTLED] = 900, [CAUSE_UNKNOWN] = 100);
	assert_causes(throttled_for(10, WAIT_ENDED_THROTTLED), [CAUSE_CONTENTION] = 990,
		      [CAUSE_THROTTLED] = 10);
	assert_causes(throttled_for(5000, 0), [CAUSE_THROTTLED] = 1000);
}

TEST(around_a_throttle_in_mid_wait_the_own_cgroup_is_blamed)
{
	identities[WAITER].cpu_cgroup = identities[CHATTER].cpu_cgroup = 7;
	runs(0, 10, HOG);
	runs(0, 200, IDLE);
	runs(0, 900, CHATTER);
	assert_causes(throttled_for(700, 0), [CAUSE_CONTENTION] = 200, [CAUSE_THROTTLED] = 700,
		      [CAUSE_UNKNOWN] = 100);
	assert_int_equal(blame_sorted(&blame)[0]->key.pid, CHATTER);
}

TEST(a_wait_from_before_the_attach_that_a_new_period_ends_was_throttled)
{
	struct wait_event wait = throttled_for(0, WAIT_IS_PARTIAL);

	runs(0, 10, HOG);
	wait.limit =
		(struct cpu_limit){ 7, 100, 1000 * NS_PER_US, .boundary_ns = 5050 * NS_PER_US };
	assert_causes(wait, [CAUSE_CONTENTION] = 50, [CAUSE_THROTTLED] = 950);
	wait.limit.boundary_ns = 5500 * NS_PER_US;
	assert_causes(wait, [CAUSE_CONTENTION] = 1000);
	/* The scan before had found it throttled. */
	wait.flags |= WAIT_BEGAN_THROTTLED;
	assert_causes(wait, [CAUSE_CONTENTION] = 600, [CAUSE_THROTTLED] = 400);
}

TEST(a_throttle_that_a_slow_clock_timed_lasts_until_its_period_ends)
{
	struct wait_event wait = throttled_for(600, WAIT_BEGAN_THROTTLED | WAIT_THROTTLE_IS_SHORT);

	runs(0, 10, HOG);
	wait.limit =
		(struct cpu_limit){ 7, 100, 1000 * NS_PER_US, .boundary_ns = 5000 * NS_PER_US };
	assert_causes(wait, [CAUSE_CONTENTION] = 100, [CAUSE_THROTTLED] = 900);
	wait.throttled_ns = 910 * NS_PER_US;
	assert_causes(wait, [CAUSE_CONTENTION] = 90, [CAUSE_THROTTLED] = 910);
	wait.throttled_ns = 100 * NS_PER_US;
	assert_causes(wait, [CAUSE_CONTENTION] = 900, [CAUSE_THROTTLED] = 100);
}

TEST(a_migrated_thread_waits_on_each_cpu_in_turn)
{
	struct wait_event wait = a_wait(WAIT_PREEMPTED);

	runs(0, 10, IDLE);
	runs(1, 10, HOG);
	wait.migration_count = 1;
	wait.migrations[0] = (struct migration){ 1050 * NS_PER_US, 1, 0 };
	assert_causes(wait, [CAUSE_CONTENTION] = 950, [CAUSE_IDLE] = 50);
	wait.migration_count = MAX_MIGRATIONS + 1;
	for (uint64_t i = 0; i < MAX_MIGRATIONS; i++)
		wait.migrations[i] = (struct migration){ (1000 - 100 * i) * NS_PER_US, 1, 0 };
	assert_causes(wait, [CAUSE_CONTENTION] = 200, [CAUSE_IDLE] = 100, [CAUSE_UNKNOWN] = 700);
}

TEST(a_log_that_is_gone_or_doubtful_is_unknown)
{
	/* The oldest eighth of a ring is not read, which leaves the last 56 of these. */
	for (uint64_t us = 100; us < 1100; us += 10)
		runs(0, us, HOG)->flags = us == 1010 ? SWITCH_AFTER_GAP : 0;
	for (int i = 0; i < LENGTH - LENGTH / 8 - 56; i++)
		runs(0, 2000, IDLE);
	assert_causes(a_wait(WAIT_WOKEN), [CAUSE_CONTENTION] = 550, [CAUSE_UNKNOWN] = 450);
}

TEST(a_holder_whose_index_has_been_reused_is_unknown)
{
	runs(0, 10, HOG);
	identities[HOG].kernel_tid = 99;
	assert_causes(a_wait(WAIT_WOKEN), [CAUSE_UNKNOWN] = 1000);
}

TEST(a_holder_that_has_never_switched_is_the_one_that_the_scan_found)
{
	cpus[0].first = (struct switch_entry){ .kernel_tid = HOG, .thread = HOG, .rank = FAIR };
	assert_causes(a_wait(WAIT_PREEMPTED), [CAUSE_CONTENTION] = 1000);
}

TEST(interrupts_are_not_blamed_on_the_thread_that_they_fell_into)
{
	runs(0, 10, HOG);
	interrupt(95, 105, IRQ_TIMER); /* which woke the waiter */
	interrupt(300, 320, 17);
	interrupt(200, 700, IRQ_NET_RX)->nested_ns = 20 * NS_PER_US;
	interrupt(800, 900, IRQ_NET_RX)->flags = INTERRUPT_IS_OWN_WORK;
	assert_causes(a_wait(WAIT_WOKEN), [CAUSE_CONTENTION] = 500, [CAUSE_INTERRUPTS] = 500);
	assert_int_equal(blame.sources.items[0].source, IRQ_NET_RX);
	assert_int_equal(blame.sources.items[0].ns, 480 * NS_PER_US);
	assert_int_equal(blame.sources.items[1].source, 17);
}

TEST(a_softirq_that_goes_on_after_it_woke_the_thread_is_not_an_idle_exit)
{
	runs(0, 10, IDLE);
	interrupt(50, 1090, IRQ_NET_RX);
	assert_causes(a_wait(WAIT_WOKEN), [CAUSE_IDLE] = 10, [CAUSE_INTERRUPTS] = 990);
}

TEST(steal_time_is_not_blamed_on_the_holder)
{
	runs(0, 100, HOG)->steal = UINT32_MAX - 99;
	runs(0, 1100, WAITER)->steal = 400;
	blame_it(a_wait(WAIT_PREEMPTED));
	assert_int_equal(blame.ns[CAUSE_STEAL], 500 << STEAL_SHIFT);
	assert_int_equal(blame.ns[CAUSE_CONTENTION], NS_PER_MS - (500 << STEAL_SHIFT));
}

TEST(a_real_time_thread_that_is_passed_over_is_out_of_budget)
{
	struct wait_event wait = a_wait(WAIT_WOKEN);
	struct switch_entry *first = runs(0, 10, CHATTER);

	runs(0, 200, HOG)->rank = REAL_TIME - 1;
	runs(0, 500, CHATTER);
	runs(0, 700, IDLE);
	wait.rank = REAL_TIME;
	assert_causes(wait, [CAUSE_CONTENTION] = 400, [CAUSE_BUDGET] = 600);
	first->flags = SWITCH_BY_SERVER;
	assert_causes(wait, [CAUSE_CONTENTION] = 300, [CAUSE_BUDGET] = 700);
	wait.rank = 0;
	wait.flags = WAIT_BEGAN_OVER_BUDGET;
	assert_causes(wait, [CAUSE_BUDGET] = 1000);
}

TEST(pinning_needs_an_idle_cpu_outside_the_affinity_at_the_time)
{
	struct wait_event wait = a_wait(WAIT_PREEMPTED);

	runs(0, 10, HOG);
	runs(1, 10, CHATTER);
	runs(1, 2000, IDLE);
	wait.affinity[0] = 1;
	blame_it(wait);
	assert_int_equal(blame.pinning.ns, 0);
	switches[LENGTH].kernel_tid = IDLE;
	blame_it(wait);
	assert_in_range(blame.pinning.ns, NS_PER_MS - 8, NS_PER_MS);
	assert_int_equal(blame.pinning.cpus[0], 1);
	assert_int_equal(blame.pinning.idle_cpus[0], 2);
	wait.affinity[0] = 3;
	blame_it(wait);
	assert_int_equal(blame.pinning.ns, 0);
}

TEST(under_sched_ext_nobody_is_blamed_for_an_ordinary_thread_s_wait)
{
	runs(0, 10, HOG);
	source.has_sched_ext = true;
	assert_causes(a_wait(WAIT_WOKEN), [CAUSE_UNKNOWN] = 1000);
}

TEST(a_wait_across_too_many_switches_is_sampled_fairly)
{
	struct wait_event wait = a_wait(WAIT_PREEMPTED);

	/* Each step of the sample is a multiple of this pattern's period. */
	for (uint64_t us = 100; us < 102500; us += 100) {
		runs(0, us, HOG);
		runs(0, us + 75, CHATTER);
	}
	wait.end_ns = 102500 * NS_PER_US;
	source.walk_limit = 1024;
	blame_it(wait);
	assert_int_equal(blame.ns[CAUSE_UNKNOWN], 0);
	assert_in_range(100 * blame_sorted(&blame)[0]->ns / blame.ns[CAUSE_CONTENTION], 68, 82);
}

TEST(scaled_blame_adds_up_exactly)
{
	uint64_t seed = 1;

	for (int round = 0; round < 1000; round++) {
		uint64_t total_ns = next_random(&seed) % NS_PER_S, holders_ns = 0;
		struct blame scaled = blame_empty();

		blame_clear(&blame);
		blame.ns[1 + next_random(&seed) % (CAUSES - 1)] = next_random(&seed) % 3 * 777;
		for (uint32_t pid = next_random(&seed) % 4; pid; pid--)
			blame_add_holder(&blame, (struct holder_key){ .pid = pid },
					 next_random(&seed) % 1000);
		assert_int_equal(blame_add_scaled(&scaled, &blame, total_ns), 0);
		assert_int_equal(blame_total_ns(&scaled), total_ns);
		for (size_t i = 0; i < scaled.holders.count; i++)
			holders_ns += blame_sorted(&scaled)[i]->ns;
		assert_int_equal(holders_ns, scaled.ns[CAUSE_CONTENTION]);
		blame_clear(&scaled);
	}
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, reset, reset)

TEST(an_isolated_cpu_is_not_advised)
{
	struct wait_event wait = a_wait(WAIT_PREEMPTED);

	runs(0, 10, HOG);
	runs(1, 10, IDLE);
	wait.affinity[0] = 1;
	blame_it(wait);
	assert_int_equal(blame.pinning.idle_cpus[0], 2);
	source.isolated_cpus[0] = 2;
	blame_it(wait);
	assert_int_equal(blame.pinning.idle_cpus[0], 0);
	assert_int_equal(blame.pinning.ns, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(blame_goes_by_time_held),
		CASE(only_a_cpu_that_was_idle_already_is_slow_to_wake),
		CASE(a_neighbour_is_not_blamed_for_a_throttle),
		CASE(around_a_throttle_in_mid_wait_the_own_cgroup_is_blamed),
		CASE(a_wait_from_before_the_attach_that_a_new_period_ends_was_throttled),
		CASE(a_throttle_that_a_slow_clock_timed_lasts_until_its_period_ends),
		CASE(a_migrated_thread_waits_on_each_cpu_in_turn),
		CASE(a_log_that_is_gone_or_doubtful_is_unknown),
		CASE(a_holder_whose_index_has_been_reused_is_unknown),
		CASE(a_holder_that_has_never_switched_is_the_one_that_the_scan_found),
		CASE(interrupts_are_not_blamed_on_the_thread_that_they_fell_into),
		CASE(a_softirq_that_goes_on_after_it_woke_the_thread_is_not_an_idle_exit),
		CASE(steal_time_is_not_blamed_on_the_holder),
		CASE(a_real_time_thread_that_is_passed_over_is_out_of_budget),
		CASE(pinning_needs_an_idle_cpu_outside_the_affinity_at_the_time),
		CASE(under_sched_ext_nobody_is_blamed_for_an_ordinary_thread_s_wait),
		CASE(a_wait_across_too_many_switches_is_sampled_fairly),
		CASE(scaled_blame_adds_up_exactly),
		CASE(an_isolated_cpu_is_not_advised),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
