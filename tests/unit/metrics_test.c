/* Series, their text, and the address that they are served on. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "fastpath/machine.h"
#include "cmd/serve/metrics.h"
#include "cmd/serve/address.h"
#include "unit/unit.h"

static const struct key_list by_comm = { { KEY_COMM }, 1 };

static void add_wait(struct label_sets *sets, const char *comm, uint64_t ns)
{
	struct row row = { .count = 1, .sum_ns = ns, .run_ns = 2000000000 };
	char labels[SERIES_LABELS_SIZE];

	memcpy(row.key.comm, comm, strlen(comm));
	assert_int_equal(histogram_add(&row.fine, fine_bucket(ns), 1), 0);
	assert_true(metrics_labels(labels, &by_comm, 0, &row));
	series_add(sets, labels, &row);
	row_release(&row);
}

static void assert_lines(char *text, const char *const *lines)
{
	for (; *lines; lines++)
		if (!strstr(text, *lines))
			fail_msg("no '%s' in\n%s", *lines, text);
	free(text);
}

TEST(a_wait_on_a_bound_is_in_that_bound_s_bucket)
{
	static const uint64_t waits[] = { 0, 1024, 1025, 1 << 30, (1 << 30) + 1, 1ULL << 41 };
	struct label_sets *sets = series_new(10);
	struct series_snapshot *snapshot;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		add_wait(sets, "db", waits[i]);
	label_sets_end_interval(sets, 1, 1);
	snapshot = series_snapshot(sets);
	metrics_print_waits(out, &by_comm, snapshot);
	fclose(out);
	assert_lines(
		text,
		(const char *[]){ "histogram\n"
				  "wakelat_wait_seconds_bucket{comm=\"db\",le=\"0.000001024\"} 2\n"
				  "wakelat_wait_seconds_bucket{comm=\"db\",le=\"0.000002048\"} 3\n",
				  "{comm=\"db\",le=\"0.536870912\"} 3\n"
				  "wakelat_wait_seconds_bucket{comm=\"db\",le=\"1.073741824\"} 4\n"
				  "wakelat_wait_seconds_bucket{comm=\"db\",le=\"+Inf\"} 6\n"
				  "wakelat_wait_seconds_sum{comm=\"db\"} 2201.17074125\n"
				  "wakelat_wait_seconds_count{comm=\"db\"} 6\n",
				  "wakelat_run_seconds_total{comm=\"db\"} 12\n"
				  "wakelat_run_seconds_total{comm=\"other\"} 0\n",
				  NULL });
	free(snapshot);
	label_sets_free(sets);
}

TEST(labels_that_do_not_fit_are_refused_not_cut)
{
	const struct key_list keys = { { KEY_CGROUP }, 1 };
	char path[SERIES_LABELS_SIZE] = "", labels[SERIES_LABELS_SIZE];
	size_t most = SERIES_LABELS_SIZE - sizeof("cgroup=\"\"");
	struct row row = { .key.cgroup = memset(path, 'a', most) };

	assert_true(metrics_labels(labels, &keys, 0, &row));
	path[most] = 'a';
	assert_false(metrics_labels(labels, &keys, 0, &row));
}

TEST(a_group_whose_lease_has_run_out_is_off)
{
	const struct decision_entry entries[] = {
		{ { "live" },
		  { .state = STATE_WORKER, .worker_spin_ns = 20000, .valid_until_ns = 11 } },
		{ { "de\"ad" },
		  { .state = STATE_BOTH, .worker_spin_ns = 20000, .valid_until_ns = 10 } },
	};
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	metrics_print_groups(out, entries, 2, 10);
	fclose(out);
	assert_lines(text,
		     (const char *[]){
			     "group_live{group=\"live\"} 1\n",
			     "group_state{group=\"live\",state=\"worker\"} 1\n",
			     "group_spin_seconds{group=\"live\",role=\"worker\"} 0.00002\n",
			     "group_live{group=\"de\\\"ad\"} 0\n",
			     "group_state{group=\"de\\\"ad\",state=\"off\"} 1\n",
			     "group_spin_seconds{group=\"de\\\"ad\",role=\"worker\"} 0\n", NULL });
}

TEST(addresses_are_read_or_refused)
{
	static const char *const good[][2] = { { "127.0.0.1:9477", "127.0.0.1:9477" },
					       { "localhost:0", "127.0.0.1:0" },
					       { ":65535", "[::]:65535" },
					       { "[::1]:80", "[::1]:80" } };
	static const char *const bad[] = { "",	  "9477",   "127.0.0.1", ":65536",  ":-1",
					   "[:1", "::1:80", "[]:1",	 "127.1:1", "host:1" };
	union address address;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_int_equal(address_parse(good[i][0], &address, &err), 0);
		assert_string_equal(address_format(&address).text, good[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(address_parse(bad[i], &address, &err), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_on_a_bound_is_in_that_bound_s_bucket),
		cmocka_unit_test(labels_that_do_not_fit_are_refused_not_cut),
		cmocka_unit_test(a_group_whose_lease_has_run_out_is_off),
		cmocka_unit_test(addresses_are_read_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
