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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_suggestion_is_enough_and_not_much_more),
		cmocka_unit_test(a_load_that_never_rests_has_no_top),
		cmocka_unit_test(a_few_periods_give_no_advice),
		cmocka_unit_test(a_long_run_keeps_its_latest_periods),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
