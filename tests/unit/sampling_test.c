#include "fastpath/sampling.h"
#include "unit/unit.h"

/* The number of 10 ms periods, out of `count`, in which the probes rest. */
static int rests(struct sampling *sampling, int count, uint64_t wakeups, uint64_t parked,
		 uint64_t won)
{
	int total = 0;

	while (count--) {
		struct period period = { .length_ns = 10000000, .untraced = sampling->resting };

		period.sides[WORKER].latencies[5] = period.untraced ? 0 : wakeups;
		period.sides[WORKER].latencies[0] = period.sides[WORKER].won[0] = won;
		period.sides[WORKER].parked[5] = parked;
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

TEST(a_change_of_pace_ends_the_rest_at_once)
{
	const uint64_t paces[] = { 0, 400, 2500 };

	for (int i = 0; i < 3; i++) {
		struct sampling sampling = { 0 };

		assert_int_equal(rests(&sampling, 20, 1000, 1000, 0), 17);
		assert_int_equal(rests(&sampling, 1, paces[i], paces[i], 0), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_program_that_parks_often_is_sampled_every_second),
		cmocka_unit_test(the_probes_stay_on_where_they_cost_little_or_nothing_else_reports),
		cmocka_unit_test(a_burst_of_wakeups_is_no_reason_to_rest),
		cmocka_unit_test(a_change_of_pace_ends_the_rest_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
