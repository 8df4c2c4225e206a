#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/units.h"
#include "cmd/watch/heatmap.h"
#include "unit/unit.h"

static void add_waits(struct table *table, uint32_t pid, uint64_t ns, uint64_t count)
{
	struct row *row = table_row(table, &(struct key){ .pid = pid });

	row->count += count;
	row->max_ns = ns > row->max_ns ? ns : row->max_ns;
	assert_int_equal(histogram_add(&row->fine, fine_bucket(ns), count), 0);
}

/* A busy interval, then an empty one. */
static char *draw(bool colour)
{
	struct heatmap map = { .colour = colour };
	struct table *table = table_new();
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	add_waits(table, 1, 0, 1);
	add_waits(table, 1, NS_PER_US, 9);
	add_waits(table, 2, NS_PER_US, 1);
	add_waits(table, 2, 100 * NS_PER_US, 999);
	add_waits(table, 2, NS_PER_MS, 100000);
	add_waits(table, 3, 3600 * NS_PER_S, 1);
	table_totals(table)->dropped = 3;
	assert_int_equal(heatmap_print(out, &map, table, 3661 * NS_PER_S), 0);
	table_free(table);
	table = table_new();
	assert_int_equal(heatmap_print(out, &map, table, 3662 * NS_PER_S), 0);
	fclose(out);
	table_free(table);
	return text;
}

TEST(waits_of_all_rows_land_under_their_labels)
{
	char *text = draw(false);

	assert_string_equal(
		text,
		"# waits in a cell, at least:  . 1  : 10  + 100  * 1k  # 10k  @ 100k\n"
		"# time       1us    10us   100us 1ms    10ms  100ms         waits    p99    max\n"
		"01:01:01 |.  :             +     @                   .|    101011  1.0ms  3600s"
		"  dropped: 3\n"
		"01:01:02 |                                            |         0      -      "
		"-\n");
	free(text);
}

TEST(colour_is_reset_after_each_cell)
{
	char *text = draw(true);

	assert_non_null(
		strstr(text, "|\033[38;5;54;48;5;54m.\033[0m  \033[38;5;126;48;5;126m:\033[0m "));
	free(text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(waits_of_all_rows_land_under_their_labels),
		cmocka_unit_test(colour_is_reset_after_each_cell),
	};

	setenv("TZ", "UTC", 1);
	tzset();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
