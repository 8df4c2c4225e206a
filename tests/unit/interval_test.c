/* Joining intervals, and summing the threads that have ended. */
#include "explain/reports.h"
#include "unit/made_up_facts.h"

static struct interval *second_of(uint64_t second)
{
	struct interval *part = interval_new();

	part->table = table_new();
	table_totals(part->table)->start_ns = START_NS + second * NS_PER_S;
	table_totals(part->table)->end_ns = START_NS + (second + 1) * NS_PER_S;
	return part;
}

/* A thread is on a lock for the first `seconds` of the period, and has been for `before_ns`. */
static uint64_t cost_in_a_period(uint64_t seconds, uint64_t before_ns)
{
	interval_free(interval);
	interval = interval_new();
	for (uint64_t second = 0; second < 10; second++) {
		struct interval *part = second_of(second);
		struct thread_times *times = interval_thread(part, 1);
		struct chain_total total =
			blocks_of(times, (struct link){ .who = identity("holder", 2, 0) }, 1,
				  seconds * NS_PER_S + before_ns);

		/* It is on a lock afterwards too, but idle. */
		times->ns[ACTIVITY_LOCK] = NS_PER_S;
		total.start_ns -= before_ns;
		if (second + 1 == seconds)
			chain_totals_add(&times->chains, &total, false);
		assert_int_equal(interval_append(interval, part), 0);
		interval_free(part);
	}
	judge();
	assert_int_equal(findings.count, 1);
	return findings.items[0].ns;
}

TEST(a_block_over_several_intervals_counts_whole_in_their_sum)
{
	assert_int_equal(cost_in_a_period(3, 0), 3 * NS_PER_S);
}

TEST(but_not_its_part_before_the_first)
{
	assert_int_equal(cost_in_a_period(3, 50 * NS_PER_S), 3 * NS_PER_S);
}

static void add_ended_threads(void)
{
	for (uint32_t i = 0; i < 3000; i++) {
		struct thread_times *times = interval_thread(interval, i);
		struct key ids = { .pid = 10 + i % 3, .tid = 100 + i };

		times->who = identity(i % 3 ? "web" : "db", ids.tid, 0);
		times->who.pid = ids.pid;
		snprintf(times->who.comm, COMM_SIZE, "pool-%u", i % 300);
		times->has_ended = i % 100;
		times->ns[ACTIVITY_RUNNING] = i == 1 ? SPAN_NS : MS;
		times->ns[ACTIVITY_WAITING] = 2 * MS;
		add_cause(&times->blame, i % 3 ? NEIGHBOUR : CAUSE_STEAL, 2 * MS);
		row_add_waits(table_row(interval->table, &ids), 1, 2 * MS, 2 * MS, 2 * MS);
	}
}

static void assert_same_reports(enum key_field key, size_t most_threads)
{
	const struct reports_opts opts = { &made_up_names, .keys = { { key }, 1 } };
	struct interval *whole = interval_new();
	struct reports *before, *after;

	add_ended_threads();
	assert_int_equal(interval_append(whole, interval), 0);
	assert_int_equal(interval_fold(interval, &interval->table, KEY_BIT(key)), 0);
	assert_true(interval->threads.count <= most_threads);
	assert_int_equal(reports_new(whole, &opts, &before), 0);
	assert_int_equal(reports_new(interval, &opts, &after), 0);
	assert_int_equal(after->count, before->count);
	for (size_t i = 0; i < before->count; i++) {
		const struct report *a = before->items[i],
				    *b = key_map_find(&after->map, &a->entry.key);

		assert_int_equal(b->summary.threads, a->summary.threads);
		assert_int_equal(b->summary.waits.count, a->summary.waits.count);
		assert_memory_equal(b->summary.ns, a->summary.ns, sizeof(a->summary.ns));
		assert_memory_equal(b->summary.blame.ns, a->summary.blame.ns,
				    sizeof(a->summary.blame.ns));
		assert_int_equal(b->findings.count, a->findings.count);
	}
	reports_free(before);
	reports_free(after);
	interval_free(whole);
}

/* Thirty have not ended, and one lived for long. */
TEST(folding_changes_no_answer_by_workload)
{
	assert_same_reports(KEY_WORKLOAD, 31 + 2);
}

TEST(nor_by_pid)
{
	assert_same_reports(KEY_PID, 31 + 3);
}

TEST(nor_by_thread_name)
{
	assert_same_reports(KEY_COMM, 31 + 300);
}

TEST(a_flood_of_names_and_cgroups_is_folded_into_few_sums_that_keep_all_time)
{
	const uint32_t flood = 20000;
	struct table *table = interval->table;

	for (uint32_t tid = 1; tid <= flood; tid++) {
		struct thread_times *times = interval_thread(interval, tid);
		char name[COMM_SIZE];

		snprintf(name, sizeof(name), "job%u", tid);
		times->who = identity(name, tid, tid);
		times->ns[ACTIVITY_RUNNING] = MS;
		times->has_ended = true;
		row_add_waits(table_row(table, &(struct key){ .pid = tid, .tid = tid }), 1, 1, 1,
			      1);
	}
	assert_int_equal(interval_fold(interval, &interval->table, 0), 0);
	assert_in_range(interval->threads.count, 1, 1025);
	assert_int_equal(table_hits(interval->table), flood);
	sum_up();
	assert_int_equal(summary.threads, flood);
	assert_int_equal(summary.ns[ACTIVITY_RUNNING], flood * MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_block_over_several_intervals_counts_whole_in_their_sum),
		CASE(but_not_its_part_before_the_first),
		CASE(folding_changes_no_answer_by_workload),
		CASE(a_flood_of_names_and_cgroups_is_folded_into_few_sums_that_keep_all_time),
		CASE(nor_by_pid),
		CASE(nor_by_thread_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
