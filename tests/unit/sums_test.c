/* Summing the findings and stalls of many lines. */
#include "base/units.h"
#include "lines/sums.h"
#include "unit/unit.h"

static void add_finding(finding_sums *sums, const char *text, uint64_t second)
{
	struct finding_item finding;
	struct error err;

	assert_int_equal(finding_item_read((struct field){ text, strlen(text) }, &finding, &err),
			 0);
	assert_int_equal(
		finding_sums_add(sums, &finding, 1, span_ending_at(second * NS_PER_S, NS_PER_S)),
		0);
}

TEST(findings_add_up_by_kind_and_keep_the_worst)
{
	finding_sums sums = { 0 };

	add_finding(&sums, "{\"kind\":\"blocked\",\"ns\":5}", 10);
	add_finding(&sums, "{\"kind\":\"disk\",\"ns\":18446744073709551615}", 10);
	add_finding(&sums, "{\"kind\":\"blocked\",\"ns\":9,\"threads\":3}", 20);
	add_finding(&sums, "{\"kind\":\"blocked\",\"ns\":2}", 20);
	add_finding(&sums, "{\"kind\":\"disk\",\"ns\":2}", 20);
	assert_int_equal(sums.count, 2);
	assert_int_equal(sums.items[0].ns, 16);
	assert_int_equal(sums.items[0].periods, 2);
	assert_int_equal(span_length(sums.items[0].span), 11 * NS_PER_S);
	assert_int_equal(sums.items[0].worst_span.end_ns, 20 * NS_PER_S);
	assert_int_equal(field_number(field_member(sums.items[0].worst, "threads")), 3);
	assert_int_equal(sums.items[1].ns, UINT64_MAX);
	finding_sums_release(&sums);
}

static struct stall_report stall(uint64_t tid, uint64_t start_ms, uint64_t ms, bool is_open)
{
	return (struct stall_report){ .span = { start_ms * NS_PER_MS, (start_ms + ms) * NS_PER_MS },
				      .tid = tid,
				      .is_open = is_open };
}

static void add(struct stall_sums *sums, struct stall_report report)
{
	assert_int_equal(stall_sums_add(sums, &report), 0);
}

TEST(a_stall_that_is_reported_before_and_after_its_end_counts_once)
{
	struct stall_report open = stall(7, 9000, 1000, true), ended = stall(7, 9003, 3000, false);

	strcpy(open.trace, "a.pftrace");
	for (int is_reversed = 0; is_reversed < 2; is_reversed++) {
		struct stall_sums sums = { .limit = 5 };

		add(&sums, is_reversed ? ended : open);
		add(&sums, stall(8, 9000, 2000, false));
		add(&sums, is_reversed ? open : ended);
		add(&sums, stall(7, 20000, 1000, true));
		stall_sums_finish(&sums);
		assert_int_equal(sums.count, 3);
		assert_int_equal(sums.ns, 6 * NS_PER_S);
		assert_int_equal(sums.longest.items[0].tid, 7);
		assert_false(sums.longest.items[0].is_open);
		assert_string_equal(sums.longest.items[0].trace, "a.pftrace");
		stall_sums_release(&sums);
	}
}

TEST(an_open_stall_finds_its_end_after_longer_ones_and_a_step_of_the_clock)
{
	struct stall_report open = stall(7, 9000, 1000, true), ended = stall(7, 60000, 1500, false);
	struct stall_sums sums = { .limit = 5 };

	open.monotonic_start_ns = ended.monotonic_start_ns = 123;
	add(&sums, open);
	for (uint64_t i = 0; i < 100; i++)
		add(&sums, stall(8, 10000 * i, 2000 + i * 7 % 100, false));
	add(&sums, ended);
	stall_sums_finish(&sums);
	assert_int_equal(sums.count, 101);
	assert_int_equal(sums.longest.count, 5);
	for (size_t i = 0; i < 5; i++)
		assert_int_equal(span_length(sums.longest.items[i].span), (2099 - i) * NS_PER_MS);
	stall_sums_release(&sums);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(findings_add_up_by_kind_and_keep_the_worst),
		cmocka_unit_test(a_stall_that_is_reported_before_and_after_its_end_counts_once),
		cmocka_unit_test(
			an_open_stall_finds_its_end_after_longer_ones_and_a_step_of_the_clock),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
