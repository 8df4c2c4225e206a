#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "unit/unit.h"

TEST(times_read_as_written)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} cases[] = {
		{ "400us", 400000 },	      { "10ms", 10000000 },
		{ "1.5s", 1500000000 },	      { "2m", 120000000000 },
		{ "3", 3000000000 },	      { ".25", 250000000 },
		{ "1024ns", 1024 },	      { "1.024us", 1024 },
		{ "5\xc2\xb5s", 5000 },	      { "0.000000001999s", 1 },
		{ "8760h", DURATION_MAX_NS }, { "10MS", 10000000 },
		{ " 10 ms\r", 10000000 },     { "1sec", 1000000000 },
		{ "1m30s", 90000000000 },     { "1 Hour 2 mins", 3720000000000 },
		{ "1d", 86400000000000 },     { "1w", 604800000000000 },
		{ "250usecs", 250000 },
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
					     "1 2",
					     "1m30",
					     "1,5s",
					     "1e3",
					     "1.2.3",
					     "0x10",
					     "30s1m",
					     "1s1s",
					     "1 month",
					     "365d1ns",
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

TEST(sizes_go_by_1024_and_counts_by_1000)
{
	static const struct {
		const char *text;
		uint64_t size, count; /* 0: refused */
	} cases[] = {
		{ "12", 12, 12 },
		{ "16k", 16384, 16000 },
		{ "1.5 K", 1536, 1500 },
		{ "2M", 2 << 20, 2000000 },
		{ "256MB", 256 << 20, 0 },
		{ "1GiB", 1 << 30, 0 },
		{ "5G", 0, 0 },
		{ "1.000", 0, 0 },
		{ "1,000", 0, 0 },
		{ "k", 0, 0 },
		{ "1k1", 0, 0 },
		{ "-1k", 0, 0 },
		{ "18014398509481985k", 0, 0 },
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t size = 0, count = 0;

		assert_int_equal(!parse_size(cases[i].text, 1, UINT32_MAX, &size, &err),
				 !!cases[i].size);
		assert_int_equal(!parse_count(cases[i].text, 1, UINT32_MAX, &count, &err),
				 !!cases[i].count);
		assert_int_equal(size, cases[i].size);
		assert_int_equal(count, cases[i].count);
	}
}

TEST(one_moment_reads_the_same_in_every_zone)
{
	static const char *const same[] = { "2026-12-25T10:00:00.250Z",
					    "2026-12-25 10:00:00,25 UTC",
					    "2026-12-25t10:00:00.250000000999z",
					    "2026-12-25T10:00:00.25+00:00",
					    "2026-12-25T15:30:00.25+0530",
					    "2026-12-24 23:00:00.25 -11",
					    "2026-12-25T11:00:00.25" };
	static const char *const wrong[] = { "",
					     "25/12/2026",
					     "2026-02-30",
					     "2026-12-25T24:01",
					     "2026-12-25T10",
					     "2026-12-25T10:00 CET",
					     "2026-12-25T10:00+25:00",
					     "1969-12-31T00:00Z",
					     "9999-01-01",
					     "2026-12-25T10:00:00.Z" };
	const uint64_t ten_ns = 1798192800 * NS_PER_S;
	struct error err;
	uint64_t ns;

	setenv("TZ", "CET-1", 1);
	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		assert_int_equal(parse_timestamp(same[i], &ns, &err), 0);
		assert_int_equal(ns, ten_ns + 250 * NS_PER_MS);
	}
	assert_int_equal(parse_utc_timestamp("2026-12-25 10:00", &ns, &err), 0);
	assert_int_equal(ns, ten_ns);
	assert_int_equal(parse_timestamp("2026-12-25", &ns, &err), 0);
	assert_int_equal(ns, ten_ns - NS_PER_S * 3600 * 11);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(parse_timestamp(wrong[i], &ns, &err), -EINVAL);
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
		cmocka_unit_test(sizes_go_by_1024_and_counts_by_1000),
		cmocka_unit_test(one_moment_reads_the_same_in_every_zone),
		cmocka_unit_test(times_print_with_three_digits_at_most),
		cmocka_unit_test(exact_times_read_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
