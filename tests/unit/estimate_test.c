/* The confidence sequence, looked at after every value. */
#include "fastpath/estimate.h"

#include "base/array.h"
#include "unit/chance.h"

#define GAMES 4000

static double two_values(uint64_t *seed)
{
	return (next_uniform(seed) < 0.5 ? 1 : -1) + 0.01 * next_normal(seed);
}

static double heavy_tails(uint64_t *seed)
{
	return tan(M_PI * next_uniform(seed));
}

TEST(it_hardly_ever_leaves_the_centre_however_often_we_look_and_whatever_the_noise)
{
	double (*const noises[])(uint64_t *) = { next_normal, two_values, heavy_tails };
	uint64_t seed = 1;

	for (size_t noise = 0; noise < ARRAY_SIZE(noises); noise++) {
		unsigned int too_high = 0, too_low = 0;

		for (int game = 0; game < GAMES; game++) {
			double values[ESTIMATE_MAX_VALUES];
			bool was_high = false, was_low = false;

			for (unsigned int count = 1; count <= ESTIMATE_MAX_VALUES / 2; count++) {
				struct estimate estimate;

				values[count - 1] = 3 + noises[noise](&seed);
				estimate = estimate_of(values, count);
				was_high |= estimate.low > 3;
				was_low |= estimate.high < 3;
			}
			too_high += was_high;
			too_low += was_low;
		}
		print_message("noise %zu: %u and %u of %d\n", noise, too_high, too_low, GAMES);
		assert_in_range(too_high + too_low, 0, GAMES / 100);
	}
}

TEST(a_clear_effect_is_proven_by_the_fewest_values_and_not_by_fewer)
{
	const double values[ESTIMATE_MIN_VALUES] = {
		1.0, 1.1, 0.9, 1.2, 0.8, 1.0, 1.05, 0.95, 1.0
	};
	struct estimate estimate = estimate_of(values, ESTIMATE_MIN_VALUES);

	assert_float_equal(estimate.mean, 1, 1e-6);
	assert_true(estimate.low > 0.6 && estimate.low < 0.8);
	assert_true(estimate.high > 1.2 && estimate.high < 1.4);
	assert_true(isinf(estimate_of(values, ESTIMATE_MIN_VALUES - 1).low));
	assert_float_equal(estimate_negated(&estimate).high, -estimate.low, 1e-6);
}

TEST(it_narrows_with_more_values_and_one_outlier_hardly_moves_it)
{
	double values[ESTIMATE_MAX_VALUES];
	struct estimate few, many, spoilt;
	uint64_t seed = 2;

	for (int i = 0; i < ESTIMATE_MAX_VALUES; i++)
		values[i] = next_normal(&seed);
	few = estimate_of(values, 16);
	many = estimate_of(values, ESTIMATE_MAX_VALUES);
	values[ESTIMATE_MAX_VALUES - 1] = 50;
	spoilt = estimate_of(values, ESTIMATE_MAX_VALUES);
	assert_true(many.high - many.low < MIN(0.7 * (few.high - few.low), 1.2));
	assert_float_equal(spoilt.mean, many.mean, 0.1);
	assert_float_equal(spoilt.high, many.high, 0.15);
}

TEST(one_stall_among_the_fewest_values_hardly_moves_the_centre)
{
	double values[ESTIMATE_MIN_VALUES] = { 1.0, 1.1, 0.9, 1.2, 0.8, 1.0, 1.05, 0.95, 1.0 };

	for (int stalled = 0; stalled < ESTIMATE_MIN_VALUES; stalled++) {
		for (int side = -1; side <= 1; side += 2) {
			values[stalled] += 4 * side;
			assert_float_equal(estimate_of(values, ESTIMATE_MIN_VALUES).centre, 1,
					   0.06);
			values[stalled] -= 4 * side;
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			it_hardly_ever_leaves_the_centre_however_often_we_look_and_whatever_the_noise),
		cmocka_unit_test(a_clear_effect_is_proven_by_the_fewest_values_and_not_by_fewer),
		cmocka_unit_test(it_narrows_with_more_values_and_one_outlier_hardly_moves_it),
		cmocka_unit_test(one_stall_among_the_fewest_values_hardly_moves_the_centre),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
