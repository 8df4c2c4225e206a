/* Findings from made-up threads, over ten seconds. */
#include "unit/made_up_facts.h"

/* `expected` has their kinds in order, each followed by a space. */
static void assert_findings(const char *expected, const char *verdict)
{
	char found[256] = "";

	judge();
	foreach (finding, &findings)
		snprintf(found + strlen(found), sizeof(found) - strlen(found), "%s ",
			 kinds[finding->kind].name);
	assert_string_equal(found, expected);
	assert_string_equal(findings_verdict(findings.items, &summary), verdict);
}

static uint32_t first_culprit(size_t finding)
{
	return findings.items[finding].holders.processes[0].pid;
}

static void assert_says(size_t finding, const char *words)
{
	char *text = finding_text(&findings.items[finding], IN_UTC);

	if (!strstr(text, words))
		fail_msg("'%s' is not in '%s'", words, text);
	free(text);
}

TEST(no_thread_is_no_match)
{
	assert_findings("no-match ", "no-match");
}

TEST(an_idle_part_of_a_program_is_no_all_clear)
{
	thread(MS);
	notes.omissions = "its children were left out";
	assert_findings("no-match ", "no-match");
}

TEST(an_idle_server_has_no_finding)
{
	thread(0);
	assert_findings("", "no-waits");
}

TEST(a_large_share_of_microseconds_is_no_finding)
{
	struct thread_times *times = thread(20 * MS);

	waits(times, CAUSE_IDLE, 9000, 10 * NS_PER_US);
	waits(times, NEIGHBOUR, 1000, 100 * NS_PER_US);
	assert_findings("", "fine");
}

TEST(a_busy_server_s_many_idle_exits_are_no_finding)
{
	waits(thread(4000 * MS), CAUSE_IDLE, 200000, 15 * NS_PER_US);
	assert_findings("", "fine");
}

TEST(slow_idle_exits_are_one)
{
	waits(thread(500 * MS), CAUSE_IDLE, 2000, 400 * NS_PER_US);
	assert_findings("idle-exit ", "idle");
}

TEST(a_large_program_s_friction_is_no_finding)
{
	for (int i = 0; i < 64; i++)
		waits(thread(5000 * MS), i % 2 ? OWN : NEIGHBOUR, 50, 2 * MS);
	assert_findings("", "fine");
}

TEST(one_thread_that_is_held_up_is_not_hidden_by_the_rest)
{
	for (int i = 0; i < 64; i++)
		thread(5000 * MS);
	waits(thread(3000 * MS), NEIGHBOUR, 1000, 3 * MS);
	assert_findings("neighbours ", "neighbours");
}

TEST(a_light_server_s_slow_tail_is_a_finding)
{
	waits(thread(200 * MS), NEIGHBOUR, 150, 3 * MS);
	assert_findings("neighbours ", "neighbours");
}

TEST(own_threads_are_told_from_neighbours)
{
	struct thread_times *times = thread(2000 * MS);

	waits(times, OWN, 1000, 5 * MS);
	waits(times, NEIGHBOUR, 500, 4 * MS);
	assert_findings("own-threads neighbours ", "own-threads");
	assert_int_equal(findings.items[0].holders.process_count, 1);
	assert_int_equal(first_culprit(1), NEIGHBOUR);
}

TEST(threads_that_a_quota_lets_go_together_need_no_more_cpus)
{
	for (int i = 0; i < 16; i++) {
		struct thread_times *times = thread(50 * MS);

		waits(times, CAUSE_THROTTLED, 100, 40 * MS);
		waits(times, OWN, 100, 9 * MS);
	}
	assert_findings("throttled ", "throttled");
}

TEST(but_they_do_if_they_queue_for_as_long_as_they_are_throttled)
{
	for (int i = 0; i < 16; i++) {
		struct thread_times *times = thread(50 * MS);

		waits(times, CAUSE_THROTTLED, 100, 10 * MS);
		waits(times, OWN, 100, 9 * MS);
	}
	assert_findings("throttled own-threads ", "throttled");
}

TEST(one_stall_is_a_stall_and_no_more)
{
	struct thread_times *times = thread(500 * MS);

	waits(times, CAUSE_IDLE, 10000, 3 * NS_PER_US);
	waits(times, NEIGHBOUR, 1, 950 * MS);
	assert_findings("stall ", "stall");
	assert_int_equal(findings.items[0].ns, 950 * MS);
}

TEST(a_stall_and_a_steady_neighbour_each_have_their_culprit)
{
	struct thread_times *times = thread(500 * MS);

	waits(times, NEIGHBOUR, 1, 2000 * MS);
	waits(times, OTHER_NEIGHBOUR, 300, 3 * MS);
	assert_findings("stall neighbours ", "stall");
	assert_int_equal(first_culprit(0), NEIGHBOUR);
	assert_int_equal(first_culprit(1), OTHER_NEIGHBOUR);
}

TEST(waits_that_are_all_long_are_contention)
{
	waits(thread(200 * MS), NEIGHBOUR, 100, 90 * MS);
	assert_findings("neighbours ", "neighbours");
}

TEST(so_are_a_few_that_fill_the_time)
{
	waits(thread(200 * MS), NEIGHBOUR, 3, 3000 * MS);
	assert_findings("neighbours ", "neighbours");
}

TEST(a_thread_that_never_ran_is_starved)
{
	still_waits(thread(0), NEIGHBOUR, SPAN_NS);
	assert_findings("starved ", "starved");
	assert_int_equal(first_culprit(0), NEIGHBOUR);
}

TEST(moments_on_the_cpu_do_not_split_starvation)
{
	struct thread_times *times = thread(100 * MS);

	waits(times, NEIGHBOUR, 3, 950 * MS);
	still_waits(times, NEIGHBOUR, 400 * MS);
	assert_findings("starved ", "starved");
	assert_int_equal(findings.items[0].ns, 3250 * MS);
}

TEST(a_quota_s_long_waits_are_throttling)
{
	struct thread_times *times = thread(1000 * MS);

	waits(times, CAUSE_THROTTLED, 2, 90 * MS);
	still_waits(times, CAUSE_THROTTLED, 150 * MS);
	assert_findings("throttled ", "throttled");
}

TEST(a_thread_that_others_keep_out_has_not_used_up_a_budget)
{
	struct thread_times *times = thread(0);

	still_waits(times, NEIGHBOUR, 9500 * MS);
	add_time(times, CAUSE_BUDGET, 500 * MS, true);
	assert_findings("starved ", "starved");
}

TEST(a_real_time_loop_is_out_of_budget)
{
	waits(thread(8000 * MS), CAUSE_BUDGET, 10, 50 * MS);
	assert_findings("budget ", "budget");
}

TEST(pinning_follows_the_contention_that_it_explains)
{
	struct thread_times *times = thread(5000 * MS);

	waits(times, NEIGHBOUR, 1000, 4 * MS);
	times->blame.pinning.ns = 4000 * MS;
	assert_findings("neighbours pinned ", "neighbours");
}

TEST(interrupts_in_running_time_are_not_the_program_s_work)
{
	thread(SPAN_NS)->interrupted_ns = 6000 * MS;
	assert_findings("interrupts ", "interrupts");
}

TEST(nor_is_steal_time)
{
	thread(SPAN_NS)->stolen_ns = 4000 * MS;
	assert_findings("steal ", "steal");
}

TEST(a_thread_that_always_runs_is_cpu_bound)
{
	thread(0);
	thread(9900 * MS);
	assert_findings("cpu-bound ", "cpu-bound");
}

TEST(small_losses_do_not_make_such_a_thread_well)
{
	struct thread_times *times = thread(8800 * MS);

	waits(times, OWN, 6000, 200 * NS_PER_US);
	times->interrupted_ns = 1400 * MS;
	assert_findings("cpu-bound ", "cpu-bound");
}

TEST(two_costs_that_are_each_below_their_gate_add_up)
{
	struct thread_times *times = thread(5200 * MS);

	waits(times, OWN, 145000, 20 * NS_PER_US);
	waits(times, CAUSE_INTERRUPTS, 95000, 20 * NS_PER_US);
	assert_findings("interrupts ", "interrupts");
}

TEST(many_holders_of_a_lock_add_up)
{
	struct thread_times *times = thread(500 * MS);

	for (uint32_t i = 1; i <= 60; i++)
		blocked_by(times, (struct link){ .who = identity("holder", i, i) }, 1, 20 * MS);
	assert_findings("blocked ", "blocked");
	assert_says(0, "too many different threads");
	assert_int_equal(findings.items[0].ns, (60 - CHAINS_KEPT) * 20 * MS);
}

TEST(each_quota_has_its_own_finding)
{
	struct thread_times *times = thread(500 * MS);

	throttled_by(times, 1, 900 * MS);
	throttled_by(times, 12, 180 * MS);
	assert_findings("throttled throttled ", "throttled");
	assert_string_equal(findings.items[0].quota.cgroup, "/1.service");
	assert_int_equal(findings.items[0].ns, 900 * MS);
	assert_string_equal(findings.items[1].quota.cgroup, "/12.service");
	assert_int_equal(findings.items[1].ns, 180 * MS);
}

TEST(another_service_under_the_same_quota_is_not_the_program_s_own)
{
	struct thread_times *times = thread(100 * MS);
	const struct identity hog = identity("hog", 7, 12);
	const struct cpu_limit slice = quota_of(1);
	struct demand *demand = interval_follow(interval, &slice, START_NS);

	times->who = identity("app", 8, 11);
	throttled_by(times, 1, 4000 * MS);
	blame_add_holder(&demand->users, holder_key_of(&hog, false), 4900 * MS);
	blame_add_holder(&demand->users, holder_key_of(&times->who, false), 100 * MS);
	assert_findings("throttled ", "throttled");
	assert_false(findings.items[0].holders.processes[0].is_own);
	assert_true(findings.items[0].holders.processes[1].is_own);
	assert_says(0, "hog (7) in 12.service. So another program uses it up");
}

TEST(a_stall_costs_only_its_time_in_the_interval)
{
	struct thread_times *times = thread(500 * MS);

	add_time(times, NEIGHBOUR, 300 * MS, true);
	add_stall(times, NEIGHBOUR, span_ending_at(START_NS + 300 * MS, 5000 * MS));
	waits(times, NEIGHBOUR, 100, 2 * MS);
	assert_findings("stall ", "stall");
	assert_int_equal(findings.items[0].ns, 300 * MS);
	assert_says(0, "waited 5.0s for a CPU, until 09:59:50.300 UTC");
}

TEST(so_does_a_stop)
{
	struct thread_times *times = thread(0);
	struct chain_total total =
		blocks_of(times, (struct link){ .who = identity("kill", 1, 0) }, 1, 60000 * MS);

	total.activity = ACTIVITY_STOPPED;
	total.start_ns = START_NS + 2000 * MS - total.ns;
	spend(times, ACTIVITY_STOPPED, 2000 * MS);
	chain_totals_add(&times->chains, &total, false);
	assert_findings("blocked ", "blocked");
	assert_int_equal(findings.items[0].ns, 2000 * MS);
	assert_int_equal(findings.items[0].longest_ns, 60000 * MS);
}

TEST(stalls_that_found_no_room_are_no_all_clear)
{
	struct thread_times *times = thread(5000 * MS);

	add_time(times, CAUSE_UNKNOWN, 60 * MS, false);
	waits(times, CAUSE_IDLE, 100, NS_PER_US);
	times->ns[UNSENT_STALLS] = 1;
	assert_findings("unknown ", "unknown");
}

TEST(waiting_of_unknown_cause_is_no_all_clear)
{
	waits(thread(1000 * MS), CAUSE_UNKNOWN, 1000, 3 * MS);
	assert_findings("unknown ", "unknown");
}

TEST(quick_commits_are_no_disk_finding)
{
	for (int i = 0; i < 8; i++)
		spend(thread(200 * MS), ACTIVITY_DISK, 400 * MS);
	assert_findings("", "no-waits");
}

TEST(a_busy_thread_s_many_short_reads_are_one)
{
	spend(thread(2000 * MS), ACTIVITY_DISK, 7000 * MS);
	assert_findings("disk ", "disk");
}

TEST(reclaim_counts_as_memory_also_on_the_cpu)
{
	thread(3000 * MS)->reclaim_ns = 2000 * MS;
	assert_findings("memory ", "memory");
}

TEST(a_little_reclaim_and_the_reads_after_it_count_together)
{
	struct thread_times *times = thread(6500 * MS);

	spend(times, ACTIVITY_DISK, 1500 * MS);
	spend(times, ACTIVITY_MEMORY, 200 * MS);
	assert_findings("disk memory ", "disk");
}

TEST(a_cause_comes_before_the_blocks_that_it_led_to)
{
	struct thread_times *writer = thread(100 * MS);
	const struct link root = { .who = writer->who, .activity = ACTIVITY_DISK };

	spend(writer, ACTIVITY_DISK, 3000 * MS);
	writer->ns[PART_SLOW_DISK] = 3000 * MS;
	for (int i = 0; i < 4; i++)
		blocked_by(thread(100 * MS), root, 30, 100 * MS);
	assert_findings("disk blocked ", "disk");
	assert_int_equal(findings.items[1].threads, 4);
	assert_int_equal(findings.items[0].ns, 3000 * MS);
	assert_int_equal(findings.items[0].induced_ns, 12000 * MS);
}

TEST(two_faults_come_in_the_order_of_their_cost)
{
	struct thread_times *times = thread(500 * MS);

	waits(times, NEIGHBOUR, 500, 3 * MS);
	blocked_by(times, (struct link){ .activity = ACTIVITY_TIMER }, 10, 450 * MS);
	assert_findings("blocked neighbours ", "blocked");
}

TEST(a_few_short_blocks_are_no_finding)
{
	blocked_by(thread(500 * MS), (struct link){ .activity = ACTIVITY_TIMER }, 5, 15 * MS);
	assert_findings("", "no-waits");
}

TEST(a_lock_that_is_never_let_go_is_a_finding)
{
	struct thread_times *times = thread(0);

	spend(times, ACTIVITY_LOCK, SPAN_NS);
	times->open_block.ns = SPAN_NS;
	times->open_block.activity = ACTIVITY_LOCK;
	times->open_block.object = OBJECT_MUTEX;
	assert_findings("blocked ", "blocked");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(no_thread_is_no_match),
		CASE(an_idle_part_of_a_program_is_no_all_clear),
		CASE(an_idle_server_has_no_finding),
		CASE(a_large_share_of_microseconds_is_no_finding),
		CASE(a_busy_server_s_many_idle_exits_are_no_finding),
		CASE(slow_idle_exits_are_one),
		CASE(a_large_program_s_friction_is_no_finding),
		CASE(one_thread_that_is_held_up_is_not_hidden_by_the_rest),
		CASE(a_light_server_s_slow_tail_is_a_finding),
		CASE(own_threads_are_told_from_neighbours),
		CASE(threads_that_a_quota_lets_go_together_need_no_more_cpus),
		CASE(but_they_do_if_they_queue_for_as_long_as_they_are_throttled),
		CASE(one_stall_is_a_stall_and_no_more),
		CASE(a_stall_and_a_steady_neighbour_each_have_their_culprit),
		CASE(waits_that_are_all_long_are_contention),
		CASE(so_are_a_few_that_fill_the_time),
		CASE(a_thread_that_never_ran_is_starved),
		CASE(moments_on_the_cpu_do_not_split_starvation),
		CASE(a_quota_s_long_waits_are_throttling),
		CASE(a_thread_that_others_keep_out_has_not_used_up_a_budget),
		CASE(a_real_time_loop_is_out_of_budget),
		CASE(pinning_follows_the_contention_that_it_explains),
		CASE(interrupts_in_running_time_are_not_the_program_s_work),
		CASE(nor_is_steal_time),
		CASE(a_thread_that_always_runs_is_cpu_bound),
		CASE(small_losses_do_not_make_such_a_thread_well),
		CASE(two_costs_that_are_each_below_their_gate_add_up),
		CASE(many_holders_of_a_lock_add_up),
		CASE(each_quota_has_its_own_finding),
		CASE(another_service_under_the_same_quota_is_not_the_program_s_own),
		CASE(a_stall_costs_only_its_time_in_the_interval),
		CASE(so_does_a_stop),
		CASE(stalls_that_found_no_room_are_no_all_clear),
		CASE(waiting_of_unknown_cause_is_no_all_clear),
		CASE(quick_commits_are_no_disk_finding),
		CASE(a_busy_thread_s_many_short_reads_are_one),
		CASE(reclaim_counts_as_memory_also_on_the_cpu),
		CASE(a_little_reclaim_and_the_reads_after_it_count_together),
		CASE(a_cause_comes_before_the_blocks_that_it_led_to),
		CASE(two_faults_come_in_the_order_of_their_cost),
		CASE(a_few_short_blocks_are_no_finding),
		CASE(a_lock_that_is_never_let_go_is_a_finding),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
