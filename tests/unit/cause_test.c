/* Blame from made-up histories, and the verdicts drawn from it. */
#include <string.h>

#include "base/units.h"
#include "stats/verdict.h"
#include "unit/unit.h"

enum {
	LENGTH = 64,
	WAITER = 1,
	HOG = 2,
	CHATTER = 3
};

static struct cpu_history cpus[2];
static struct slice slices[2 * LENGTH];
static const struct histories histories = { cpus, slices, 2, LENGTH, false };
static struct blame blame;

static int reset(void **state)
{
	(void)state;
	memset(cpus, 0, sizeof(cpus));
	blame_clear(&blame);
	return 0;
}

static void runs(uint32_t cpu, uint64_t start_ns, uint32_t pid, uint32_t flags)
{
	slices[(size_t)cpu * LENGTH + cpus[cpu].slices++ % LENGTH] =
		(struct slice){ .start_ns = start_ns, .pid = pid, .tid_and_flags = pid | flags };
}

/* The wait lasts from 100 to 1100 and ends on CPU 0. */
static void assert_causes(struct wait_event wait, uint64_t contention, uint64_t throttled,
			  uint64_t idle, uint64_t unknown)
{
	wait.start_ns = 100;
	wait.end_ns = 1100;
	wait.pid = WAITER;
	blame_clear(&blame);
	assert_true(blame_wait(&blame, &wait, &histories) >= 0);
	assert_int_equal(blame.ns[CAUSE_CONTENTION], contention);
	assert_int_equal(blame.ns[CAUSE_THROTTLED], throttled);
	assert_int_equal(blame.ns[CAUSE_IDLE], idle);
	assert_int_equal(blame.ns[CAUSE_UNKNOWN], unknown);
}

TEST(blame_goes_by_time_held)
{
	runs(0, 10, HOG, 0);
	runs(0, 1090, CHATTER, 0);
	runs(0, 1100, WAITER, 0);
	runs(0, 1200, CHATTER, 0);
	assert_causes((struct wait_event){ 0 }, 1000, 0, 0, 0);
	assert_int_equal(blame_sorted(&blame)[0]->key.pid, HOG);
	assert_int_equal(blame_sorted(&blame)[0]->ns, 990);
	assert_int_equal(blame_sorted(&blame)[1]->ns, 10);
}

TEST(only_a_cpu_that_was_idle_already_is_slow_to_wake)
{
	runs(0, 10, 0, SLICE_IDLE);
	runs(0, 300, HOG, 0);
	runs(0, 400, 0, SLICE_IDLE);
	assert_causes((struct wait_event){ .kind = WAIT_WOKEN }, 100, 0, 200, 700);
	assert_causes((struct wait_event){ .kind = WAIT_PREEMPTED }, 100, 0, 0, 900);
	assert_int_equal(blame_cause(&blame), CAUSE_UNKNOWN);
}

TEST(a_neighbour_is_not_blamed_for_a_throttle)
{
	runs(0, 10, HOG, 0);
	assert_causes((struct wait_event){ .throttled_ns = 900, .began_throttled = 1 }, 100, 900, 0,
		      0);
	assert_causes((struct wait_event){ .throttled_ns = 900, .cgroup = 7 }, 0, 900, 0, 100);
	assert_causes((struct wait_event){ .throttled_ns = 10, .ended_throttled = 1 }, 990, 10, 0,
		      0);
	assert_causes((struct wait_event){ .throttled_ns = 5000 }, 0, 1000, 0, 0);
}

TEST(around_a_throttle_in_mid_wait_the_own_cgroup_is_blamed)
{
	runs(0, 10, HOG, 0);
	runs(0, 200, 0, SLICE_IDLE);
	runs(0, 900, CHATTER, 0);
	slices[2].cgroup = 7;
	assert_causes((struct wait_event){ .throttled_ns = 700, .cgroup = 7 }, 200, 700, 0, 100);
	assert_int_equal(blame_sorted(&blame)[0]->key.pid, CHATTER);
}

TEST(a_moved_thread_waits_on_each_cpu_in_turn)
{
	runs(0, 10, 0, SLICE_IDLE);
	runs(1, 10, HOG, 0);
	assert_causes((struct wait_event){ .kind = WAIT_PREEMPTED,
					   .move_count = 1,
					   .moves = { { 1050, 1, 0 } } },
		      950, 0, 50, 0);
	assert_causes(
		(struct wait_event){ .move_count = 4,
				     .moves = { { 1000, 1, 0 }, { 900, 1, 0 }, { 800, 1, 0 } } },
		200, 0, 100, 700);
}

TEST(history_that_is_gone_or_doubtful_is_unknown)
{
	for (uint64_t ns = 100; ns < 1100; ns += 10)
		runs(0, ns, HOG, ns == 1000 ? SLICE_UNKNOWN : 0);
	assert_causes((struct wait_event){ 0 }, 550, 0, 0, 450);
}

static enum verdict verdict_for(uint64_t wait_ns, uint64_t run_ns)
{
	struct row waits = { .count = 1, .sum_ns = wait_ns, .max_ns = wait_ns, .run_ns = run_ns };
	enum verdict verdict;

	assert_int_equal(histogram_add(&waits.fine, fine_bucket(wait_ns), 1), 0);
	verdict = verdict_of(&waits, &blame);
	row_release(&waits);
	return verdict;
}

TEST(verdicts)
{
	runs(0, 10, HOG, 0);
	assert_causes((struct wait_event){ 0 }, 1000, 0, 0, 0);
	assert_int_equal(verdict_for(10000, 10000), VERDICT_NEIGHBOURS);
	assert_int_equal(verdict_for(10000, 250000), VERDICT_FINE);
	assert_int_equal(verdict_for(2 * NS_PER_MS, 50 * NS_PER_MS), VERDICT_NEIGHBOURS);
	assert_int_equal(verdict_for(2 * NS_PER_MS, NS_PER_S), VERDICT_FINE);
	runs(0, 20, WAITER, 0);
	assert_causes((struct wait_event){ 0 }, 1000, 0, 0, 0);
	assert_int_equal(verdict_for(10000, 10000), VERDICT_OWN_THREADS);
	runs(0, 30, 0, SLICE_IDLE);
	assert_causes((struct wait_event){ 0 }, 0, 0, 1000, 0);
	assert_int_equal(verdict_for(10000, 10000), VERDICT_FINE);
	assert_int_equal(verdict_for(2 * NS_PER_MS, NS_PER_MS), VERDICT_IDLE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(blame_goes_by_time_held, reset),
		cmocka_unit_test_teardown(only_a_cpu_that_was_idle_already_is_slow_to_wake, reset),
		cmocka_unit_test_teardown(a_neighbour_is_not_blamed_for_a_throttle, reset),
		cmocka_unit_test_teardown(around_a_throttle_in_mid_wait_the_own_cgroup_is_blamed,
					  reset),
		cmocka_unit_test_teardown(a_moved_thread_waits_on_each_cpu_in_turn, reset),
		cmocka_unit_test_teardown(history_that_is_gone_or_doubtful_is_unknown, reset),
		cmocka_unit_test_teardown(verdicts, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
