/* From an interval's threads to the metrics by workload. */
#include <stdio.h>

#include "base/units.h"
#include "cmd/serve/request_metrics.h"
#include "cmd/serve/workload_metrics.h"
#include "cmd/serve/workload_totals.h"
#include "unit/unit.h"

#define WEB "workload=\"web\",namespace=\"\",pod=\"\",container=\"\""
#define POD "workload=\"shop/db-0/pg\",namespace=\"shop\",pod=\"db-0\",container=\"pg\""
#define BEHIND(victim, culprit) "behind_seconds_total{" victim ",culprit_workload=\"" culprit "\","

enum {
	BY_PROCESS,
	IN_POD,
	LONG_NAMED
};

static struct workload_totals *totals;
static struct interval *interval;
static uint64_t now_ns;
static char *text;

static struct workload find(void *context, uint64_t cgroup, const char *process)
{
	static char name[LABELS_SIZE];

	(void)context;
	if (cgroup == IN_POD)
		return (struct workload){ "shop/db-0/pg", "", "shop", "db-0", "pg" };
	memset(name, cgroup == LONG_NAMED ? 'x' : 0, sizeof(name) - 1);
	memcpy(name, process, strnlen(process, COMM_SIZE));
	return (struct workload){ name, "", "", "", "" };
}

static int set_up(void **state)
{
	(void)state;
	totals = workload_totals_new(10, false);
	interval = interval_new();
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	workload_totals_free(totals);
	interval_free(interval);
	free(text);
	text = NULL;
	return 0;
}

static struct thread_times *add_thread(uint64_t cgroup, const char *process, uint64_t wait_ms)
{
	struct thread_times *thread = interval_thread(interval, interval->threads.count + 1);

	thread->who.cgroup = cgroup;
	memcpy(thread->who.process, process, strlen(process));
	thread->ns[ACTIVITY_RUNNING] = 100 * NS_PER_MS;
	thread->ns[ACTIVITY_WAITING] = wait_ms * NS_PER_MS;
	return thread;
}

static void add_holder(struct thread_times *thread, uint64_t cgroup, const char *process,
		       uint32_t pid, uint64_t ms)
{
	struct holder_key key = { .cgroup = cgroup, .pid = pid };

	memcpy(key.process, process, strlen(process));
	assert_int_equal(blame_add_holder(&thread->blame, key, ms * NS_PER_MS), 0);
}

static void end_interval(void)
{
	size_t size;
	FILE *out;

	interval->table = table_new();
	table_totals(interval->table)->start_ns = now_ns;
	table_totals(interval->table)->end_ns = now_ns + NS_PER_S;
	assert_int_equal(workload_totals_add(totals, interval, &(struct namer){ .workload = find }),
			 0);
	label_sets_end_interval(workload_totals_sets(totals), now_ns += NS_PER_S, 900 * NS_PER_S);
	interval_free(interval);
	interval = interval_new();
	free(text);
	out = open_memstream(&text, &size);
	workload_metrics_print(out, workload_totals_sets(totals));
	request_metrics_print(out, totals);
	fclose(out);
}

/* The sum, in thousandths, of the samples whose line has `part`. */
static long sum_of(const char *part)
{
	double sum = 0;

	for (const char *at = text; (at = strstr(at, part)); at++)
		sum += strtod(strstr(at, "\"} ") + 3, NULL);
	return (long)(sum * 1000 + 0.5);
}

static int count_of(const char *part)
{
	int count = 0;

	for (const char *at = text; (at = strstr(at, part)); at++)
		count++;
	return count;
}

TEST(a_sample_is_fitted_to_the_exact_waiting_time_of_its_workload)
{
	struct thread_times *sampled = add_thread(IN_POD, "postgres", 300);
	struct blame stall = blame_empty();

	add_thread(IN_POD, "pgbouncer", 500);
	add_holder(sampled, BY_PROCESS, "web", 1, 10);
	add_holder(sampled, BY_PROCESS, "web", 2, 10);
	add_holder(sampled, IN_POD, "pgbouncer", 3, 10);
	sampled->blame.ns[CAUSE_THROTTLED] = stall.ns[CAUSE_THROTTLED] = 10 * NS_PER_MS;
	assert_int_equal(stalls_add_wait(&sampled->stalls, (struct time_span){ 1, 2 }, &stall), 0);
	end_interval();

	assert_int_equal(sum_of("run_seconds_total{" POD), 200);
	assert_int_equal(sum_of("wait_seconds_total{" POD), 800);
	assert_int_equal(sum_of("wait_seconds_total{" POD ",cause=\"throttled"), 200);
	assert_int_equal(sum_of(BEHIND(POD, "web")), 400);
	assert_int_equal(sum_of(BEHIND(POD, "shop/db-0/pg") "culprit_namespace=\"shop\","
							    "culprit_pod=\"db-0\","
							    "culprit_container=\"pg"),
			 200);
	assert_int_equal(sum_of("stalls_total{" POD ",cause=\"throttled"), 1000);
	assert_int_equal(sum_of("stalls_total{"), 1000);
}

TEST(waiting_time_without_a_sample_is_held_for_the_next_one_but_not_for_ever)
{
	const char *unknown = "wait_seconds_total{" WEB ",cause=\"unknown";

	add_thread(BY_PROCESS, "web", 30);
	end_interval();
	add_thread(BY_PROCESS, "web", 20);
	end_interval();
	assert_int_equal(sum_of("run_seconds_total{" WEB), 200);
	add_holder(add_thread(BY_PROCESS, "web", 40), BY_PROCESS, "hog", 1, 10);
	end_interval();
	assert_int_equal(sum_of(BEHIND(WEB, "hog")), 90);
	assert_int_equal(sum_of("wait_seconds_total{" WEB), 90);

	/* A workload that waits no more will have no sample. */
	add_thread(BY_PROCESS, "web", 7);
	end_interval();
	end_interval();
	assert_int_equal(sum_of(unknown), 7);

	for (int i = 0; i < 17; i++) {
		add_thread(BY_PROCESS, "web", 10);
		end_interval();
	}
	assert_int_equal(sum_of(unknown), 177);
	assert_int_equal(sum_of("wait_seconds_total{" WEB), 267);
}

TEST(a_victim_keeps_its_main_culprits_among_thousands_of_jobs)
{
	char job[COMM_SIZE];
	long other = 0;

	for (int i = 0; i < 100; i++) {
		struct thread_times *web = add_thread(BY_PROCESS, "web", i < 50 ? 1300 : 1500);

		for (int n = 0; n < 20; n++) {
			snprintf(job, sizeof(job), "job%d", i * 20 + n);
			add_holder(web, BY_PROCESS, job, 0, n ? 40 : 240);
		}
		/* Each of its processes has less than any job. */
		for (int pid = 0; pid < 30; pid++)
			add_holder(web, BY_PROCESS, "build", pid, 10);
		if (i >= 50)
			add_holder(web, BY_PROCESS, "backup", 0, 200);
		end_interval();
		assert_int_equal(sum_of(BEHIND(WEB, "build")), 300 * (i + 1));
		assert_true(count_of("behind_seconds_total{" WEB) <= LISTED_CULPRITS + 1);
		assert_true(sum_of(BEHIND(WEB, "other")) > other);
		other = sum_of(BEHIND(WEB, "other"));
	}
	assert_in_range(sum_of(BEHIND(WEB, "backup")), 200 * 47, 200 * 50);
}

TEST(what_has_no_series_is_in_other_with_its_culprits)
{
	char name[COMM_SIZE];

	for (int i = 0; i <= HOLD_INTERVALS; i++) {
		for (int n = 0; n < 30; n++) {
			snprintf(name, sizeof(name), "service%d", n);
			add_holder(add_thread(n ? BY_PROCESS : LONG_NAMED, name, 10), BY_PROCESS,
				   "hog", 0, 10);
		}
		end_interval();
	}
	assert_int_equal(count_of("run_seconds_total{"), 11);
	assert_int_equal(sum_of("wait_seconds_total{"), 300 * (HOLD_INTERVALS + 1));
	assert_int_equal(sum_of("culprit_workload=\"hog"), 300 * (HOLD_INTERVALS + 1));
	assert_int_equal(sum_of("wait_seconds_total{workload=\"other"), 200 * (HOLD_INTERVALS + 1));
}

TEST(names_stay_text_and_none_passes_for_other)
{
	add_holder(add_thread(BY_PROCESS, "other", 10), BY_PROCESS, "a\"\\\n\xff", 0, 10);
	end_interval();
	assert_int_equal(sum_of(BEHIND("workload=\"\\\\x6fther\",namespace=\"\",pod=\"\","
				       "container=\"\"",
				       "a\\\"\\\\x5c\\\\x0a\\\\xff")),
			 10);
}

#define WITH_TOTALS(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static struct service *add_service(const char *process, uint64_t requests, uint64_t ns)
{
	struct service *service =
		interval_service(interval, &add_thread(BY_PROCESS, process, 0)->who, 0);
	struct slice slice = { .key.part = IN_LOCK, .ns = ns };

	while (requests--)
		assert_int_equal(
			latencies_add(&service->requests, ns, 1, &(struct slices){ &slice, 1, 1 }),
			0);
	return service;
}

TEST(sampled_requests_are_counted_by_their_weight_and_the_share_is_stated)
{
	struct slice slice = { .key.part = IN_LOCK, .ns = NS_PER_MS };

	add_service("web", 0, 0);
	interval->unseen_ns = NS_PER_S;
	end_interval();
	assert_int_equal(latencies_add(&add_service("web", 0, 0)->requests, NS_PER_MS, 200,
				       &(struct slices){ &slice, 1, 1 }),
			 0);
	interval->unseen_ns = 900 * NS_PER_MS;
	end_interval();
	assert_int_equal(sum_of("request_seconds_count{"), 200 * 1000);
	assert_int_equal(sum_of("le=\"0.000524288"), 0);
	assert_int_equal(sum_of("le=\"0.001048576"), 200 * 1000);
	assert_int_equal(sum_of("request_seconds_sum{"), 200);
	assert_int_equal(sum_of("part=\"lock"), 200);
	assert_int_equal(sum_of("wakelat_seen_share{what=\"requests"), 300);
	assert_int_equal(sum_of("wakelat_seen_share{what=\"softirqs"), 1000);
}

TEST(open_requests_last_until_a_scan_no_longer_finds_them)
{
	add_service("web", 0, 0)->open = (struct open_requests){ 3, .oldest_ns = 2 * NS_PER_S };
	end_interval();
	interval->blind_spots = BLIND_TO_OPEN_REQUESTS;
	add_service("web", 1, NS_PER_MS);
	end_interval();
	assert_int_equal(sum_of("open_requests{"), 3000);
	assert_int_equal(sum_of("oldest_request_seconds{"), 2000);
	end_interval();
	assert_int_equal(count_of("open_requests{"), 1);
	assert_int_equal(sum_of("open_requests{"), 0);
}

TEST(any_number_of_peers_has_few_series_that_add_up)
{
	for (uint64_t second = 0; second < 5; second++) {
		struct service *service = add_service("web", 0, 0);

		for (uint64_t i = 0; i < 200; i++) {
			struct peer_calls *calls = service_calls(
				service,
				&(struct peer){ { 1, i ? 1000 * second + i : 0 }, .port = 80 });

			calls->sum_ns += (i ? 1 : 100) * NS_PER_MS;
			assert_int_equal(latencies_add(&calls->latencies, NS_PER_MS, 1, NULL), 0);
		}
		end_interval();
	}
	assert_int_equal(count_of("calls_total{"), 2);
	assert_int_equal(sum_of("calls_total{"), 1000 * 1000);
	assert_int_equal(sum_of("call_seconds_total{"), 5 * 299);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_TOTALS(a_sample_is_fitted_to_the_exact_waiting_time_of_its_workload),
		WITH_TOTALS(
			waiting_time_without_a_sample_is_held_for_the_next_one_but_not_for_ever),
		WITH_TOTALS(a_victim_keeps_its_main_culprits_among_thousands_of_jobs),
		WITH_TOTALS(what_has_no_series_is_in_other_with_its_culprits),
		WITH_TOTALS(sampled_requests_are_counted_by_their_weight_and_the_share_is_stated),
		WITH_TOTALS(open_requests_last_until_a_scan_no_longer_finds_them),
		WITH_TOTALS(any_number_of_peers_has_few_series_that_add_up),
		WITH_TOTALS(names_stay_text_and_none_passes_for_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
