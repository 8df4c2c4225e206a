/* Reading a run back, and gathering it. */
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "html/run_reader.h"
#include "unit/unit.h"

static char sample[4096];

static int load_sample(void **state __attribute__((unused)))
{
	FILE *in = fopen("tests/data/report/two-intervals.jsonl", "r");

	return !in || !fread(sample, 1, sizeof(sample) - 1, in) || fclose(in);
}

struct reading {
	struct run run;
	uint64_t cut_line;
	struct error err;
	int code;
};

static struct reading read_text(const char *text, size_t length, bool without_ids)
{
	FILE *in = fmemopen((void *)text, length, "r");
	struct reading got = { 0 };

	got.code = run_read(in, without_ids, &got.run, &got.cut_line, &got.err);
	fclose(in);
	return got;
}

TEST(intervals_add_up_by_row_and_by_column)
{
	struct reading got = read_text(sample, strlen(sample), false);
	const struct run *run = &got.run;

	assert_int_equal(got.code, 0);
	assert_int_equal(run->realtime_start_ns, 1798192800250 * NS_PER_MS);
	assert_int_equal(run->measured_ns, 2 * NS_PER_S);
	assert_int_equal(run->dropped, 2);
	assert_int_equal(run->discarded, 1);
	assert_int_equal(run->total.figures.count, 16);
	assert_int_equal(run->row_count, 3);
	assert_int_equal(run->rows[0]->figures.sum_ns, 114000);
	assert_int_equal(run->rows[0]->figures.max_ns, 11200);
	assert_string_equal(run->columns[0].worst->values[KEY_COMM], "a\nb");
	assert_int_equal(run->columns[1].figures.count, 5);
	assert_int_equal(run->columns[0].state_ns[0][STATE_BOTH], 750 * NS_PER_MS);
	assert_int_equal(run->columns[1].state_ns[0][STATE_WORKER], NS_PER_S);
	run_release(&got.run);
}

TEST(without_ids_the_processes_of_a_name_share_a_row)
{
	struct reading got = read_text(sample, strlen(sample), true);

	assert_int_equal(got.run.key_mask, KEY_BIT(KEY_COMM));
	assert_int_equal(got.run.row_count, 2);
	assert_int_equal(got.run.rows[0]->figures.count, 15);
	run_release(&got.run);
}

TEST(a_file_cut_at_any_byte_gives_its_whole_lines)
{
	size_t first_end = strcspn(sample, "\n"), last_end = strlen(sample) - 1;

	for (size_t length = 1; length <= last_end + 1; length++) {
		struct reading got = read_text(sample, length, false);

		assert_int_equal(got.code, length < first_end ? -EINVAL : 0);
		assert_int_equal(got.run.intervals, (length >= first_end) + (length >= last_end));
		if (!got.code)
			assert_int_equal(got.cut_line,
					 length > first_end + 1 && length < last_end ? 2 : 0);
		run_release(&got.run);
	}
}

static void assert_refused(const char *from, const char *to, const char *message)
{
	const char *at = strstr(sample, from);
	char text[sizeof(sample) + 100];
	struct reading got;

	assert_non_null(at);
	snprintf(text, sizeof(text), "%.*s%s%s", (int)(at - sample), sample, to, at + strlen(from));
	got = read_text(text, strlen(text), false);
	assert_int_equal(got.err.status, EXIT_BAD_INPUT);
	if (!strstr(got.err.text, message))
		fail_msg("%s", got.err.text);
	run_release(&got.run);
}

TEST(a_bad_line_is_named_with_its_fault)
{
	assert_refused("\"version\":1", "\"version\":2", "line 1: it has version 2");
	assert_refused("\"count\":4", "\"count\":-4", "line 2: \"count\" is missing or not");
	assert_refused("\"count\":4", "\"count\":\"4\"", "line 2: \"count\" is missing or not");
	assert_refused("\"count\":4", "\"count\":5", "line 2: a row's \"fine\" buckets do not");
	assert_refused("\"count\":4", "\"count\":3", "line 2: a row's \"fine\" buckets do not");
	assert_refused("[961,1024,4]", "4", "line 2: \"fine\" is missing or not");
	assert_refused("\"pid\":8", "\"cpu\":8", "line 2: its rows have other keys");
	assert_refused("\"start_ns\":6", "\"start_ns\":4", "line 2: time runs backwards");
	assert_refused("01.250Z", "01.250+02:00", "line 1: \"time\" is missing or not");
	assert_refused("]}\n", "\n", "line 1: it is not one whole JSON object");
	assert_refused("}\n", "}", "line 1: text follows");
	assert_refused("}\n", "}\nhello\n", "line 2: it is not a JSON object");
}

static void add_interval(struct run *run, uint64_t second, unsigned int pid, uint64_t wait_ns)
{
	struct table_totals totals = { second * NS_PER_S, (second + 1) * NS_PER_S, 1, 0 };
	struct row figures = { .count = 1, .sum_ns = wait_ns, .max_ns = wait_ns };
	char text[16];

	snprintf(text, sizeof(text), "%u", pid);
	assert_int_equal(histogram_add(&figures.fine, fine_bucket(wait_ns), 1), 0);
	assert_int_equal(run_begin_interval(run, &totals), 0);
	assert_int_equal(run_add_row(run, (char *[KEY_FIELDS]){ [KEY_PID] = text }, &figures), 0);
	row_release(&figures);
}

TEST(a_long_run_merges_columns_and_keeps_every_wait_in_its_place)
{
	const uint64_t seconds = 4 * RUN_MAX_COLUMNS + 3, spike = 9001;
	struct run_row rest = { 0 };
	struct run run = { 0 };
	uint64_t count = 0;

	for (uint64_t at = 0; at < seconds; at++)
		add_interval(&run, at, at == spike ? 99 : at % 10, at == spike ? NS_PER_S : 1000);
	assert_int_equal(run.column_count, (seconds + 7) / 8);
	for (size_t i = 0; i < run.column_count; i++) {
		assert_int_equal(run.columns[i].start_ns, 8 * i * NS_PER_S);
		assert_int_equal(run.columns[i].dropped, run.columns[i].figures.count);
		assert_int_equal(run.columns[i].figures.max_ns, i == spike / 8 ? NS_PER_S : 1000);
		count += histogram_total(&run.columns[i].figures.fine);
	}
	assert_int_equal(count, seconds);

	assert_int_equal(run_rank_rows(&run, 1, &rest), 0);
	assert_string_equal(run.rows[0]->values[KEY_PID], "99");
	assert_int_equal(run_row_trend(&run, run.rows[0]), 33);
	assert_int_equal(run.rows[0]->trend[spike / 512], NS_PER_S);
	assert_int_equal(rest.figures.count, seconds - 1);
	assert_int_equal(rest.trend[0], 512 * 1000);
	row_release(&rest.figures);
	run_release(&run);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_add_up_by_row_and_by_column),
		cmocka_unit_test(without_ids_the_processes_of_a_name_share_a_row),
		cmocka_unit_test(a_file_cut_at_any_byte_gives_its_whole_lines),
		cmocka_unit_test(a_bad_line_is_named_with_its_fault),
		cmocka_unit_test(a_long_run_merges_columns_and_keeps_every_wait_in_its_place),
	};

	return cmocka_run_group_tests(tests, load_sample, NULL);
}
