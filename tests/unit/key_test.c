#include <stdio.h>

#include "stats/key.h"

#include <stdlib.h>
#include <string.h>

#include "stats/table.h"
#include "unit/unit.h"

static const struct wait_key thread = { .comm = "io\0old",
					.process = "redis\0old",
					.pid = 7,
					.tid = 8,
					.cpu = 3,
					.kind = WAIT_PREEMPTED,
					.waker = { "cli\0old", 9, WAKER_TASK } };
static const struct workload workload = { "shop/db-0/main", "x.scope", "shop", "db-0", "main" };

TEST(each_key_shows_its_own_value_and_leaves_the_others_out)
{
	static const char *const values[KEY_FIELDS][2] = {
		{ "comm", "io" },	 { "pid", "7" },	  { "tid", "8" },
		{ "cpu", "3" },		 { "cgroup", "/a" },	  { "kind", "preempted" },
		{ "waker", "cli[9]" },	 { "process", "redis" },  { "workload", "shop/db-0/main" },
		{ "unit", "x.scope" },	 { "namespace", "shop" }, { "pod", "db-0" },
		{ "container", "main" },
	};
	const struct key all = key_of(&thread, "/a", workload), none = { 0 };
	char room[KEY_TEXT_SIZE];

	for (enum key_field field = 0; field < KEY_FIELDS; field++) {
		struct key one = key_project(&all, KEY_BIT(field));

		assert_string_equal(key_names[field], values[field][0]);
		assert_string_equal(key_text(&one, field, room), values[field][1]);
		for (enum key_field other = 0; other < KEY_FIELDS; other++)
			assert_int_equal(key_compare(&one, &none, other) > 0, other == field);
	}
}

TEST(bytes_after_a_names_end_do_not_split_its_row)
{
	struct wait_key clean = thread;
	struct table *table = table_new();
	struct key a = key_of(&thread, "/a", workload), b;

	strncpy(clean.comm, "io", COMM_SIZE);
	strncpy(clean.process, "redis", COMM_SIZE);
	strncpy(clean.waker.comm, "cli", COMM_SIZE);
	b = key_of(&clean, "/a", workload);
	assert_ptr_equal(table_row(table, &a), table_row(table, &b));
	table_free(table);
}

static void keep_pod(struct key *key, void *context)
{
	(void)context;
	*key = key_project(key, KEY_BIT(KEY_POD));
}

TEST(a_row_keeps_its_strings_and_merges_by_fewer_keys)
{
	struct table *table = table_new(), *merged = table_new();
	struct row **rows;
	size_t count;

	for (uint32_t pid = 0; pid < 100; pid++) {
		char *pod = strdup(pid % 4 ? "web" : "db");

		table_row(table, &(struct key){ .pid = pid, .pod = pod })->count++;
		free(pod);
	}
	table_totals(table)->dropped = 2;
	assert_int_equal(table_merge(merged, table, keep_pod, NULL), 0);
	table_free(table);
	rows = table_rows(merged, &count);
	assert_int_equal(count, 2);
	assert_string_equal(rows[0]->key.pod, "db");
	assert_int_equal(rows[0]->count, 25);
	assert_int_equal(table_hits(merged), 102);
	table_free(merged);
}

TEST(a_key_whose_hash_is_taken_gets_an_item_of_its_own)
{
	struct hash_map map = HASH_MAP_OF(struct key_entry, slot);
	const struct key key = { .pid = 1 };
	struct key_entry *first = key_map_find_or_add(&map, &key), *second;

	first->key.pid = 2;
	assert_null(key_map_find(&map, &key));
	second = key_map_find_or_add(&map, &key);
	assert_ptr_not_equal(first, second);
	assert_ptr_equal(key_map_find(&map, &key), second);
	free(first->strings);
	free(second->strings);
	hash_map_release(&map);
}

TEST(a_table_is_bounded_under_churn_and_loses_no_wait)
{
	const struct key sleeper = { .comm = "sleeper", .pid = 1 },
			 worst = { .comm = "job", .pid = 2 };
	struct table *table = table_new();
	const uint32_t jobs = 12 * ENDED_ROWS_KEPT;

	row_add_waits(table_row(table, &sleeper), 1, 1, 1, 1);
	table_row(table, &sleeper)->touched_ns = 100;
	row_add_waits(table_row(table, &worst), 1, 900, 900, 900);
	for (uint32_t i = 1; i <= jobs; i++) {
		struct key key = { .comm = "job", .pid = 2 + i };

		if (i % 2)
			snprintf(key.comm, COMM_SIZE, "job-%u", i);
		row_add_waits(table_row(table, &key), 1, 5, 5, 5);
		if (i % (4 * ENDED_ROWS_KEPT) == 0)
			assert_int_equal(table_fold_ended(table, 100), 0);
	}
	assert_in_range(table_size(table), ENDED_ROWS_KEPT, 2 * ENDED_ROWS_KEPT + 2);
	assert_int_equal(table_hits(table), jobs + 2);
	assert_int_equal(table_row(table, &sleeper)->count, 1);
	assert_int_equal(table_row(table, &worst)->sum_ns, 900);
	assert_true(table_row(table, &(struct key){ .comm = "job" })->count > jobs / 3);
	assert_true(table_row(table, &(struct key){ .comm = TOO_MANY_NAMES })->count > jobs / 4);
	table_free(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_is_bounded_under_churn_and_loses_no_wait),
		cmocka_unit_test(each_key_shows_its_own_value_and_leaves_the_others_out),
		cmocka_unit_test(bytes_after_a_names_end_do_not_split_its_row),
		cmocka_unit_test(a_row_keeps_its_strings_and_merges_by_fewer_keys),
		cmocka_unit_test(a_key_whose_hash_is_taken_gets_an_item_of_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
