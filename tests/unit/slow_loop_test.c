/* The slow loop and its statistics, against a simulated service whose true gain is known. */
#include <math.h>

#include "base/array.h"
#include "base/units.h"
#include "fastpath/quota_limiter.h"
#include "fastpath/slow_loop.h"
#include "unit/chance.h"

#define MS NS_PER_MS
#define RUNS 1000

/* Noise multiplies the service's speed. Each kind is the deviation of its logarithm. */
struct noise {
	double white;	   /* new in each period */
	double correlated; /* forgets its past in `memory_ns` */
	double memory_ns;
	double walk;  /* after a second */
	double trend; /* for each second */
	double swing; /* a sine wave of `cycle_ns` */
	double cycle_ns;
	double stalls; /* the share of periods that do a twentieth of the work */
};

struct service {
	double requests_per_s;	/* parked */
	double gain;		/* of spinning */
	double handoff_gain;	/* the same as `gain` if 0 */
	double write_gain;	/* likewise, for the number of writes; their bytes follow `gain` */
	unsigned int gap[ARMS]; /* the bucket of its waits */
	bool silent;
	bool loses_spins; /* so the fast loop parks by itself */
	bool reports;
	struct noise noise;
};

struct run {
	struct slow_loop loop;
	uint64_t seed;
	uint64_t now_ns;
	uint64_t spun_ns;
	uint64_t counted_ns;
	bool was_ever_proven;
	double correlated;
	double walk;
	double requests;
	double parked_requests; /* that it would have served without a governor */
};

static const struct noise noises[] = {
	{ .white = 0.15 },
	{ .correlated = 0.2, .memory_ns = 30e6 },
	{ .correlated = 0.2, .memory_ns = 500e6 },
	{ .white = 0.02, .walk = 0.3 },
	{ .white = 0.01, .trend = 0.4 },
	{ .white = 0.01, .trend = 2 },
	{ .white = 0.02, .swing = 0.3, .cycle_ns = 25e6 },
	{ .white = 0.02, .swing = 0.3, .cycle_ns = 40e6 },
	{ .white = 0.02, .swing = 0.3, .cycle_ns = 50e6 },
	{ .white = 0.02, .swing = 0.3, .cycle_ns = 65e6 },
	{ .white = 0.02, .swing = 0.3, .cycle_ns = 80e6 },
	{ .white = 0.02, .swing = 0.3, .cycle_ns = 100e6 },
	{ .white = 0.02, .swing = 0.3, .cycle_ns = 160e6 },
	{ .white = 0.05, .stalls = 0.05 },
};

static const struct noise usual = { .white = 0.08, .correlated = 0.08, .memory_ns = 100e6 };

static double speed(struct run *run, const struct noise *noise, double ns)
{
	double now_ns = (double)run->now_ns;
	double sum = noise->white * next_normal(&run->seed) + noise->trend * now_ns / 1e9;

	if (noise->correlated) {
		double kept = exp(-ns / noise->memory_ns);

		run->correlated = kept * run->correlated + noise->correlated *
								   sqrt(1 - kept * kept) *
								   next_normal(&run->seed);
	}
	if (noise->walk)
		run->walk += noise->walk * sqrt(ns / 1e9) * next_normal(&run->seed);
	if (noise->swing)
		sum += noise->swing * sin(2 * M_PI * now_ns / noise->cycle_ns);
	return exp(sum + run->correlated + run->walk) *
	       (next_uniform(&run->seed) < noise->stalls ? 0.05 : 1);
}

static uint64_t rounded(struct run *run, double count)
{
	return (uint64_t)(count + next_uniform(&run->seed));
}

static double if_spinning(const struct run *run, double gain, double otherwise)
{
	return run->loop.status.arm == ARM_PLAIN ? 1 : gain ? gain : otherwise;
}

static void live_a_period(struct run *run, const struct service *service)
{
	enum arm arm = run->loop.status.arm;
	struct period period = {
		.length_ns = MIN(slow_loop_due_ns(&run->loop), 10 * MS),
		.counted = slow_loop_compares(&run->loop.status),
	};
	double ns = (double)period.length_ns;
	double parked = service->requests_per_s * ns / 1e9 * speed(run, &service->noise, ns);
	double served = parked * if_spinning(run, service->gain, 1);

	period.roles[DISPATCHER].parked[service->gap[arm]] =
		rounded(run, parked * if_spinning(run, service->handoff_gain, service->gain));
	period.progress = service->reports ? rounded(run, served) : 0;
	if (period.counted && !service->silent) {
		period.sends =
			rounded(run, parked * if_spinning(run, service->write_gain, service->gain));
		period.bytes =
			service->write_gain ? rounded(run, 100 * served) : 100 * period.sends;
	}
	run->now_ns += period.length_ns;
	run->spun_ns += arm == ARM_FAST ? period.length_ns : 0;
	run->counted_ns += period.counted ? period.length_ns : 0;
	run->requests += served;
	run->parked_requests += parked;
	slow_loop_step(&run->loop, &period,
		       (struct fast_view){ arm == ARM_FAST && !service->loses_spins, true, false,
					   period_waits(&period) });
	run->was_ever_proven |= gain_raises_progress(&run->loop.status.gain);
}

static void start(struct run *run, uint64_t seed)
{
	*run = (struct run){ .seed = seed };
	slow_loop_init(&run->loop, (uint32_t)next_random(&run->seed));
}

/* Restarts the run's sums. Returns the requests served, as a multiple of the plain service's. */
static double run_for(struct run *run, const struct service *service, uint64_t ns)
{
	uint64_t end_ns = run->now_ns + ns;

	run->requests = run->parked_requests = 0;
	run->spun_ns = run->counted_ns = 0;
	while (run->now_ns < end_ns)
		live_a_period(run, service);
	return run->requests / run->parked_requests;
}

struct outcome {
	unsigned int proven;
	unsigned int ever_proven; /* at any look */
	unsigned int missed;	  /* runs whose interval did not hold the true gain */
	double mean_ratio;
	double least_ratio;
};

static struct outcome over_runs(const struct service *service, uint64_t ns, unsigned int runs)
{
	struct outcome outcome = { .least_ratio = INFINITY };
	static struct run run;

	for (unsigned int i = 0; i < runs; i++) {
		const struct gain *gain = &run.loop.status.gain;
		double ratio;

		start(&run, i);
		ratio = run_for(&run, service, ns);
		outcome.proven += gain_raises_progress(gain);
		outcome.ever_proven += run.was_ever_proven;
		outcome.missed +=
			gain_has_interval(gain) && (service->gain < ratio_of(&gain->progress).low ||
						    service->gain > ratio_of(&gain->progress).high);
		outcome.mean_ratio += ratio / runs;
		outcome.least_ratio = MIN(outcome.least_ratio, ratio);
	}
	print_message("gain %.2f, %2.0f s: %u of %u proven, %u ever, %u missed; served %.3f, least "
		      "%.3f\n",
		      service->gain, (double)ns / 1e9, outcome.proven, runs, outcome.ever_proven,
		      outcome.missed, outcome.mean_ratio, outcome.least_ratio);
	return outcome;
}

TEST(with_no_gain_under_one_run_in_a_hundred_says_yes_whatever_the_noise)
{
	for (const struct noise *noise = noises; noise < noises + ARRAY_SIZE(noises); noise++) {
		const struct service service = { 20000, .gain = 1, .noise = *noise };

		assert_in_range(over_runs(&service, 5000 * MS, RUNS).ever_proven, 0,
				RUNS / 100 - 1);
	}
}

TEST(nor_do_they_in_a_long_run_or_with_few_requests)
{
	const struct service busy = { 20000, .gain = 1, .noise = usual };
	const struct service slow = { 400, .gain = 1, .noise = usual };

	assert_in_range(over_runs(&busy, 60000 * MS, 200).ever_proven, 0, 1);
	assert_in_range(over_runs(&slow, 10000 * MS, 500).ever_proven, 0, 4);
}

TEST(a_real_gain_raises_progress_within_its_interval_and_mostly_kept)
{
	const struct service modest = { 20000, .gain = 1.3, .noise = usual };
	const struct service large = { 20000, .gain = 5, .noise = usual };
	struct outcome outcome = over_runs(&modest, 5000 * MS, RUNS);

	assert_in_range(outcome.proven, RUNS * 95 / 100, RUNS);
	assert_in_range(outcome.missed, 0, RUNS / 50);
	assert_true(outcome.mean_ratio > 1.25);
	outcome = over_runs(&large, 1000 * MS, RUNS);
	assert_in_range(outcome.proven, RUNS * 99 / 100, RUNS);
	assert_true(outcome.mean_ratio > 0.9 * large.gain);
}

TEST(a_gain_that_noise_hides_for_long_is_mostly_kept_meanwhile)
{
	const struct service service = { 20000, .gain = 1.5, .noise.white = 0.5 };

	/* Pairs with no holds between them would give 1.25. */
	assert_true(over_runs(&service, 3000 * MS, RUNS).mean_ratio > 1.3);
}

/* A comparison itself slows a program that makes many system calls. */
TEST(a_gain_too_small_to_prove_is_not_pursued)
{
	const struct service service = { 20000, .gain = 1.02, .noise = usual };
	static struct run run;
	uint64_t counted_ns = 0;

	for (uint64_t seed = 0; seed < 100; seed++) {
		start(&run, seed);
		run_for(&run, &service, 5000 * MS);
		counted_ns += run.counted_ns / 100;
		assert_false(gain_raises_progress(&run.loop.status.gain));
	}
	assert_in_range(counted_ns, 1, 5000 * MS / 8);
}

TEST(more_handoffs_for_less_work_cost_little_and_ever_less)
{
	const struct service service = { 8000, .gain = 0.7, .handoff_gain = 1.4, .noise = usual };
	struct outcome outcome = over_runs(&service, 5000 * MS, RUNS);
	static struct run run;

	assert_int_equal(outcome.proven, 0);
	assert_true(outcome.mean_ratio > 0.985 && outcome.least_ratio > 0.97);
	start(&run, 1);
	run_for(&run, &service, 60000 * MS);
	assert_true(run_for(&run, &service, 60000 * MS) > 0.997);
	assert_in_range(run.counted_ns, 1, 60000 * MS / 70);
	assert_true(ratio_of(&run.loop.status.gain.progress).high < 1);
	assert_string_equal(gain_name(&run.loop.status.gain), "progress");
}

static struct gain gain_after_a_while(const struct service *service)
{
	static struct run run;

	start(&run, 1);
	run_for(&run, service, 10000 * MS);
	return run.loop.status.gain;
}

TEST(reported_progress_comes_before_writes_and_writes_before_handoffs)
{
	struct service service = { 20000, .gain = 2, .handoff_gain = 3, .write_gain = 1.5 };
	struct gain gain = gain_after_a_while(&service);

	assert_int_equal(gain.measure, MEASURE_WRITES);
	assert_float_equal(ratio_of(&gain.progress).value, 1.5, 0.02);
	service.silent = true;
	gain = gain_after_a_while(&service);
	assert_string_equal(gain_name(&gain), "handoffs");
	assert_float_equal(ratio_of(&gain.progress).value, 3, 0.04);
	service.silent = false;
	service.reports = true;
	gain = gain_after_a_while(&service);
	assert_int_equal(gain.measure, MEASURE_REPORTED);
	assert_float_equal(ratio_of(&gain.progress).value, 2, 0.03);
}

TEST(handoffs_do_not_stand_in_for_progress_that_is_seldom_reported)
{
	const struct service service = { 20000, .gain = 1, .handoff_gain = 3, .silent = true };
	static struct run run;

	start(&run, 1);
	slow_loop_step(&run.loop, &(struct period){ .progress = 1 }, (struct fast_view){ 0 });
	run_for(&run, &service, 5000 * MS);
	assert_int_not_equal(run.loop.status.gain.pairs, 0);
	assert_false(gain_raises_progress(&run.loop.status.gain));
}

TEST(the_same_bytes_in_more_writes_are_no_gain)
{
	const struct service service = { 20000, .gain = 1, .write_gain = 2, .noise = usual };
	struct gain gain = gain_after_a_while(&service);

	assert_int_equal(gain.measure, MEASURE_BYTES);
	assert_false(gain_raises_progress(&gain));
}

TEST(at_equal_progress_only_a_shorter_response_keeps_it_spinning)
{
	struct service service = { 2000, .gain = 1, .gap = { [ARM_FAST] = 9, [ARM_PLAIN] = 11 } };
	static struct run run;

	start(&run, 1);
	run_for(&run, &service, 20000 * MS);
	assert_in_range(run.spun_ns, 18000 * MS, 20000 * MS);
	assert_true(gain_shortens_response(&run.loop.status.gain));
	assert_false(gain_raises_progress(&run.loop.status.gain));

	service.gain = 0.9;
	start(&run, 1);
	run_for(&run, &service, 20000 * MS);
	assert_in_range(run.spun_ns, 1, 1000 * MS);

	service.gain = 1;
	service.gap[ARM_FAST] = service.gap[ARM_PLAIN];
	start(&run, 1);
	run_for(&run, &service, 20000 * MS);
	assert_in_range(run.spun_ns, 1, 1000 * MS);
}

TEST(a_change_of_load_is_followed_in_either_direction_after_however_long)
{
	const struct service gains = { 20000, .gain = 1.5, .noise = usual };
	const struct service loses = { 90000, .gain = 0.7, .noise = usual };
	static struct run run;

	for (uint64_t seed = 0; seed < 200; seed++) {
		start(&run, seed);
		assert_true(run_for(&run, &gains, (30000 + 70 * seed) * MS) > 1.45);
		assert_true(run_for(&run, &loses, 30000 * MS) > 0.97);
		assert_true(run_for(&run, &gains, 30000 * MS) > 1.4);
	}
}

TEST(the_gain_reported_is_that_of_the_longest_load)
{
	const struct service gains = { 20000, .gain = 2, .noise = usual };
	const struct service loses = { 90000, .gain = 0.7, .noise = usual };
	static struct run run;

	start(&run, 1);
	run_for(&run, &loses, 3000 * MS);
	run_for(&run, &gains, 20000 * MS);
	run_for(&run, &loses, 10000 * MS);
	assert_true(ratio_of(&run.loop.status.gain.progress).low > 1.5);
	run_for(&run, &loses, 30000 * MS);
	assert_true(ratio_of(&run.loop.status.gain.progress).high < 1);
}

TEST(a_fast_loop_that_parks_by_itself_is_left_to_try_again)
{
	const struct service wins = { 20000, .gain = 2 };
	const struct service parks = { 20000, .gain = 1, .loses_spins = true };
	static struct run run;

	start(&run, 1);
	run_for(&run, &wins, 20 * MS);
	assert_true(slow_loop_compares(&run.loop.status));
	run_for(&run, &parks, 200 * MS);
	run_for(&run, &parks, 5000 * MS);
	assert_int_equal(run.counted_ns, 0);
	assert_int_equal(run.loop.status.arm, ARM_FAST);
	assert_int_equal(run.loop.status.gain.pairs, 0);
}

TEST(a_pair_in_which_the_load_stops_is_left_out)
{
	const struct service busy = { 20000, .gain = 2 };
	const struct service idle = { .gain = 1 };
	static struct run run;

	for (uint64_t ms = 30; ms < 200; ms += 3) {
		unsigned int pairs;

		start(&run, ms);
		run_for(&run, &busy, ms * MS);
		pairs = run.loop.status.gain.pairs;
		run_for(&run, &idle, 2000 * MS);
		assert_int_equal(run.loop.status.gain.pairs, pairs);
		assert_false(slow_loop_compares(&run.loop.status));
	}
}

TEST(spinning_that_cannot_be_compared_is_stopped)
{
	struct period period = { .length_ns = 10 * MS, .roles[WORKER].won[0] = 100 };
	static struct slow_loop loop;

	slow_loop_init(&loop, 1);
	for (int i = 0; i < 30; i++)
		slow_loop_step(&loop, &period, (struct fast_view){ true, true, false, 100 });
	assert_int_equal(loop.status.arm, ARM_PLAIN);
}

/* Returns the share of periods that spun; no ten in a row may exceed the quota. */
static double share_spun(double quota_cpus, double parked_cpus, double spinning_cpus)
{
	struct period period = { .length_ns = 10 * MS, .quota_period_ns = 100 * MS };
	struct quota_limiter limiter = { 0 };
	uint64_t window[10] = { 0 };
	bool pauses = false;
	int spun = 0;

	period.quota_ns = (uint64_t)(quota_cpus * 100e6);
	for (int i = 0; i < 1000; i++) {
		uint64_t sum_ns = 0;

		spun += !pauses;
		period.quota_used_ns = (uint64_t)((pauses ? parked_cpus : spinning_cpus) * 10e6);
		window[i % 10] = period.quota_used_ns;
		for (int j = 0; j < 10; j++)
			sum_ns += window[j];
		/* It takes the first periods to learn how much the group needs. */
		assert_true(sum_ns <= period.quota_ns || i < 20);
		pauses = quota_limiter_step(&limiter, &period);
	}
	return spun / 1000.0;
}

TEST(spinning_takes_what_a_quota_has_left_and_no_more)
{
	for (int quota = 2; quota < 40; quota++)
		for (int parked = 1; parked < quota; parked++)
			share_spun(quota / 10.0, parked / 10.0, parked / 10.0 + 1);
	assert_true(share_spun(1.9, 1, 2) > 0.6);
	assert_true(share_spun(1.5, 0.5, 1) > 0.99);
	assert_true(share_spun(0.5, 0.5, 1) < 0.01);
}

TEST(a_quota_that_was_hit_stops_spinning_for_a_while)
{
	struct period period = { .length_ns = 10 * MS,
				 .quota_ns = 150 * MS,
				 .quota_period_ns = 100 * MS,
				 .quota_used_ns = 5 * MS };
	struct quota_limiter limiter = { 0 };
	int paused = 0;

	assert_false(quota_limiter_step(&limiter, &period));
	for (period.throttled = 1; quota_limiter_step(&limiter, &period); period.throttled = 0)
		paused++;
	assert_in_range(paused, 10, 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			with_no_gain_under_one_run_in_a_hundred_says_yes_whatever_the_noise),
		cmocka_unit_test(nor_do_they_in_a_long_run_or_with_few_requests),
		cmocka_unit_test(a_real_gain_raises_progress_within_its_interval_and_mostly_kept),
		cmocka_unit_test(a_gain_that_noise_hides_for_long_is_mostly_kept_meanwhile),
		cmocka_unit_test(a_gain_too_small_to_prove_is_not_pursued),
		cmocka_unit_test(more_handoffs_for_less_work_cost_little_and_ever_less),
		cmocka_unit_test(reported_progress_comes_before_writes_and_writes_before_handoffs),
		cmocka_unit_test(handoffs_do_not_stand_in_for_progress_that_is_seldom_reported),
		cmocka_unit_test(the_same_bytes_in_more_writes_are_no_gain),
		cmocka_unit_test(at_equal_progress_only_a_shorter_response_keeps_it_spinning),
		cmocka_unit_test(
			a_change_of_load_is_followed_in_either_direction_after_however_long),
		cmocka_unit_test(the_gain_reported_is_that_of_the_longest_load),
		cmocka_unit_test(a_fast_loop_that_parks_by_itself_is_left_to_try_again),
		cmocka_unit_test(a_pair_in_which_the_load_stops_is_left_out),
		cmocka_unit_test(spinning_that_cannot_be_compared_is_stopped),
		cmocka_unit_test(spinning_takes_what_a_quota_has_left_and_no_more),
		cmocka_unit_test(a_quota_that_was_hit_stops_spinning_for_a_while),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
