#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "unit/unit.h"

TEST(times_read_as_written)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} cases[] = {
		{ "400us", 400000 },	  { "10ms", 10000000 },		{ "1.5s", 1500000000 },
		{ "2m", 120000000000 },	  { "3", 3000000000 },		{ ".25", 250000000 },
		{ "1024ns", 1024 },	  { "1.024us", 1024 },		{ "5\xc2\xb5s", 5000 },
		{ "0.000000001999s", 1 }, { "8760h", DURATION_MAX_NS },
	};
	struct error err;
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse_duration(cases[i].text, NS_PER_S, &ns, &err), 0);
		assert_int_equal(ns, cases[i].ns);
	}
}

TEST(wrong_times_are_refused)
{
	static const char *const cases[] = { "",
					     ".",
					     "s",
					     "0",
					     "0.0s",
					     "0.1ns",
					     "-1",
					     "+1",
					     " 1",
					     "1 s",
					     "1,5s",
					     "1e3",
					     "1.2.3",
					     "0x10",
					     "1S",
					     "1sec",
					     "8761h",
					     "18446744073709551617ns",
					     "18446744074s" };
	struct error err;
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse_duration(cases[i], NS_PER_S, &ns, &err), -EINVAL);
		assert_int_equal(err.status, EXIT_BAD_INPUT);
	}
	assert_int_equal(parse_duration("400", UNIT_REQUIRED, &ns, &err), -EINVAL);
	assert_non_null(strstr(err.text, "no unit"));
}

TEST(numbers_keep_to_their_range)
{
	static const char *const wrong[] = {
		"", "0", "11", "-1", "1x", "1.0", "99999999999999999999"
	};
	struct error err;
	uint64_t value;

	assert_int_equal(parse_number("010", 1, 10, &value, &err), 0);
	assert_int_equal(value, 10);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(parse_number(wrong[i], 1, 10, &value, &err), -EINVAL);
}

TEST(times_print_with_three_digits_at_most)
{
	static const struct {
		uint64_t ns;
		const char *text;
	} cases[] = {
		{ 0, "0ns" },
		{ 999, "999ns" },
		{ 1000, "1.0us" },
		{ 8149, "8.1us" },
		{ 9950, "10us" },
		{ 612000, "612us" },
		{ 999499, "999us" },
		{ 999500, "1.0ms" },
		{ 4000000, "4.0ms" },
		{ 91200000, "91.2ms" },
		{ 99950000, "100ms" },
		{ 1500000000, "1.5s" },
		{ 7200000000000, "7200s" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(format_duration(cases[i].ns).text, cases[i].text);
}

TEST(exact_times_read_back)
{
	uint64_t seed = 1, back;
	struct error err;

	assert_string_equal(format_exact_duration(90 * NS_PER_S).text, "90s");
	assert_string_equal(format_exact_duration(120 * NS_PER_S).text, "2m");
	for (int i = 0; i < 10000; i++) {
		uint64_t ns = (next_random(&seed) >> (10 + i % 54)) + 1;

		assert_int_equal(
			parse_duration(format_exact_duration(ns).text, UNIT_REQUIRED, &back, &err),
			0);
		assert_int_equal(back, ns);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_read_as_written),
		cmocka_unit_test(wrong_times_are_refused),
		cmocka_unit_test(numbers_keep_to_their_range),
		cmocka_unit_test(times_print_with_three_digits_at_most),
		cmocka_unit_test(exact_times_read_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
