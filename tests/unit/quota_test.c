/* The governor's reading of a CPU quota, from directories laid out as the kernel's are. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/units.h"
#include "governor/quota.h"
#include "unit/unit.h"

static char directory[32];

/* A NULL text removes the file. */
static void put(const char *name, const char *text)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	if (!text) {
		unlink(path);
		return;
	}
	file = fopen(path, "w");
	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static int make_directory(void **state)
{
	(void)state;
	snprintf(directory, sizeof(directory), "/tmp/wakelat-quota-XXXXXX");
	return !mkdtemp(directory);
}

static int remove_directory(void **state)
{
	static const char *const names[] = { "cpu.max", "cpu.stat", "cpu.cfs_quota_us",
					     "cpu.cfs_period_us", "cpuacct.usage" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		put(names[i], NULL);
	return rmdir(directory);
}

static struct quota tightened(struct quota quota, const char *cpu_max)
{
	put("cpu.max", cpu_max);
	quota_tighten(&quota, directory);
	return quota;
}

TEST(cpu_max_gives_a_fraction_of_a_cpu_and_the_tightest_counts)
{
	struct quota quota = tightened((struct quota){ 0 }, "max 100000\n");

	assert_int_equal(quota_whole_cpus(&quota), 0);
	quota = tightened(quota, "290000 100000\n");
	assert_int_equal(quota.ns, 290 * NS_PER_MS);
	assert_int_equal(quota.period_ns, 100 * NS_PER_MS);
	assert_string_equal(quota.directory, directory);
	assert_int_equal(quota_whole_cpus(&quota), 2);

	assert_int_equal(tightened(quota, "max 100000\n").ns, quota.ns);
	assert_int_equal(tightened(quota, "30000 10000\n").ns, quota.ns);
	quota = tightened(quota, "500000 1000000\n");
	assert_int_equal(quota.ns, 500 * NS_PER_MS);
	assert_int_equal(quota_whole_cpus(&quota), 1);
}

TEST(version_1_has_it_in_two_files)
{
	put("cpu.cfs_period_us", "50000\n");
	put("cpu.cfs_quota_us", "-1\n");
	assert_int_equal(tightened((struct quota){ 0 }, NULL).ns, 0);
	put("cpu.cfs_quota_us", "95000\n");
	assert_int_equal(tightened((struct quota){ 0 }, NULL).ns, 95 * NS_PER_MS);
	assert_int_equal(tightened((struct quota){ 0 }, NULL).period_ns, 50 * NS_PER_MS);
}

static struct period reading(struct quota_meter *meter)
{
	struct period period = { 0 };

	quota_meter_read(meter, &period);
	return period;
}

static struct quota_meter *start_meter(void)
{
	struct quota quota = tightened((struct quota){ 0 }, "150000 100000\n");
	struct quota_meter *meter = quota_meter_new();

	quota_meter_follow(meter, &quota);
	quota_meter_add_process(meter, getpid());
	return meter;
}

TEST(the_meter_reads_use_and_throttling_from_cpu_stat)
{
	struct quota_meter *meter;
	struct period period;

	put("cpu.stat", "usage_usec 7000\nuser_usec 1\nnr_periods 9\nnr_throttled 4\n");
	meter = start_meter();
	put("cpu.stat", "usage_usec 9500\nuser_usec 2\nnr_periods 10\nnr_throttled 4\n");
	period = reading(meter);
	assert_int_equal(period.quota_ns, 150 * NS_PER_MS);
	assert_int_equal(period.quota_used_ns, 2500 * NS_PER_US);
	assert_false(period.throttled);
	put("cpu.stat", "usage_usec 9500\nuser_usec 2\nnr_periods 11\nnr_throttled 5\n");
	assert_true(reading(meter).throttled);
	assert_false(reading(meter).throttled);
	quota_meter_free(meter);
}

TEST(version_1_counts_use_in_cpuacct_or_not_at_all)
{
	struct quota_meter *meter;

	put("cpu.stat", "nr_periods 9\nnr_throttled 4\nthrottled_time 77\n");
	put("cpuacct.usage", "1000\n");
	meter = start_meter();
	put("cpuacct.usage", "4000\n");
	assert_int_equal(reading(meter).quota_used_ns, 3000);
	quota_meter_free(meter);

	put("cpuacct.usage", NULL);
	meter = start_meter();
	assert_in_range(reading(meter).quota_used_ns, 1, NS_PER_S);
	quota_meter_clear_processes(meter);
	assert_int_equal(reading(meter).quota_used_ns, 0);
	quota_meter_free(meter);
}

#define IN_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, make_directory, remove_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_DIRECTORY(cpu_max_gives_a_fraction_of_a_cpu_and_the_tightest_counts),
		IN_DIRECTORY(version_1_has_it_in_two_files),
		IN_DIRECTORY(the_meter_reads_use_and_throttling_from_cpu_stat),
		IN_DIRECTORY(version_1_counts_use_in_cpuacct_or_not_at_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
