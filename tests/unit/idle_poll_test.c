/* Idle polling and the judgement by requests, against a simulated service. */
#include "base/array.h"
#include "base/units.h"
#include "fastpath/sampling.h"
#include "fastpath/totals.h"
#include "fastpath/wake_places.h"
#include "unit/chance.h"

#define MS NS_PER_MS
#define RUNS 100

/* What a fast path multiplies by. 0 stands for 1. */
struct effect {
	double median;
	double slow_share; /* of the requests, which then take five times as long */
	double rate;
};

struct service {
	double requests_per_s;
	double idle_share; /* of its wakeups */
	struct effect polling;
	struct effect spinning; /* it has a client if this has a median */
	struct effect both;
	bool has_no_requests;
	uint64_t lingers_ns; /* for so long after polling, its effect stays */
};

struct run {
	struct machine *machine;
	const struct machine_status *status;
	struct sampling sampling;
	struct totals totals;
	bool is_untraced;
	uint64_t seed;
	double drift;
	double requests;
	double polled_requests;
	uint64_t polling_ns;
	uint64_t spinning_ns;
	uint64_t polled_until_ns;
	bool ever_said_yes;
};

static const struct service gains = { 2000, 1, .polling.median = 0.4 };
static const struct service idle = { 20, 1, .polling.median = 0.4 };

static struct run start(uint64_t seed)
{
	struct fastpath_settings settings = FASTPATH_DEFAULTS;
	struct run run = { .seed = seed };

	settings.cpus = 2;
	settings.seed = (uint32_t)seed;
	settings.idle_poll = settings.needs_client = settings.counts_progress = true;
	run.machine = machine_new(&settings);
	run.status = machine_status(run.machine);
	return run;
}

static enum poll_advice advice(const struct run *run)
{
	return totals_poll_advice(&run->totals, &run->status->idle_poll.slow.gain);
}

static void add_waits(struct period *period, bool spins, uint64_t count)
{
	struct period_role *role = &period->roles[DISPATCHER];

	role->used = spins;
	(spins ? role->won : role->parked)[gap_bucket(10000)] = count;
	role->spun_ns = spins ? count * 10000 : 0;
}

static void live_a_period(struct run *run, const struct service *service)
{
	const struct machine_status *status = run->status;
	bool polls = status->idle_poll.is_on, spins = status->roles[DISPATCHER].spin_ns;
	bool is_alert = polls || (run->polled_until_ns &&
				  run->totals.ns < run->polled_until_ns + service->lingers_ns);
	const struct effect effect = polls && spins ? service->both
				     : is_alert	    ? service->polling
				     : spins	    ? service->spinning
						    : (struct effect){ 0 };
	struct period period = { .length_ns = status->next_period_ns,
				 .cpus = 2,
				 .untraced = run->is_untraced,
				 .counted = machine_counts(status) };
	double ns = (double)period.length_ns, kept = exp(-ns / 1e8);
	double mean = service->requests_per_s * (effect.rate ? effect.rate : 1) * ns / 1e9;
	uint64_t count = (uint64_t)MAX(
		mean + sqrt(mean) * next_normal(&run->seed) / 2 + next_uniform(&run->seed), 0);

	run->drift = kept * run->drift + 0.1 * sqrt(1 - kept * kept) * next_normal(&run->seed);
	for (uint64_t i = 0; period.counted && !service->has_no_requests && i < count; i++) {
		double latency = 60000 * exp(run->drift + 0.25 * next_normal(&run->seed));

		latency *= next_uniform(&run->seed) < effect.slow_share ? 5
			   : effect.median				? effect.median
									: 1;
		period.requests[request_bucket((uint64_t)latency)]++;
	}
	if (!period.untraced) {
		period.roles[DISPATCHER].latencies[spins ? 0 : 8] = count;
		period.idle_wakeups = spins ? 0 : (uint64_t)(service->idle_share * (double)count);
		period.cpu_ns = period.length_ns / 2;
		/* A spinner's partner inside the group still parks. */
		period.roles[WORKER].latencies[8] = service->spinning.median ? count : 0;
		period.idle_wakeups += period.roles[WORKER].latencies[8];
	}
	if (service->spinning.median)
		add_waits(&period, spins, count);
	run->requests += (double)count;
	run->polled_requests += is_alert ? (double)count : 0;
	run->polling_ns += polls ? period.length_ns : 0;
	run->spinning_ns += spins ? period.length_ns : 0;
	totals_add(&run->totals, &period, status);
	run->polled_until_ns = polls ? run->totals.ns : run->polled_until_ns;
	machine_step(run->machine, &period);
	run->is_untraced = sampling_step(&run->sampling, &period, status);
	run->ever_said_yes |= advice(run) == POLL_FOR_MEDIAN || advice(run) == POLL_FOR_PROGRESS;
}

/* Returns the share of that time in which the CPUs polled. */
static double run_for(struct run *run, const struct service *service, uint64_t ns)
{
	uint64_t end_ns = run->totals.ns + ns;

	run->polling_ns = run->spinning_ns = 0;
	run->requests = run->polled_requests = 0;
	while (run->totals.ns < end_ns)
		live_a_period(run, service);
	return (double)run->polling_ns / (double)ns;
}

TEST(a_shorter_median_is_proven_in_three_seconds_and_then_kept)
{
	for (uint64_t seed = 0; seed < RUNS; seed++) {
		struct service service = gains;
		struct run run = start(seed);
		struct ratio p50;

		service.requests_per_s = seed % 2 ? 2000 : 10000;
		run_for(&run, &service, 3000 * MS);
		assert_int_equal(advice(&run), POLL_FOR_MEDIAN);
		assert_true(run_for(&run, &service, 10000 * MS) > 0.9);
		p50 = ratio_of(&run.status->idle_poll.slow.gain.p50);
		assert_true(p50.low < 0.4 && p50.high > 0.4 && p50.high < 0.7);
		machine_free(run.machine);
	}
}

TEST(a_gain_that_outlasts_the_polling_is_kept_and_in_the_end_proven)
{
	const struct service service = { 10000, 1, .polling.median = 0.5, .lingers_ns = 700 * MS };

	for (uint64_t seed = 0; seed < RUNS; seed++) {
		struct run run = start(seed);

		run_for(&run, &service, 3000 * MS);
		run_for(&run, &service, 60000 * MS);
		assert_true(run.polled_requests > 0.8 * run.requests);
		assert_int_equal(advice(&run), POLL_FOR_MEDIAN);
		machine_free(run.machine);
	}
}

TEST(with_no_effect_under_one_run_in_a_hundred_ever_says_yes_and_polling_is_rare)
{
	const struct service service = { 2000, .idle_share = 1 };
	unsigned int yes = 0;
	double polled = 0;

	for (uint64_t seed = 0; seed < 5 * RUNS; seed++) {
		struct run run = start(seed);

		polled += run_for(&run, &service, 20000 * MS) / (5 * RUNS);
		yes += run.ever_said_yes;
		machine_free(run.machine);
	}
	print_message("%u said yes; polled for %.3f\n", yes, polled);
	assert_in_range(yes, 0, 4);
	assert_true(polled < 0.05);
}

TEST(a_gain_that_raises_the_p99_goes_off_and_is_never_a_yes)
{
	const struct service service = { 10000, 1,
					 .polling = { 0.5, .slow_share = 0.03, .rate = 2 } };

	for (uint64_t seed = 0; seed < RUNS; seed++) {
		struct run run = start(seed);

		run_for(&run, &service, 3000 * MS);
		assert_int_equal(advice(&run), POLL_TAIL);
		assert_true(run_for(&run, &service, 20000 * MS) < 0.03);
		assert_false(run.ever_said_yes);
		machine_free(run.machine);
	}
}

TEST(shorter_requests_do_not_make_up_for_fewer)
{
	const struct service service = { 10000, 1, .polling = { 0.5, .rate = 0.8 } };

	for (uint64_t seed = 0; seed < RUNS; seed++) {
		struct run run = start(seed);

		run_for(&run, &service, 2000 * MS);
		assert_true(run_for(&run, &service, 10000 * MS) < 0.05);
		assert_false(run.ever_said_yes);
		machine_free(run.machine);
	}
}

TEST(an_idle_service_and_a_saturated_machine_never_poll)
{
	const struct service saturated = { 50000, 0.05, .polling.median = 0.4 };
	struct run run = start(1);

	assert_float_equal(run_for(&run, &idle, 20000 * MS), 0, 0);
	assert_float_equal(run_for(&run, &saturated, 20000 * MS), 0, 0);
	assert_int_equal(advice(&run), POLL_NEVER_WANTED);
	machine_free(run.machine);
}

TEST(load_for_one_second_in_five_gets_most_of_the_gain_for_a_third_of_the_time)
{
	for (uint64_t seed = 0; seed < RUNS; seed++) {
		struct service service = gains;
		struct run run = start(seed);
		double served = 0, polled = 0;

		service.requests_per_s = seed % 2 ? 2000 : 10000;
		for (int burst = 0; burst < 8; burst++) {
			polled += run_for(&run, &service, 1000 * MS) / 5 / 8;
			served += run.polled_requests / run.requests / 8;
			polled += run_for(&run, &idle, 1000 * MS) / 5 / 8;
			assert_float_equal(run_for(&run, &idle, 3000 * MS), 0, 0);
		}
		assert_true(served > 0.7 && polled < 0.35);
		machine_free(run.machine);
	}
}

TEST(wakeups_with_nothing_to_judge_them_by_are_seldom_tried)
{
	struct service service = { 1000, 1, .has_no_requests = true };

	for (; service.requests_per_s < 20000; service.requests_per_s *= 10) {
		struct run run = start(1);

		assert_true(run_for(&run, &service, 60000 * MS) < 0.03);
		assert_false(run.ever_said_yes);
		machine_free(run.machine);
	}
}

TEST(with_both_ways_polling_stays_only_where_it_adds_to_spinning)
{
	struct service service = { 20000, 1, .polling.median = 0.5, .spinning.median = 0.5 };

	for (uint64_t seed = 0; seed < 20; seed++) {
		struct run run = start(seed);

		service.both.median = seed % 2 ? 0.5 : 0.3;
		run_for(&run, &service, 5000 * MS);
		if (seed % 2)
			assert_true(run_for(&run, &service, 20000 * MS) < 0.1);
		else
			assert_true(run_for(&run, &service, 20000 * MS) > 0.9);
		assert_in_range(run.spinning_ns, 18000 * MS, 21000 * MS);
		machine_free(run.machine);
	}
}

TEST(a_proof_does_not_outlast_a_load_whose_bursts_are_too_short_to_check_it)
{
	const struct service silent = { 0 };

	for (uint64_t seed = 0; seed < RUNS / 10; seed++) {
		struct run run = start(seed);
		double polled = 0;

		run_for(&run, &gains, 3000 * MS);
		for (int burst = 0; burst < 300; burst++) {
			double share = run_for(&run, &gains, 30 * MS);

			polled += burst >= 200 ? share / 100 : 0;
			run_for(&run, &silent, 70 * MS);
		}
		assert_true(polled < 0.2);
		machine_free(run.machine);
	}
}

TEST(polling_ends_when_its_gain_does)
{
	const struct service no_gain = { 6000, .idle_share = 1 };

	for (uint64_t seed = 0; seed < 20; seed++) {
		struct run run = start(seed);

		run_for(&run, &gains, 60000 * MS);
		run_for(&run, &no_gain, 60000 * MS);
		assert_true(run_for(&run, &no_gain, 60000 * MS) < 0.05);
		run_for(&run, &gains, 30000 * MS);
		assert_true(run_for(&run, &gains, 30000 * MS) > 0.9);
		machine_free(run.machine);
	}
}

TEST(a_cpu_is_a_usual_place_while_wakeups_keep_coming_there)
{
	struct wake_place busy = { 0 }, stray = { 0 };

	for (uint64_t step = 1; step <= 100; step++) {
		wake_place_step(&busy, 10 * step, 10 * MS);
		wake_place_step(&stray, step / 10, 10 * MS);
		assert_true(busy.is_usual && !stray.is_usual);
	}
	wake_place_step(&busy, 1000, 100 * MS);
	assert_true(busy.is_usual);
	wake_place_step(&busy, 1000, 400 * MS);
	assert_false(busy.is_usual);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_gain_that_outlasts_the_polling_is_kept_and_in_the_end_proven),
		cmocka_unit_test(a_shorter_median_is_proven_in_three_seconds_and_then_kept),
		cmocka_unit_test(
			with_no_effect_under_one_run_in_a_hundred_ever_says_yes_and_polling_is_rare),
		cmocka_unit_test(a_gain_that_raises_the_p99_goes_off_and_is_never_a_yes),
		cmocka_unit_test(shorter_requests_do_not_make_up_for_fewer),
		cmocka_unit_test(an_idle_service_and_a_saturated_machine_never_poll),
		cmocka_unit_test(
			load_for_one_second_in_five_gets_most_of_the_gain_for_a_third_of_the_time),
		cmocka_unit_test(wakeups_with_nothing_to_judge_them_by_are_seldom_tried),
		cmocka_unit_test(with_both_ways_polling_stays_only_where_it_adds_to_spinning),
		cmocka_unit_test(
			a_proof_does_not_outlast_a_load_whose_bursts_are_too_short_to_check_it),
		cmocka_unit_test(polling_ends_when_its_gain_does),
		cmocka_unit_test(a_cpu_is_a_usual_place_while_wakeups_keep_coming_there),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
