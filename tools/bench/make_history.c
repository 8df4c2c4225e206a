/*
 * make_history DIR WORKLOADS SERVICES: a day's history that ends now. Each workload has a finding
 * and a stall in every period, and each service only its usual minutes. The lines have the fields
 * and the size of real ones.
 */
#include <fcntl.h>

#include "base/json.h"
#include "history/store.h"
#include "lines/usual.h"
#include "programs/common.h"

#define PERIOD_NS (10 * NS_PER_S)

enum {
	PERIODS = 8640,
	PERIODS_A_MINUTE = 6,
	PERIODS_A_LISTING = 60,
};

static struct json begin_period(FILE *out, const char *type, uint64_t number, uint64_t realtime_ns)
{
	struct json json = json_begin_line(out, type, 1);

	json_uint(&json, "start_ns", number * PERIOD_NS);
	json_uint(&json, "end_ns", (number + 1) * PERIOD_NS);
	json_time(&json, "time", realtime_ns);
	return json;
}

static void add_figures(struct json *json, const char *key, int count)
{
	static const char *const names[] = { "contention", "throttled", "idle",	 "unknown",
					     "interrupts", "steal",	"budget" };

	json_begin_object(json, key);
	for (int i = 0; i < count; i++)
		json_uint(json, names[i], random() % 1000000000);
	json_end_object(json);
}

static void add_culprits(struct json *json, int count)
{
	json_begin_array(json, "behind");
	for (int i = 0; i < count; i++) {
		json_begin_object(json, NULL);
		json_string(json, "comm", "gzip");
		json_uint(json, "pid", random() % 100000);
		json_string(json, "cgroup", "/system.slice/backup.service");
		json_string(json, "workload", "backup.service");
		json_uint(json, "ns", random() % 100000000);
		json_bool(json, "own", false);
		json_string(json, "policy", "normal");
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_wait(FILE *out, const char *workload, uint64_t number, uint64_t realtime_ns)
{
	struct json json = json_begin_line(out, "wait", 1);

	json_time(&json, "time", realtime_ns - random() % NS_PER_S);
	json_string(&json, "comm", "server");
	json_uint(&json, "tid", random() % 100000);
	json_uint(&json, "wait_ns", 50000000 + random() % 100000000);
	json_uint(&json, "end_ns", number * PERIOD_NS + random());
	json_string(&json, "cause", "contention");
	add_figures(&json, "cause_ns", 7);
	add_culprits(&json, 2);
	json_string(&json, "workload", workload);
	json_null(&json, "trace");
	json_end_line(&json);
}

static void write_why(FILE *out, const char *workload, uint64_t number, uint64_t realtime_ns)
{
	struct json json = begin_period(out, "why", number, realtime_ns);

	json_string(&json, "workload", workload);
	add_figures(&json, "figures", 7);
	add_figures(&json, "cause_ns", 7);
	add_figures(&json, "time_ns", 3);
	add_figures(&json, "blocked_ns", 7);
	add_culprits(&json, 5);
	json_begin_array(&json, "findings");
	json_begin_object(&json, NULL);
	json_string(&json, "kind", "neighbours");
	json_uint(&json, "ns", random() % 1000000000);
	json_string(&json, "text", "Other programs held its CPUs: move or limit them.");
	add_culprits(&json, 3);
	json_end_object(&json);
	json_end_array(&json);
	json_end_line(&json);
}

static void write_usual(FILE *out, long services, uint64_t number, uint64_t realtime_ns)
{
	for (long i = 0; i < services; i++) {
		struct outline outline = { random() % 100000, random() % NS_PER_MS,
					   .p99_ns = NS_PER_MS + random() % NS_PER_MS };
		struct json json = json_begin_line(out, "usual", 1);
		char name[48];

		for (size_t k = 0; k < OUTLINED_PARTS; k++)
			outline.parts[k] =
				(struct outlined_part){ (i + k) % PARTS, 1 + random() % NS_PER_MS };
		snprintf(name, sizeof(name), "server-%ld.service", i);
		json_uint(&json, "start_ns", (number + 1 - PERIODS_A_MINUTE) * PERIOD_NS);
		json_uint(&json, "end_ns", (number + 1) * PERIOD_NS);
		json_time(&json, "time", realtime_ns);
		json_string(&json, "workload", name);
		outline_json(&json, &outline, 1);
		json_end_line(&json);
	}
}

static void write_names(FILE *out, long services, uint64_t number, uint64_t realtime_ns)
{
	struct json json = begin_period(out, "workloads", number, realtime_ns);
	char path[64];

	json_begin_array(&json, "workloads");
	for (long i = 0; i < services; i++) {
		snprintf(path, sizeof(path), "/system.slice/server-%ld.service", i);
		json_begin_object(&json, NULL);
		json_string(&json, "workload", strrchr(path, '/') + 1);
		json_string(&json, "process", "server");
		json_string(&json, "unit", strrchr(path, '/') + 1);
		json_string(&json, "cgroup", path);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_line(&json);
}

static void write_period(FILE *out, long workloads, uint64_t number, uint64_t realtime_ns)
{
	struct json json;
	char name[48];

	for (long i = 0; i < workloads; i++) {
		snprintf(name, sizeof(name), "server-%ld.service", i);
		write_wait(out, name, number, realtime_ns);
		write_why(out, name, number, realtime_ns);
	}
	json = begin_period(out, "history", number, realtime_ns);
	json_uint(&json, "stall_ns", 50 * NS_PER_MS);
	json_end_line(&json);
}

int main(int argc, char **argv)
{
	uint64_t realtime_ns = clock_ns(CLOCK_REALTIME) - PERIODS * PERIOD_NS;
	struct store *store;

	must(argc == 4, "usage: make_history DIR WORKLOADS SERVICES");
	store = store_new(open(argv[1], O_RDONLY | O_DIRECTORY), 256 << 20);
	for (uint64_t number = 0; number < PERIODS; number++) {
		char *text;
		size_t size;
		FILE *out = open_memstream(&text, &size);

		realtime_ns += PERIOD_NS;
		if ((number + 1) % PERIODS_A_MINUTE == 0)
			write_usual(out, strtol(argv[3], NULL, 10), number, realtime_ns);
		if (number % PERIODS_A_LISTING == 0)
			write_names(out, strtol(argv[3], NULL, 10), number, realtime_ns);
		write_period(out, strtol(argv[2], NULL, 10), number, realtime_ns);
		must(!fclose(out) && !store_add_lines(store, text, size, realtime_ns), argv[1]);
		free(text);
	}
	store_free(store);
	return 0;
}
