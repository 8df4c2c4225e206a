/*
 * make_run SECONDS ROWS [calm]: a made-up run of govern as JSON lines, the same at each call.
 * Unless it is calm, a batch job holds "redis-server" up from 40% to 55% of the run.
 */
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/units.h"
#include "report/json.h"
#include "stats/table.h"

#define START_NS (UINT64_C(1798192800) * NS_PER_S) /* 2026-12-25T10:00:00Z */

static const char *const names[] = {
	"redis-server", "nginx",	 "postgres", "<script>", "</script><b>", "sshd",
	"kworker/0:1",	"a\"b\\c\n\xff", "java",     "cron",	 "rcu_sched",
};

static double normal(void)
{
	return sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
}

static void write_row(struct json *json, unsigned int number, bool held_up, int first_pid)
{
	struct row row = { .count = 2 + (600 + lrand48() % 200) / (1 + number * number) };

	for (uint64_t i = 0; i < row.count; i++) {
		bool behind = held_up && !number && i % 4 == 0;
		uint64_t ns = (behind ? 3e6 : 6e3 * (1 + number % 4)) * exp(0.7 * normal());

		row.sum_ns += ns;
		row.max_ns = MAX(row.max_ns, ns);
		if (histogram_add(&row.fine, fine_bucket(ns), 1))
			exit(1);
	}
	json_begin_object(json, NULL);
	json_string(json, "comm", names[number % ARRAY_SIZE(names)]);
	json_uint(json, "pid", first_pid + number);
	json_uint(json, "count", row.count);
	json_uint(json, "sum_ns", row.sum_ns);
	json_uint(json, "run_ns", row.count * 400 * NS_PER_US);
	json_uint(json, "max_ns", row.max_ns);
	json_begin_array(json, "fine");
	for (uint32_t i = 0; i < row.fine.used; i++) {
		json_begin_array(json, NULL);
		json_uint(json, NULL, fine_bounds(row.fine.buckets[i].index).low);
		json_uint(json, NULL, fine_bounds(row.fine.buckets[i].index).high);
		json_uint(json, NULL, row.fine.buckets[i].count);
		json_end_array(json);
	}
	json_end_array(json);
	json_end_object(json);
	row_release(&row);
}

static void write_group(struct json *json, bool held_up)
{
	json_begin_array(json, "groups");
	json_begin_object(json, NULL);
	json_string(json, "name", "redis");
	json_string(json, "state", held_up ? "off" : "both");
	json_begin_object(json, "state_ns");
	json_uint(json, held_up ? "off" : "both", 900 * NS_PER_MS);
	json_uint(json, held_up ? "trial-worker" : "dispatcher", 100 * NS_PER_MS);
	json_end_object(json);
	json_end_object(json);
	json_end_array(json);
}

int main(int argc, char **argv)
{
	bool calm = argc > 3;
	uint64_t seconds, rows;

	if (argc < 3)
		return 2;
	seconds = strtoull(argv[1], NULL, 10);
	rows = strtoull(argv[2], NULL, 10);
	srand48(1);
	for (uint64_t at = 0; at < seconds; at++) {
		bool held_up = !calm && at * 100 >= seconds * 40 && at * 100 < seconds * 55;
		struct json json = json_begin_line(stdout, "interval", 1);

		json_uint(&json, "start_ns", (at + 1000) * NS_PER_S);
		json_uint(&json, "end_ns", (at + 1001) * NS_PER_S);
		json_time(&json, "time", START_NS + (at + 1) * NS_PER_S);
		json_uint(&json, "dropped", 0);
		json_uint(&json, "discarded", 0);
		json_begin_array(&json, "rows");
		for (unsigned int number = 0; number < rows; number++)
			write_row(&json, number, held_up, calm ? 20000 : 990);
		json_end_array(&json);
		write_group(&json, held_up);
		json_end_line(&json);
	}
	return 0;
}
