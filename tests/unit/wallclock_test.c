#include <pthread.h>
#include <stdbool.h>

#include "base/clock.h"
#include "client/wallclock.h"
#include "unit/unit.h"
#include "wakelat.h"

#define THREADS 4
#define READINGS 200000

static _Atomic int64_t system_ns;

static int injected(clockid_t id, struct timespec *now)
{
	assert_int_equal(id, CLOCK_REALTIME_COARSE);
	*now = timespec_from_ns(system_ns);
	return 0;
}

TEST(stands_still_after_a_step_back_until_the_system_catches_up)
{
	const int64_t noon = 1800000000 * WALLCLOCK_NS_PER_S + 999999999;
	struct wallclock clock = { 0 };

	system_ns = noon;
	assert_int_equal(wallclock_read(&clock, injected), noon);
	system_ns = noon - 3600 * WALLCLOCK_NS_PER_S;
	assert_int_equal(wallclock_read(&clock, injected), noon);
	system_ns = noon - 1;
	assert_int_equal(wallclock_read(&clock, injected), noon);
	system_ns = noon + 1;
	assert_int_equal(wallclock_read(&clock, injected), noon + 1);
	system_ns = 2 * noon;
	assert_int_equal(wallclock_read(&clock, injected), 2 * noon);
}

static struct wallclock shared;
static _Atomic int64_t handed_over;
static _Atomic int faults;
static _Thread_local uint64_t seed;
static _Thread_local int64_t last_given_ns;

/* Drifts forwards, but half of its readings are before the previous one. */
static int erratic(clockid_t id __attribute__((unused)), struct timespec *now)
{
	last_given_ns = ++system_ns + (int64_t)(next_random(&seed) % 8);
	*now = timespec_from_ns(last_given_ns);
	return 0;
}

static void *read_and_hand_over(void *own_seed)
{
	int64_t own_ns = 0;

	seed = *(uint64_t *)own_seed;
	for (int i = 0; i < READINGS; i++) {
		int64_t others_ns = handed_over;
		int64_t now_ns = wallclock_read(&shared, erratic);

		faults += now_ns < own_ns || now_ns < others_ns || now_ns < last_given_ns;
		own_ns = now_ns;
		handed_over = now_ns;
	}
	return NULL;
}

TEST(no_thread_reads_less_than_another_has_read)
{
	uint64_t seeds[THREADS] = { 1, 2, 3, 4 };
	pthread_t threads[THREADS];

	system_ns = 0;
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, read_and_hand_over, &seeds[i]),
				 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(faults, 0);
	assert_in_range(shared.latest_ns, THREADS * READINGS, THREADS * READINGS + 7);
}

TEST(is_the_coarse_clock_in_both_units)
{
	for (int i = 0; i < 1000; i++) {
		uint64_t before_ns = clock_ns(CLOCK_REALTIME_COARSE);
		int64_t now_ns = wakelat_time_ns();
		int64_t now_s = wakelat_time();
		uint64_t after_ns = clock_ns(CLOCK_REALTIME);

		assert_in_range(now_ns, before_ns, after_ns);
		assert_in_range(now_s, now_ns / NS_PER_S, after_ns / NS_PER_S);
	}
}

/* A hypervisor that stops the machine breaks any bound, so one clean stretch is asked for. */
TEST(keeps_its_bound_over_many_ticks)
{
	int64_t bound_ns = wakelat_time_staleness_ns();
	bool kept = false;

	assert_in_range(bound_ns, NS_PER_MS, 70 * NS_PER_MS);
	for (int attempt = 0; attempt < 20 && !kept; attempt++) {
		uint64_t end_ns = monotonic_ns() + 2 * bound_ns;

		kept = true;
		while (monotonic_ns() < end_ns) {
			int64_t exact_ns = (int64_t)clock_ns(CLOCK_REALTIME);

			kept &= exact_ns - wakelat_time_ns() <= bound_ns;
		}
	}
	assert_true(kept);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stands_still_after_a_step_back_until_the_system_catches_up),
		cmocka_unit_test(no_thread_reads_less_than_another_has_read),
		cmocka_unit_test(is_the_coarse_clock_in_both_units),
		cmocka_unit_test(keeps_its_bound_over_many_ticks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
