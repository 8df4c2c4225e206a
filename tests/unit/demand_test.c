/* The quota that is suggested for simulated loads. */
#include "base/units.h"
#include "explain/demand.h"
#include "unit/unit.h"

#define MS NS_PER_MS

enum {
	PERIOD_MS = 100,
	LENGTH_MS = 20000,
	PHASE_MS = 37,
};

/* `threads` each get `work_ms` to do every `every_ms`. */
struct load {
	unsigned int threads, work_ms, every_ms;
};

/* Runs it under the quota, a millisecond at a time. Returns the throttled time; `demand` may be
 * NULL. */
static unsigned int simulate(struct load load, unsigned int quota_ms, struct demand *demand)
{
	unsigned int backlog_ms = 0, left_ms = quota_ms, throttled_ms = 0;

	for (uint64_t now = 0; now < LENGTH_MS; now++) {
		left_ms = now % PERIOD_MS == PHASE_MS ? quota_ms : left_ms;
		backlog_ms += now % load.every_ms ? 0 : load.work_ms;
		if (backlog_ms && left_ms < load.threads) {
			throttled_ms++;
		} else if (backlog_ms) {
			backlog_ms--;
			left_ms -= load.threads;
			for (unsigned int i = 0; demand && i < load.threads; i++)
				assert_int_equal(
					demand_add_run(demand, now * MS, (now + 1) * MS,
						       backlog_ms && left_ms < load.threads),
					0);
		}
	}
	return throttled_ms;
}

static struct demand demand_of(struct load load, unsigned int quota_ms)
{
	struct demand demand = demand_empty((struct cpu_limit){ 1, quota_ms * MS, PERIOD_MS * MS,
								.boundary_ns = PHASE_MS * MS },
					    0);

	simulate(load, quota_ms, &demand);
	demand.to_ns = LENGTH_MS * MS;
	return demand;
}

static struct quota_advice advice_of(struct demand demand)
{
	struct quota_advice advice;

	assert_int_equal(demand_advise(&demand, &advice), 0);
	demand_release(&demand);
	return advice;
}

TEST(the_suggestion_is_enough_and_not_much_more)
{
	uint64_t seed = 3;

	for (int round = 0; round < 100; round++) {
		struct load load = { 1 + next_random(&seed) % 8, 20 + next_random(&seed) % 60,
				     511 + 10 * (next_random(&seed) % 40) };
		unsigned int quota_ms =
			load.threads * (load.work_ms * (3 + next_random(&seed) % 4) / 10);
		struct quota_advice advice = advice_of(demand_of(load, quota_ms));
		unsigned int before_ms = simulate(load, quota_ms, NULL),
			     suggested_ms = advice.quota_ns / MS;

		assert_int_equal(advice.outlook, QUOTA_SUGGESTED);
		assert_in_range(10 * simulate(load, suggested_ms, NULL), 0, before_ms);
		assert_true(simulate(load, suggested_ms * 2 / 3, NULL) >
			    simulate(load, suggested_ms, NULL));
		assert_in_range(suggested_ms, quota_ms + 1, load.threads * load.work_ms * 6 / 5);
	}
}

TEST(a_load_that_never_rests_has_no_top)
{
	struct quota_advice advice = advice_of(demand_of((struct load){ 2, 1000, 1000 }, 40));

	assert_int_equal(advice.outlook, QUOTA_NO_TOP);
	assert_in_range(advice.quota_ns, 170 * MS, 200 * MS);
}

TEST(a_few_periods_give_no_advice)
{
	struct demand demand = demand_of((struct load){ 1, 40, 230 }, 20);

	demand.to_ns = 300 * MS;
	assert_int_equal(advice_of(demand).outlook, QUOTA_TOO_FEW_PERIODS);
}

TEST(a_long_run_keeps_its_latest_periods)
{
	struct demand demand =
		demand_empty((struct cpu_limit){ 1, 10 * MS, PERIOD_MS * MS, .boundary_ns = 0 }, 0);
	struct demand sum = demand_empty(demand.limit, 0);
	struct quota_advice advice;

	for (uint64_t period = 0; period < 5 * MAX_PERIODS; period++)
		assert_int_equal(demand_add_run(&demand, period * PERIOD_MS * MS,
						(period * PERIOD_MS + 10) * MS, true),
				 0);
	demand.to_ns = MS * PERIOD_MS * 5 * MAX_PERIODS;
	assert_in_range(demand.periods.count, MAX_PERIODS / 2, MAX_PERIODS);
	assert_int_equal(demand_append(&sum, &demand), 0);
	demand_release(&demand);
	advice = advice_of(sum);
	assert_in_range(advice.periods, MAX_PERIODS / 2, MAX_PERIODS);
	assert_int_equal(advice.throttled_periods, advice.periods);
}

/*
 * A request of 2.2 ms comes every 4 ms, which takes 0.55 CPUs. Two threads serve them, under a
 * quota of 0.54. Time goes in steps of 100 us.
 */
static struct demand demand_of_paced_service(bool sees_requests, uint64_t interval_ns)
{
	const uint64_t step_ns = MS / 10, work_ns = 22 * step_ns, quota_ns = 54 * MS;
	const struct cpu_limit limit = { 1, quota_ns, PERIOD_MS * MS, .boundary_ns = 0 };
	struct demand all = demand_empty(limit, 0), demand = all;
	uint64_t backlog_ns = 0, left_ns = 0;

	for (uint64_t now_ns = 0; now_ns < 10 * NS_PER_S; now_ns += step_ns) {
		bool arrives = now_ns % (4 * MS) == 0;

		left_ns = now_ns % (PERIOD_MS * MS) ? left_ns : quota_ns;
		backlog_ns += arrives ? work_ns : 0;
		/* A request is counted when it has ended, which may be in the next interval. */
		if (arrives && sees_requests && now_ns >= 160 * MS)
			assert_int_equal(demand_add_request(&demand, now_ns - 160 * MS, work_ns),
					 0);
		for (int busy = backlog_ns > work_ns ? 2 : 1; busy && backlog_ns && left_ns;
		     busy--) {
			backlog_ns -= step_ns;
			left_ns -= step_ns;
			assert_int_equal(
				demand_add_run(&demand, now_ns, now_ns + step_ns, !left_ns), 0);
		}
		if ((now_ns + step_ns) % interval_ns)
			continue;
		demand.to_ns = now_ns + step_ns;
		assert_int_equal(demand_append(&all, &demand), 0);
		demand_release(&demand);
		demand = demand_empty(limit, all.to_ns);
		demand.arrivals_from_ns = all.to_ns;
	}
	return all;
}

TEST(a_paced_service_is_advised_by_its_arrivals_and_not_by_how_it_catches_up)
{
	struct quota_advice advice = advice_of(demand_of_paced_service(true, 10 * NS_PER_S));

	assert_int_equal(advice.outlook, QUOTA_SUGGESTED);
	assert_in_range(advice.quota_ns, 58 * MS, 80 * MS);
	assert_true(advice_of(demand_of_paced_service(false, 10 * NS_PER_S)).quota_ns > 100 * MS);
}

TEST(short_intervals_add_up_to_the_same_advice)
{
	assert_int_equal(advice_of(demand_of_paced_service(true, NS_PER_S)).quota_ns,
			 advice_of(demand_of_paced_service(true, 10 * NS_PER_S)).quota_ns);
}

TEST(requests_that_are_little_of_the_work_do_not_set_the_pace)
{
	const struct load load = { 2, 40, 530 };
	struct demand demand = demand_of(load, 30);

	demand.arrivals_from_ns = 1;
	for (uint64_t ms = 0; ms < LENGTH_MS; ms += 10)
		assert_int_equal(demand_add_request(&demand, ms * MS, MS / 10), 0);
	assert_int_equal(advice_of(demand).quota_ns, advice_of(demand_of(load, 30)).quota_ns);
}

/* The load needs 80 ms at once, after periods in which it has saved. */
TEST(a_burst_lowers_the_suggestion_by_about_its_size)
{
	const struct load load = { 2, 40, 530 };
	struct demand demand = demand_of(load, 30);
	uint64_t without_ns = advice_of(demand_of(load, 30)).quota_ns;

	demand.limit.burst_ns = 20 * MS;
	assert_in_range(without_ns - advice_of(demand).quota_ns, 15 * MS, 25 * MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_suggestion_is_enough_and_not_much_more),
		cmocka_unit_test(a_load_that_never_rests_has_no_top),
		cmocka_unit_test(a_few_periods_give_no_advice),
		cmocka_unit_test(a_long_run_keeps_its_latest_periods),
		cmocka_unit_test(
			a_paced_service_is_advised_by_its_arrivals_and_not_by_how_it_catches_up),
		cmocka_unit_test(short_intervals_add_up_to_the_same_advice),
		cmocka_unit_test(requests_that_are_little_of_the_work_do_not_set_the_pace),
		cmocka_unit_test(a_burst_lowers_the_suggestion_by_about_its_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
