/*
 * make_run SECONDS ROWS [calm]: a made-up run of govern as JSON lines, the same at each call.
 * Unless it is calm, a batch job holds "redis-server" up from 40% to 55% of the run.
 */
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/units.h"
#include "lines/interval.h"

#define START_NS (UINT64_C(1798192800) * NS_PER_S) /* 2026-12-25T10:00:00Z */

static const char *const names[] = {
	"redis-server", "nginx",	 "postgres", "<script>", "</script><b>", "sshd",
	"kworker/0:1",	"a\"b\\c\n\xff", "java",     "cron",	 "rcu_sched",
};

static double normal(void)
{
	return sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
}

static void add_row(struct table *table, unsigned int number, bool held_up, int first_pid)
{
	struct key key = { .pid = first_pid + number };
	struct row *row;

	snprintf(key.comm, sizeof(key.comm), "%s", names[number % ARRAY_SIZE(names)]);
	row = table_row(table, &key);
	if (!row)
		exit(1);
	row->count = 2 + (600 + lrand48() % 200) / (1 + number * number);
	row->run_ns = row->count * 400 * NS_PER_US;
	for (uint64_t i = 0; i < row->count; i++) {
		bool behind = held_up && !number && i % 4 == 0;
		uint64_t ns = (behind ? 3e6 : 6e3 * (1 + number % 4)) * exp(0.7 * normal());

		row->sum_ns += ns;
		row->min_ns = i ? MIN(row->min_ns, ns) : ns;
		row->max_ns = MAX(row->max_ns, ns);
		if (histogram_add(&row->fine, fine_bucket(ns), 1) ||
		    histogram_add(&row->linear, linear_bucket(ns, DEFAULT_BUCKET_NS), 1))
			exit(1);
	}
}

static void write_summary(struct json *json)
{
	json_begin_object(json, "summary");
	json_string(json, "verdict", "unproven");
	json_begin_object(json, "gain");
	json_string(json, "of", "progress");
	json_double(json, "ratio", 1.04);
	json_double(json, "low", 0.97);
	json_double(json, "high", 1.11);
	json_end_object(json);
	json_end_object(json);
}

static void write_group(struct json *json, bool held_up, bool closing)
{
	json_begin_array(json, "groups");
	json_begin_object(json, NULL);
	json_string(json, "name", "redis");
	json_string(json, "state", held_up ? "off" : "both");
	json_string(json, "reason", held_up ? "others-wait" : "trial-passed");
	json_string(json, "reason_role", "worker");
	if (closing)
		write_summary(json);
	json_begin_object(json, "state_ns");
	json_uint(json, held_up ? "off" : "both", 900 * NS_PER_MS);
	json_uint(json, held_up ? "trial-worker" : "dispatcher", 100 * NS_PER_MS);
	json_end_object(json);
	json_end_object(json);
	json_end_array(json);
}

int main(int argc, char **argv)
{
	const struct waits_style style = { .keys = { { KEY_COMM, KEY_PID }, 2 },
					   .bucket_ns = DEFAULT_BUCKET_NS };
	struct table *table = table_new();
	bool calm = argc > 3;
	uint64_t seconds, rows;

	if (argc < 3 || !table)
		return 2;
	seconds = strtoull(argv[1], NULL, 10);
	rows = strtoull(argv[2], NULL, 10);
	srand48(1);
	for (uint64_t at = 0; at < seconds; at++) {
		bool held_up = !calm && at * 100 >= seconds * 40 && at * 100 < seconds * 55;
		struct table *next;
		struct json json;

		table_totals(table)->end_ns = (at + 1) * NS_PER_S;
		for (unsigned int number = 0; number < rows; number++)
			add_row(table, number, held_up, calm ? 20000 : 990);
		json = waits_begin_json(stdout, table, &style, START_NS + (at + 1) * NS_PER_S);
		write_group(&json, held_up, at == seconds - 1);
		json_end_line(&json);
		next = table_following(table);
		table_free(table);
		table = next;
	}
	table_free(table);
	return 0;
}
