/* Buckets, percentiles, tables and how they print. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "lines/interval.h"
#include "cmd/ping/wakeups.h"
#include "unit/unit.h"

static void assert_within(struct bounds bounds, uint64_t ns)
{
	assert_true(bounds.low <= ns && ns <= bounds.high);
}

static struct table *next_interval(struct table *ended)
{
	struct table *next = table_following(ended);

	table_free(ended);
	return next;
}

TEST(a_value_on_an_edge_is_in_the_documented_bucket)
{
	for (uint32_t power = 1; power <= FINE_MAX_LOG2; power++) {
		uint64_t edge = UINT64_C(1) << power;

		assert_int_equal(log2_of_fine(fine_bucket(edge)), power);
		assert_int_equal(log2_of_fine(fine_bucket(edge + 1)), power + 1);
		assert_int_equal(log2_bounds(power).low, edge / 2 + 1);
		assert_int_equal(log2_bounds(power).high, edge);
	}
	assert_int_equal(log2_of_fine(fine_bucket(0)), 0);
	assert_int_equal(log2_of_fine(fine_bucket(1)), 0);
	assert_int_equal(fine_bounds(fine_bucket(11000)).low, 10241);
	assert_int_equal(fine_bounds(fine_bucket(11000)).high, 11264);
	assert_int_equal(linear_bucket(10239, 1024), 9);
	assert_int_equal(linear_bucket(10240, 1024), 10);
	assert_int_equal(linear_bucket(78999, 1000), 78);
	assert_int_equal(linear_bucket(UINT64_MAX, 1000), 79);
}

TEST(buckets_leave_no_gap_and_hold_their_values)
{
	uint64_t seed = 4;

	for (uint32_t i = 0; i < FINE_BUCKETS; i++) {
		assert_int_equal(fine_bounds(i).low, i ? fine_bounds(i - 1).high + 1 : 0);
		assert_int_equal(fine_bucket(fine_bounds(i).low), i);
		assert_int_equal(fine_bucket(fine_bounds(i).high), i);
	}
	for (int i = 0; i < 50000; i++) {
		uint64_t ns = next_random(&seed) >> i % 64, width = 1 + next_random(&seed) % 5000;

		assert_within(fine_bounds(fine_bucket(ns)), ns);
		assert_within(log2_bounds(log2_of_fine(fine_bucket(ns))), ns);
		assert_within(linear_bounds(linear_bucket(ns, width), width), ns);
	}
}

TEST(percentiles_are_within_seven_percent)
{
	uint64_t seed = 5;

	for (int round = 0; round < 300; round++) {
		static struct wakeup samples[3000];
		size_t count = 1 + next_random(&seed) % ARRAY_SIZE(samples);
		struct wakeup_figures exact;

		for (size_t i = 0; i < count; i++)
			samples[i].total_ns = 1 + (next_random(&seed) >>
						   (25 + next_random(&seed) % (1 + round % 39)));
		assert_int_equal(wakeups_summarise(samples, count, &exact), 0);
		for (unsigned int permille = 1; permille <= 1000; permille += 37) {
			uint64_t truth = samples[(count * permille + 999) / 1000 - 1].total_ns;

			assert_in_range(histogram_percentile(&exact.fine, permille, exact.max_ns) *
						100,
					truth * 93, truth * 107);
		}
		histogram_release(&exact.fine);
	}
}

TEST(the_median_wakeup_is_split_into_parts_that_add_up)
{
	struct wakeup samples[100];
	struct wakeup_figures figures;

	for (uint64_t i = 0; i < 100; i++)
		samples[i] =
			(struct wakeup){ (100 - i) * 1000, (100 - i) * 500, (100 - i) * 200, true };
	assert_int_equal(wakeups_summarise(samples, 100, &figures), 0);
	assert_int_equal(figures.min_ns, 1000);
	assert_int_equal(figures.p50_ns, 50000);
	assert_int_equal(figures.p99_ns, 99000);
	assert_int_equal(figures.waking_ns, 25000);
	assert_int_equal(figures.queued_ns, 10000);
	assert_int_equal(figures.rest_ns, 15000);
	histogram_release(&figures.fine);
}

static struct row *add_waits(struct table *table, const char *comm, uint32_t pid, uint64_t ns,
			     uint64_t count)
{
	struct key key = { .pid = pid };
	struct row *row;

	memcpy(key.comm, comm, strlen(comm) + 1);
	row = table_row(table, &key);
	row_add_waits(row, count, ns * count, ns, ns);
	assert_int_equal(histogram_add(&row->fine, fine_bucket(ns), count), 0);
	assert_int_equal(histogram_add(&row->linear, linear_bucket(ns, 1024), count), 0);
	return row;
}

TEST(a_table_merges_by_key_and_keeps_run_time_for_the_next_wait)
{
	struct table *table = table_new();
	size_t count;

	for (uint32_t i = 0; i < 20000; i++)
		add_waits(table, "many", i % 5000, 100, 1);
	add_waits(table, "runner", 1, 0, 0)->run_ns = 7;
	table_totals(table)->dropped = 3;
	assert_int_equal(table_rows(table, &count)[0]->count, 4);
	assert_int_equal(count, 5000);
	assert_int_equal(table_hits(table), 20003);
	table = next_interval(table);
	assert_int_equal(table_hits(table), 0);
	assert_int_equal(add_waits(table, "runner", 1, 0, 0)->run_ns, 7);
	table_totals(table)->end_ns = 11 * NS_PER_S;
	table = next_interval(table);
	assert_int_equal(add_waits(table, "runner", 1, 0, 0)->run_ns, 0);
	table_free(table);
}

static void assert_prints(struct waits_style style, bool as_json, const char *expected)
{
	struct table *table = table_new();
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	style.keys = (struct key_list){ { KEY_COMM, KEY_PID }, 2 };
	style.size = 16384;
	style.kinds = ALL_KINDS;
	style.bucket_ns = 1024;
	add_waits(table, "nginx", 1617, 40000, 4)->run_ns = 750000;
	add_waits(table, "nginx", 1617, 90000, 1);
	if (!as_json)
		add_waits(table, "sshd", 32745, 74000, 1)->run_ns = 3820000;
	if (as_json) {
		struct json json = waits_begin_json(out, table, &style, 1798192800123 * NS_PER_MS);

		json_end_line(&json);
	} else {
		waits_print(out, table, &style, 0);
	}
	fclose(out);
	if (!strstr(text, expected))
		fail_msg("expected\n%s\nin\n%s", expected, text);
	free(text);
	table_free(table);
}

TEST(the_table_and_its_bars_print_as_documented)
{
	assert_prints((struct waits_style){ 0 }, false,
		      "# event histogram\n#\n"
		      "# trigger info: hist:keys=comm,pid:vals=hitcount,wait:sort=wait:size=16384 "
		      "[active]\n#\n\n"
		      "{ comm: sshd            , pid:      32745 } hitcount:          1  wait:   "
		      "74us  wait%:  1.9  p50:  74us  p99:  74us  max:  74us\n"
		      "{ comm: nginx           , pid:       1617 } hitcount:          5  wait:  "
		      "250us  wait%: 25.0  p50:  39us  p99:  90us  max:  90us\n"
		      "\nTotals:\n    Hits: 6\n    Entries: 2\n    Dropped: 0\n");
	assert_prints((struct waits_style){ .histogram = HISTOGRAM_LOG2 }, false,
		      "        33us -> 66us       : 4          "
		      "|****************************************|\n"
		      "        66us -> 131us      : 1          |**********                         "
		      "     |\n");
	assert_prints((struct waits_style){ .histogram = HISTOGRAM_LOG2 }, false,
		      "|\n         min: 40us  mean: 50us  max: 90us\n");
	assert_prints((struct waits_style){ .histogram = HISTOGRAM_LINEAR }, false,
		      "    80.896us -> inf        : 1 ");
	assert_prints((struct waits_style){ .histogram = HISTOGRAM_LOG2, .in_ms = true }, false,
		      "           0 -> 1.05       : 5 ");
}

TEST(the_json_line_prints_as_documented)
{
	assert_prints((struct waits_style){ 0 }, true,
		      "{\"type\":\"interval\",\"version\":1,\"start_ns\":0,\"end_ns\":0,\"time\":"
		      "\"2026-12-25T10:00:00.123Z\","
		      "\"hits\":5,\"dropped\":0,\"discarded\":0,\"rows\":[{\"comm\":\"nginx\","
		      "\"pid\":1617,\"count\":5,"
		      "\"sum_ns\":250000,\"run_ns\":750000,\"max_ns\":90000,\"p50_ns\":38913,\"p90_"
		      "ns\":90000,\"p99_ns\":90000,"
		      "\"p999_ns\":90000,\"min_ns\":40000,\"mean_ns\":50000,"
		      "\"log2\":[[32769,65536,4],[65537,131072,1]],\"fine\":[["
		      "36865,40960,4],[81921,90112,1]],"
		      "\"linear\":[[39936,40959,4],[80896,null,1]]}]}\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_value_on_an_edge_is_in_the_documented_bucket),
		cmocka_unit_test(buckets_leave_no_gap_and_hold_their_values),
		cmocka_unit_test(percentiles_are_within_seven_percent),
		cmocka_unit_test(the_median_wakeup_is_split_into_parts_that_add_up),
		cmocka_unit_test(a_table_merges_by_key_and_keeps_run_time_for_the_next_wait),
		cmocka_unit_test(the_table_and_its_bars_print_as_documented),
		cmocka_unit_test(the_json_line_prints_as_documented),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
