#include "fastpath/sampling.h"
#include "unit/unit.h"

/* The number of 10 ms periods, out of `count`, in which the probes rest. */
static int rests(struct sampling *sampling, int count, uint64_t wakeups, uint64_t parked,
		 uint64_t won)
{
	int total = 0;

	while (count--) {
		struct period period = { .length_ns = 10000000, .untraced = sampling->detached };

		period.roles[WORKER].latencies[5] = period.untraced ? 0 : wakeups;
		period.roles[WORKER].latencies[0] = period.roles[WORKER].won[0] = won;
		period.roles[WORKER].parked[5] = parked;
		total += sampling_step(sampling, &period);
	}
	return total;
}

TEST(a_program_that_parks_often_is_sampled_every_second)
{
	assert_in_range(rests(&(struct sampling){ 0 }, 1000, 1000, 1000, 0), 950, 980);
}

TEST(the_probes_stay_on_where_they_cost_little_or_nothing_else_reports)
{
	assert_int_equal(rests(&(struct sampling){ 0 }, 1000, 40, 40, 0), 0);
	assert_int_equal(rests(&(struct sampling){ 0 }, 1000, 5, 5, 100000), 0);
	assert_int_equal(rests(&(struct sampling){ 0 }, 1000, 1000, 10, 0), 0);
}

TEST(a_burst_of_wakeups_is_no_reason_to_rest)
{
	struct sampling sampling = { 0 };

	assert_int_equal(rests(&sampling, 100, 5, 5, 3000), 0);
	assert_int_equal(rests(&sampling, 1, 200, 200, 2400), 0);
}

TEST(a_change_of_rate_ends_the_rest_at_once)
{
	const uint64_t rates[] = { 0, 400, 2500 };

	for (int i = 0; i < 3; i++) {
		struct sampling sampling = { 0 };

		assert_int_equal(rests(&sampling, 20, 1000, 1000, 0), 17);
		assert_int_equal(rests(&sampling, 1, rates[i], rates[i], 0), 0);
	}
}

/* Ten seconds in which the rate changes fourfold every 100 ms. */
static int rests_while_swinging(struct sampling *sampling)
{
	int total = 0;

	for (int i = 0; i < 100; i++)
		total += rests(sampling, 10, i % 2 ? 4000 : 1000, i % 2 ? 4000 : 1000, 0);
	return total;
}

TEST(a_rate_that_keeps_coming_back_does_not_end_the_rest_each_time)
{
	assert_in_range(rests_while_swinging(&(struct sampling){ 0 }), 930, 980);
}

TEST(after_swings_a_new_rate_or_a_halt_still_ends_the_rest_at_once)
{
	const uint64_t rates[] = { 0, 400, 9000 };

	for (int i = 0; i < 3; i++) {
		struct sampling sampling = { 0 };

		rests_while_swinging(&sampling);
		while (!sampling.detached)
			rests(&sampling, 1, 1000, 1000, 0);
		assert_int_equal(rests(&sampling, 1, 1000, 1000, 0), 1);
		assert_int_equal(rests(&sampling, 1, rates[i], rates[i], 0), 0);
	}
}

TEST(every_halt_ends_the_rest)
{
	struct sampling sampling = { 0 };

	for (int i = 0; i < 5; i++) {
		assert_int_equal(rests(&sampling, 20, 1000, 1000, 0), 17);
		assert_int_equal(rests(&sampling, 1, 0, 0, 0), 0);
	}
}

TEST(a_rate_is_forgotten_after_some_steady_seconds)
{
	struct sampling sampling = { 0 };

	rests_while_swinging(&sampling);
	rests(&sampling, 500, 1000, 1000, 0);
	while (!sampling.detached)
		rests(&sampling, 1, 1000, 1000, 0);
	assert_int_equal(rests(&sampling, 1, 1000, 1000, 0), 1);
	assert_int_equal(rests(&sampling, 1, 4000, 4000, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_program_that_parks_often_is_sampled_every_second),
		cmocka_unit_test(the_probes_stay_on_where_they_cost_little_or_nothing_else_reports),
		cmocka_unit_test(a_burst_of_wakeups_is_no_reason_to_rest),
		cmocka_unit_test(a_change_of_rate_ends_the_rest_at_once),
		cmocka_unit_test(a_rate_that_keeps_coming_back_does_not_end_the_rest_each_time),
		cmocka_unit_test(after_swings_a_new_rate_or_a_halt_still_ends_the_rest_at_once),
		cmocka_unit_test(every_halt_ends_the_rest),
		cmocka_unit_test(a_rate_is_forgotten_after_some_steady_seconds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
