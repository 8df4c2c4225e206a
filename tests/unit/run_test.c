/* Reading a run back, and gathering it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"
#include "cmd/report/run_reader.h"
#include "unit/unit.h"

static char sample[4096];

static int load_sample(void **state __attribute__((unused)))
{
	FILE *in = fopen("tests/data/report/two-intervals.jsonl", "r");

	return !in || !fread(sample, 1, sizeof(sample) - 1, in) || fclose(in);
}

struct outcome {
	struct saved_run run;
	struct error err;
	int code;
};

static struct outcome read_text(const char *text, size_t length, bool without_ids)
{
	struct outcome got = { .run = run_empty() };
	int fd = memfd_create("run", 0);
	struct line_reader *in;

	assert_int_equal(pwrite(fd, text, length, 0), length);
	assert_int_equal(line_reader_new(fd, RUN_MAX_LINE_BYTES, &in, &got.err), 0);
	got.code = run_read(in, without_ids, &got.run, &got.err);
	line_reader_free(in);
	return got;
}

static struct run_column *column_at(const struct saved_run *run, size_t index)
{
	assert_true(index < run->columns.list.count);
	return (struct run_column *)run->columns.list.items[index];
}

static struct run_row *row_at(const struct saved_run *run, size_t index)
{
	return run->rows.items[index];
}

TEST(intervals_add_up_by_row_and_by_column)
{
	struct outcome got = read_text(sample, strlen(sample), false);
	const struct saved_run *run = &got.run;

	assert_int_equal(got.code, 0);
	assert_int_equal(run_span(run).start_ns, 1798192800250 * NS_PER_MS);
	assert_int_equal(run->columns.all.measured_ns, 2 * NS_PER_S);
	assert_int_equal(run->dropped, 2);
	assert_int_equal(run->discarded, 1);
	assert_int_equal(run->total.figures.count, 16);
	assert_int_equal(run->rows.count, 3);
	assert_int_equal(row_at(run, 0)->figures.sum_ns, 114000);
	assert_int_equal(row_at(run, 0)->figures.max_ns, 11200);
	assert_string_equal(names_text(&run->names, column_at(run, 0)->worst->key.values[KEY_COMM]),
			    "a\nb");
	assert_int_equal(column_at(run, 1)->figures.count, 5);
	assert_int_equal(column_at(run, 0)->groups[0].ns[STATE_BOTH], 750 * NS_PER_MS);
	assert_int_equal(column_at(run, 1)->groups[0].ns[STATE_WORKER], NS_PER_S);
	run_release(&got.run);
}

TEST(without_ids_the_processes_of_a_name_share_a_row)
{
	struct outcome got = read_text(sample, strlen(sample), true);

	assert_int_equal(got.run.key_mask, KEY_BIT(KEY_COMM));
	assert_int_equal(got.run.rows.count, 2);
	assert_int_equal(row_at(&got.run, 0)->figures.count, 15);
	run_release(&got.run);
}

TEST(a_file_cut_at_any_byte_gives_its_whole_lines)
{
	size_t first_end = strcspn(sample, "\n"), last_end = strlen(sample) - 1;

	for (size_t length = 1; length <= last_end + 1; length++) {
		struct outcome got = read_text(sample, length, false);

		assert_int_equal(got.code, length < first_end ? -EINVAL : 0);
		assert_int_equal(got.run.columns.all.reports,
				 (length >= first_end) + (length >= last_end));
		if (!got.code)
			assert_int_equal(got.run.notices.count,
					 length > first_end + 1 && length < last_end);
		run_release(&got.run);
	}
}

static void assert_refused(const char *from, const char *to, const char *message)
{
	const char *at = strstr(sample, from);
	char text[sizeof(sample) + 100];
	struct outcome got;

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
	assert_refused("\"start_ns\":6", "\"start_ns\":4",
		       "line 2: an earlier line covers the same time");
	assert_refused("01.250Z", "01.250 CET", "line 1: \"time\" is missing or not");
	assert_refused("\"pid\":8,", "\"pid\":8;", "line 2: it is not valid JSON");
	assert_refused("\"interval\"", "\"interval \"", "line 1: \"type\" is missing or not");
	assert_refused("]}\n", "\n", "line 1: it is not one whole JSON object");
	assert_refused("}\n", "}", "line 1: text follows");
	assert_refused("}\n", "}\nhello\n", "line 2: it is not a JSON object");
}

static struct time_span second_of(uint64_t second)
{
	return (struct time_span){ (1000 + second) * NS_PER_S, (1001 + second) * NS_PER_S };
}

static void add_interval(struct saved_run *run, struct time_span span, unsigned int pid,
			 uint64_t wait_ns)
{
	struct row figures = { .count = 1, .sum_ns = wait_ns, .max_ns = wait_ns };
	struct row_key key = { 0 };
	char text[16];

	snprintf(text, sizeof(text), "%u", pid);
	key.values[KEY_PID] = names_add(&run->names, text);
	assert_int_equal(histogram_add(&figures.fine, fine_bucket(wait_ns), 1), 0);
	assert_int_equal(run_begin_interval(run, span, 1, 0), 0);
	assert_int_equal(run_add_row(run, &key, &figures), 0);
	row_release(&figures);
}

static double amount_at(struct trend *trend, const struct saved_run *run, uint64_t ns)
{
	trend_fit(trend, run->columns.all.span);
	return trend->amounts[(ns >> trend->shift) - trend->first];
}

TEST(a_long_run_merges_columns_and_keeps_every_wait_in_its_place)
{
	const uint64_t seconds = 4 * RUN_MAX_COLUMNS + 3, spike = 9001;
	struct saved_run run = run_empty();
	uint64_t count = 0;

	for (uint64_t at = 0; at < seconds; at++)
		add_interval(&run, second_of(at), at == spike ? 99 : at % 10,
			     at == spike ? NS_PER_S : 1000);
	assert_int_equal(run.columns.list.count, (seconds + 7) / 8);
	for (size_t i = 0; i < run.columns.list.count; i++) {
		const struct run_column *column = column_at(&run, i);

		assert_int_equal(column->column.span.start_ns, second_of(8 * i).start_ns);
		assert_int_equal(column->dropped, column->figures.count);
		assert_int_equal(column->figures.max_ns, i == spike / 8 ? NS_PER_S : 1000);
		count += histogram_total(&column->figures.fine);
	}
	assert_int_equal(count, seconds);

	assert_int_equal(run_rank_rows(&run, 1), 0);
	assert_string_equal(names_text(&run.names, row_at(&run, 0)->key.values[KEY_PID]), "99");
	assert_int_equal(amount_at(&row_at(&run, 0)->trend, &run, second_of(spike).start_ns),
			 NS_PER_S);
	assert_int_equal(run.rest.figures.count, seconds - 1);
	assert_in_range(1e9 * amount_at(&run.rest.trend, &run, second_of(2000).start_ns) /
				amount_at(&run.measured, &run, second_of(2000).start_ns),
			999, 1000);
	run_release(&run);
}

TEST(joined_runs_may_come_in_any_order_and_a_long_gap_stays_a_gap)
{
	static const uint64_t starts[] = { 100001, 0, 300000, 200000 }, length = 3001;
	struct saved_run run = run_empty();
	uint64_t count = 0, end_ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		for (uint64_t at = 0; at < length; at++)
			add_interval(&run, second_of(starts[i] + at), 1, 1000);
	for (size_t i = 0; i < run.columns.list.count; i++) {
		const struct column *column = &column_at(&run, i)->column;

		assert_true(column->span.start_ns >= end_ns);
		assert_int_equal(column->measured_ns, span_length(column->span));
		end_ns = column->span.end_ns;
		count += column_at(&run, i)->figures.count;
	}
	assert_int_equal(count, 4 * length);
	assert_int_equal(run_begin_interval(&run, second_of(1500), 0, 0), -ERANGE);
	run_release(&run);
}

TEST(rows_past_the_limit_share_one)
{
	struct row figures = { .count = 1 };
	struct saved_run run = run_empty();

	assert_int_equal(run_begin_interval(&run, second_of(0), 0, 0), 0);
	for (uint32_t i = 0; i < RUN_MAX_ROWS + 5; i++)
		assert_int_equal(run_add_row(&run, &(struct row_key){ { i } }, &figures), 0);
	assert_int_equal(run_add_row(&run, &(struct row_key){ { 0 } }, &figures), 0);
	assert_int_equal(run.rows.count, RUN_MAX_ROWS);
	assert_int_equal(row_at(&run, 0)->figures.count, 2);
	assert_int_equal(run.rest.figures.count, 5);
	assert_true(run.rows_overflowed);
	run_release(&run);
}

TEST(names_past_their_room_are_others)
{
	struct names names = names_empty(250);

	assert_int_equal(names_add(&names, "a"), FIRST_NAME);
	assert_int_equal(names_add(&names, "b"), FIRST_NAME + 1);
	assert_false(names.overflowed);
	assert_int_equal(names_add(&names, "c"), NAME_OTHERS);
	assert_int_equal(names_add(&names, "a"), FIRST_NAME);
	assert_true(names.overflowed);
	names_release(&names);
}

TEST(a_last_report_of_a_moment_joins_the_one_before)
{
	struct saved_run run = run_empty();
	uint64_t end_ns = second_of(1).end_ns;

	add_interval(&run, second_of(0), 1, NS_PER_MS);
	add_interval(&run, second_of(1), 1, NS_PER_MS);
	add_interval(&run, (struct time_span){ end_ns, end_ns + 2 * NS_PER_MS }, 1, 10);
	assert_int_equal(run.columns.list.count, 2);
	assert_int_equal(column_at(&run, 1)->figures.count, 2);
	assert_int_equal(column_at(&run, 1)->column.measured_ns, 1002 * NS_PER_MS);
	run_release(&run);
}

TEST(a_run_after_a_reboot_is_placed_by_its_time)
{
	char text[2 * sizeof(sample)], *second = stpcpy(text, sample);
	struct outcome got;

	memcpy(second, sample, sizeof(sample));
	while ((second = strstr(second, "T10:")))
		second[2] = '1';
	got = read_text(text, strlen(text), false);
	assert_int_equal(got.code, 0);
	assert_int_equal(column_at(&got.run, 2)->column.span.start_ns -
				 column_at(&got.run, 0)->column.span.start_ns,
			 3600 * NS_PER_S);
	run_release(&got.run);
}

TEST(past_their_limits_causes_lose_no_time_and_keep_the_largest)
{
	const uint32_t reports = 3 * CAUSES_MAX_COLUMNS, waiters = 40, hog = 1000000;
	struct cause_sums causes = causes_empty();
	uint64_t ns = 0, hog_ns = 0, shares = 0;

	for (uint32_t at = 0; at < reports; at++) {
		struct stall_report stall = { .span = span_ending_at(second_of(at).end_ns,
								     at * 7 % reports) };

		assert_int_equal(causes_begin_report(&causes, second_of(at)), 1);
		for (uint32_t i = 0; i < waiters; i++)
			assert_int_equal(causes_add_share(&causes,
							  (struct share_key){ 9 + i, 5,
									      i ? 9 + at : hog, 0 },
							  i ? 1 : 1000),
					 0);
		assert_int_equal(causes_add_stall(&causes, stall, (struct stall_names){ 0 }, false),
				 0);
	}
	assert_int_equal(causes_trim(&causes), 0);
	foreach (item, &causes.columns.list) {
		const struct hash_map *map = &((struct cause_column *)*item)->shares;

		for (size_t i = 0; i < map->count; i++, shares++) {
			const struct share *share = map->items[i];

			assert_int_equal(share->key.cause, 5);
			ns += share->ns;
			hog_ns += share->key.culprit == hog ? share->ns : 0;
		}
	}
	assert_in_range(shares, CAUSES_MAX_SHARES / 2, CAUSES_MAX_SHARES + CAUSES_MAX_COLUMNS);
	assert_int_equal(ns, reports * (1000 + waiters - 1));
	assert_int_equal(hog_ns, reports * 1000);
	assert_int_equal(causes.stalls.count, reports);
	assert_int_equal(span_length(causes.stalls.longest.items[CAUSES_MAX_STALLS - 1].span),
			 reports - CAUSES_MAX_STALLS);
	causes_release(&causes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_add_up_by_row_and_by_column),
		cmocka_unit_test(without_ids_the_processes_of_a_name_share_a_row),
		cmocka_unit_test(a_file_cut_at_any_byte_gives_its_whole_lines),
		cmocka_unit_test(a_bad_line_is_named_with_its_fault),
		cmocka_unit_test(a_long_run_merges_columns_and_keeps_every_wait_in_its_place),
		cmocka_unit_test(joined_runs_may_come_in_any_order_and_a_long_gap_stays_a_gap),
		cmocka_unit_test(rows_past_the_limit_share_one),
		cmocka_unit_test(names_past_their_room_are_others),
		cmocka_unit_test(a_last_report_of_a_moment_joins_the_one_before),
		cmocka_unit_test(a_run_after_a_reboot_is_placed_by_its_time),
		cmocka_unit_test(past_their_limits_causes_lose_no_time_and_keep_the_largest),
	};

	return cmocka_run_group_tests(tests, load_sample, NULL);
}
