#include "fastpath/sampling.h"
#include "unit/unit.h"

static const struct machine_status usual = { 0 };
static const struct machine_status comparing = { .slow.phase = PHASE_STINT };

/* The number of 10 ms periods, out of `count`, in which the probes are detached. */
static int detached_periods(struct sampling *sampling, int count, uint64_t wakeups, uint64_t parked,
			    uint64_t won)
{
	int total = 0;

	while (count--) {
		struct period period = { .length_ns = 10000000, .untraced = sampling->detached };

		period.roles[WORKER].latencies[5] = period.untraced ? 0 : wakeups;
		period.roles[WORKER].latencies[0] = period.roles[WORKER].won[0] = won;
		period.roles[WORKER].parked[5] = parked;
		total += sampling_step(sampling, &period, &usual);
	}
	return total;
}

TEST(a_program_that_parks_often_is_sampled_every_second)
{
	assert_in_range(detached_periods(&(struct sampling){ 0 }, 1000, 1000, 1000, 0), 950, 980);
}

TEST(one_that_is_confined_to_a_cpu_is_sampled_every_four)
{
	const struct machine_status confined = { .is_confined = true };
	struct period period = { .length_ns = 10000000, .untraced = true };
	struct sampling sampling = { 0 };
	int periods = 0;

	detached_periods(&sampling, 4, 1000, 1000, 0);
	period.roles[WORKER].parked[5] = 1000;
	while (sampling_step(&sampling, &period, &confined))
		periods++;
	assert_in_range(periods, 395, 400);
}

TEST(the_probes_stay_on_where_they_cost_little)
{
	assert_int_equal(detached_periods(&(struct sampling){ 0 }, 1000, 40, 40, 0), 0);
	assert_int_equal(detached_periods(&(struct sampling){ 0 }, 1000, 5, 5, 100000), 0);
}

TEST(a_program_that_reports_nothing_is_sampled_too)
{
	struct sampling sampling = { 0 };

	assert_in_range(detached_periods(&(struct sampling){ 0 }, 1000, 1000, 0, 0), 950, 980);
	assert_in_range(detached_periods(&(struct sampling){ 0 }, 1000, 1000, 10, 0), 950, 980);
	assert_int_equal(detached_periods(&sampling, 20, 1000, 0, 0), 17);
	assert_int_equal(detached_periods(&sampling, 1, 1000, 1000, 0), 0);
}

TEST(the_probes_are_off_while_a_spinning_program_is_compared_with_a_parked_one)
{
	struct period period = { .length_ns = 10000000, .roles[WORKER].won[0] = 1000 };
	struct sampling sampling = { 0 };

	assert_false(sampling_step(&sampling, &period, &usual));
	for (int i = 0; i < 300; i++, period.untraced = 1)
		assert_true(sampling_step(&sampling, &period, &comparing));
	assert_false(sampling_step(&sampling, &period, &usual));
}

TEST(a_partner_outside_pays_for_the_probes_even_while_the_group_spins)
{
	const struct machine_status status = { .partner_outside = true };
	struct period period = { .length_ns = 10000000, .roles[WORKER].won[0] = 1000 };
	struct sampling sampling = { 0 };
	int total = 0;

	for (int i = 0; i < 1000; i++) {
		period.untraced = sampling_step(&sampling, &period, &status);
		total += (int)period.untraced;
	}
	assert_in_range(total, 950, 980);
}

TEST(the_halts_of_a_throttled_group_do_not_attach_them)
{
	const struct machine_status status = { .near_quota = true };
	struct sampling sampling = { 0 };
	int traced = 0;

	for (int i = 0; i < 1000; i++) {
		struct period period = { .length_ns = 10000000, .untraced = sampling.detached };
		uint64_t waits = i % 10 < 3 ? 1000 : 0;

		period.roles[WORKER].parked[5] = waits;
		period.roles[WORKER].latencies[5] = period.untraced ? 0 : waits;
		traced += waits && !period.untraced;
		sampling_step(&sampling, &period, &status);
	}
	assert_in_range(traced, 2, 4);
}

TEST(a_burst_of_wakeups_is_no_reason_to_detach)
{
	struct sampling sampling = { 0 };

	assert_int_equal(detached_periods(&sampling, 100, 5, 5, 3000), 0);
	assert_int_equal(detached_periods(&sampling, 1, 200, 200, 2400), 0);
}

TEST(a_change_of_rate_attaches_them_at_once)
{
	const uint64_t rates[] = { 0, 400, 2500 };

	for (int i = 0; i < 3; i++) {
		struct sampling sampling = { 0 };

		assert_int_equal(detached_periods(&sampling, 20, 1000, 1000, 0), 17);
		assert_int_equal(detached_periods(&sampling, 1, rates[i], rates[i], 0), 0);
	}
}

/* Ten seconds in which the rate changes fourfold every 100 ms. */
static int detached_while_swinging(struct sampling *sampling)
{
	int total = 0;

	for (int i = 0; i < 100; i++)
		total +=
			detached_periods(sampling, 10, i % 2 ? 4000 : 1000, i % 2 ? 4000 : 1000, 0);
	return total;
}

TEST(a_rate_that_keeps_coming_back_does_not_attach_them_each_time)
{
	assert_in_range(detached_while_swinging(&(struct sampling){ 0 }), 930, 980);
}

TEST(after_swings_a_new_rate_or_a_halt_still_attaches_them_at_once)
{
	const uint64_t rates[] = { 0, 400, 9000 };

	for (int i = 0; i < 3; i++) {
		struct sampling sampling = { 0 };

		detached_while_swinging(&sampling);
		while (!sampling.detached)
			detached_periods(&sampling, 1, 1000, 1000, 0);
		assert_int_equal(detached_periods(&sampling, 1, 1000, 1000, 0), 1);
		assert_int_equal(detached_periods(&sampling, 1, rates[i], rates[i], 0), 0);
	}
}

TEST(every_halt_attaches_them)
{
	struct sampling sampling = { 0 };

	for (int i = 0; i < 5; i++) {
		assert_int_equal(detached_periods(&sampling, 20, 1000, 1000, 0), 17);
		assert_int_equal(detached_periods(&sampling, 1, 0, 0, 0), 0);
	}
}

TEST(a_rate_is_forgotten_after_some_steady_seconds)
{
	struct sampling sampling = { 0 };

	detached_while_swinging(&sampling);
	detached_periods(&sampling, 500, 1000, 1000, 0);
	while (!sampling.detached)
		detached_periods(&sampling, 1, 1000, 1000, 0);
	assert_int_equal(detached_periods(&sampling, 1, 1000, 1000, 0), 1);
	assert_int_equal(detached_periods(&sampling, 1, 4000, 4000, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_program_that_parks_often_is_sampled_every_second),
		cmocka_unit_test(one_that_is_confined_to_a_cpu_is_sampled_every_four),
		cmocka_unit_test(the_probes_stay_on_where_they_cost_little),
		cmocka_unit_test(a_program_that_reports_nothing_is_sampled_too),
		cmocka_unit_test(
			the_probes_are_off_while_a_spinning_program_is_compared_with_a_parked_one),
		cmocka_unit_test(a_partner_outside_pays_for_the_probes_even_while_the_group_spins),
		cmocka_unit_test(the_halts_of_a_throttled_group_do_not_attach_them),
		cmocka_unit_test(a_burst_of_wakeups_is_no_reason_to_detach),
		cmocka_unit_test(a_change_of_rate_attaches_them_at_once),
		cmocka_unit_test(a_rate_that_keeps_coming_back_does_not_attach_them_each_time),
		cmocka_unit_test(after_swings_a_new_rate_or_a_halt_still_attaches_them_at_once),
		cmocka_unit_test(every_halt_attaches_them),
		cmocka_unit_test(a_rate_is_forgotten_after_some_steady_seconds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
