#include "base/array.h"
#include "fastpath/election.h"
#include "unit/unit.h"

/* Threads 10 to 12 of process 11, so that the main thread is not the oldest. */
static uint32_t elect(uint64_t first, uint64_t main, uint64_t last, uint32_t incumbent)
{
	const struct dispatcher_candidate candidates[] = { { 10, 11, first },
							   { 11, 11, main },
							   { 12, 11, last } };

	return elect_dispatcher(candidates, ARRAY_SIZE(candidates), incumbent);
}

TEST(the_thread_that_wakes_most_wins)
{
	assert_int_equal(elect(500, 500, 1000, 0), 12);
	assert_int_equal(elect(500, 0, 1000, 11), 12);
}

TEST(a_near_tie_goes_to_the_main_thread_and_then_to_the_oldest)
{
	assert_int_equal(elect(1000, 900, 1000, 12), 11);
	assert_int_equal(elect(900, 0, 1000, 12), 10);
}

TEST(noise_does_not_unseat_the_incumbent)
{
	assert_int_equal(elect(0, 500, 1000, 11), 11);
	assert_int_equal(elect(0, 500, 1000, 12), 12);
}

TEST(a_few_wakeups_decide_nothing)
{
	assert_int_equal(elect(0, 0, 31, 11), 0);
	assert_int_equal(elect_dispatcher(NULL, 0, 11), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_thread_that_wakes_most_wins),
		cmocka_unit_test(a_near_tie_goes_to_the_main_thread_and_then_to_the_oldest),
		cmocka_unit_test(noise_does_not_unseat_the_incumbent),
		cmocka_unit_test(a_few_wakeups_decide_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
