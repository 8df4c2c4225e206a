/* From threads' accounts to intervals, however late the reader is. */
#include "unit/made_up_kernel.h"

static void settle(uint64_t ms)
{
	assert_int_equal(members_settle(&members, ms * MS), 0);
}

static void assert_ms(uint32_t tid, enum activity activity, uint64_t ms)
{
	assert_int_equal((times_of(tid)->ns[activity] + MS / 2) / MS, ms);
}

static void sample(uint32_t tid, uint32_t thread, enum activity activity, uint64_t ms,
		   bool is_first)
{
	const struct thread_sample seen = { identities[tid], ms * MS, thread,
					    .activity = activity };

	assert_int_equal(members_take_sample(&members, &seen, is_first), 0);
}

TEST(an_interval_has_what_ended_in_it_and_what_goes_on)
{
	join(1, 100);
	enter(1, ACTIVITY_WAITING, 300);
	enter(1, ACTIVITY_RUNNING, 400);
	settle(1000);
	assert_ms(1, ACTIVITY_POLL, 200);
	assert_ms(1, ACTIVITY_WAITING, 100);
	assert_ms(1, ACTIVITY_RUNNING, 600);
	next_interval(1000);
	enter(1, ACTIVITY_LOCK, 1500);
	announce(RECORD_LEFT, 1, 1600);
	settle(2000);
	assert_ms(1, ACTIVITY_RUNNING, 500);
	assert_int_equal(lifetime_ns(times_of(1)->ns), 600 * MS);
}

/* The thread goes on switching between the end of each interval and the reading of its account. */
TEST(a_late_reader_loses_nothing)
{
	uint64_t seed = 1, ms = 0, end_ms = 0, sum[COUNTERS] = { 0 };

	join(1, 0);
	for (int round = 0; round <= 500; round++) {
		uint64_t start_ms = end_ms, late_ms = round < 500 ? next_random(&seed) % 3000 : 0;

		end_ms = ms + 1 + next_random(&seed) % 1000;
		while (ms + 50 < end_ms + late_ms)
			enter(1, next_random(&seed) % 3, ms += next_random(&seed) % 50);
		ms = MAX(ms, end_ms);
		settle(end_ms);
		assert_in_range(lifetime_ns(times_of(1)->ns), (end_ms - start_ms) * MS - ACTIVITIES,
				(end_ms - start_ms) * MS + ACTIVITIES);
		for (int counter = 0; counter < COUNTERS; counter++)
			sum[counter] += times_of(1)->ns[counter];
		next_interval(end_ms);
	}
	enter(1, ACTIVITY_POLL, end_ms);
	assert_memory_equal(sum, accounts[1].ns, sizeof(sum));
}

TEST(a_poll_that_turns_out_a_sleep_takes_nothing_from_running)
{
	join(1, 0);
	settle(9000);
	next_interval(9000);
	accounts[1].activity = ACTIVITY_TIMER;
	enter(1, ACTIVITY_RUNNING, 9500);
	settle(10000);
	assert_ms(1, ACTIVITY_RUNNING, 500);
	assert_ms(1, ACTIVITY_TIMER, 500);
}

TEST(a_thread_without_an_event_has_done_one_thing_since_the_attach)
{
	sample(1, NO_THREAD, ACTIVITY_STOPPED, 1, true);
	settle(1000);
	assert_ms(1, ACTIVITY_STOPPED, 1000);
	assert_int_equal(times_of(1)->open_block.ns, 1000 * MS);
}

TEST(an_account_that_opens_after_a_scan_counts_from_then)
{
	sample(1, NO_THREAD, ACTIVITY_RUNNING, 5000, false);
	join(1, 5000);
	enter(1, ACTIVITY_RUNNING, 5000);
	settle(5400);
	assert_ms(1, ACTIVITY_RUNNING, 400);
}

TEST(a_dead_thread_gains_nothing_from_the_next_owner_of_its_account)
{
	join(1, 0);
	enter(1, ACTIVITY_RUNNING, 0);
	sample(1, 1, ACTIVITY_RUNNING, 500, false);
	settle(1000);
	next_interval(1000);
	identities[1].kernel_tid = 2;
	settle(2000);
	assert_int_equal(lifetime_ns(times_of(1)->ns), 0);
}

TEST(a_thread_that_no_scan_finds_ran_on_only_if_a_cpu_has_it)
{
	for (uint32_t tid = 1; tid <= 2; tid++) {
		join(tid, 0);
		enter(tid, ACTIVITY_RUNNING, 100);
		members_find(&members, tid)->seen_ns = 0;
	}
	cpu_log.running_tid = 2;
	assert_int_equal(members_end_scan(&members, 300 * MS), 0);
	assert_ms(1, ACTIVITY_RUNNING, 0);
	assert_ms(2, ACTIVITY_RUNNING, 200);
}

/* At 900 ms, a scan finds what the thread has been doing for 10 ms. Its account has missed that. */
static void surprise(uint32_t tid, enum activity activity)
{
	const struct thread_sample seen = {
		identities[tid],	  900 * MS,	  tid, .activity = activity,
		.account_is_stale = true, .age_us = 10000
	};

	assert_int_equal(members_take_sample(&members, &seen, false), 0);
}

TEST(a_wait_whose_end_was_not_seen_does_not_become_a_run)
{
	join(1, 0);
	enter(1, ACTIVITY_WAITING, 100);
	surprise(1, ACTIVITY_RUNNING);
	settle(1000);
	assert_ms(1, ACTIVITY_WAITING, 790);
	assert_ms(1, ACTIVITY_RUNNING, 110);
}

TEST(nor_a_sleep_a_wait)
{
	join(1, 0);
	surprise(1, ACTIVITY_WAITING);
	settle(1000);
	assert_ms(1, ACTIVITY_POLL, 890);
	assert_ms(1, ACTIVITY_WAITING, 110);
}

TEST(a_run_whose_end_was_not_seen_does_not_go_on)
{
	for (uint32_t tid = 1; tid <= 2; tid++) {
		join(tid, 0);
		enter(tid, ACTIVITY_RUNNING, 100 * tid);
		switch_to(tid, 100 * tid)->flags = tid == 2 ? SWITCH_AFTER_GAP : 0;
	}
	settle(1000);
	assert_ms(1, ACTIVITY_RUNNING, 0);
	assert_ms(1, ACTIVITY_OTHER, 900);
	assert_ms(2, ACTIVITY_RUNNING, 800);
}

TEST(a_deadline_thread_s_yield_is_not_credited_early)
{
	identities[1].policy = POLICY_DEADLINE;
	join(1, 0);
	enter(1, ACTIVITY_RUNNING, 0);
	enter(1, ACTIVITY_TIMER, 300);
	enter(1, ACTIVITY_WAITING, 2000);
	settle(1000);
	assert_ms(1, ACTIVITY_RUNNING, 300);
	assert_ms(1, ACTIVITY_TIMER, 700);
}

TEST(waits_that_found_no_room_have_an_unknown_cause)
{
	join(1, 0);
	enter(1, ACTIVITY_WAITING, 0);
	enter(1, ACTIVITY_RUNNING, 80);
	accounts[1].ns[PART_UNSENT] = 80 * MS;
	accounts[1].ns[UNSENT_STALLS] = 1;
	settle(1000);
	assert_int_equal(times_of(1)->blame.ns[CAUSE_UNKNOWN], 80 * MS);
	assert_int_equal(times_of(1)->ns[UNSENT_STALLS], 1);
}

TEST(a_thread_that_has_gone_is_marked_after_a_scan_and_its_tid_is_free)
{
	const struct thread_times *first;

	join(1, 0);
	announce(RECORD_LEFT, 1, 100);
	first = times_of(1);
	assert_int_equal(members_end_scan(&members, 50 * MS), 0);
	assert_false(first->has_ended);
	assert_int_equal(members_end_scan(&members, 200 * MS), 0);
	assert_true(first->has_ended);
	assert_int_equal(members.ended, 1);
	assert_null(members_find(&members, 1));
	join(1, 300);
	assert_ptr_not_equal(times_of(1), first);
}

TEST(a_sleeper_that_cgroup_v1_freezes_is_stopped_between_the_scans_that_find_it_so)
{
	join(1, 0);
	sample(1, 1, ACTIVITY_POLL, 100, false);
	for (uint64_t ms = 200; ms <= 600; ms += 200)
		sample(1, 1, ACTIVITY_STOPPED, ms, false);
	sample(1, 1, ACTIVITY_POLL, 800, false);
	settle(1000);
	assert_ms(1, ACTIVITY_STOPPED, 400);
	assert_ms(1, ACTIVITY_POLL, 600);
	next_interval(1000);
	settle(2000);
	assert_ms(1, ACTIVITY_STOPPED, 0);
}

TEST(a_thread_that_ran_between_two_scans_was_not_frozen_all_that_time)
{
	join(1, 0);
	sample(1, 1, ACTIVITY_STOPPED, 200, false);
	enter(1, ACTIVITY_RUNNING, 300);
	enter(1, ACTIVITY_POLL, 400);
	sample(1, 1, ACTIVITY_STOPPED, 600, false);
	sample(1, 1, ACTIVITY_POLL, 800, false);
	settle(1000);
	assert_ms(1, ACTIVITY_STOPPED, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(an_interval_has_what_ended_in_it_and_what_goes_on),
		CASE(a_late_reader_loses_nothing),
		CASE(a_poll_that_turns_out_a_sleep_takes_nothing_from_running),
		CASE(a_thread_without_an_event_has_done_one_thing_since_the_attach),
		CASE(an_account_that_opens_after_a_scan_counts_from_then),
		CASE(a_dead_thread_gains_nothing_from_the_next_owner_of_its_account),
		CASE(a_thread_that_no_scan_finds_ran_on_only_if_a_cpu_has_it),
		CASE(a_wait_whose_end_was_not_seen_does_not_become_a_run),
		CASE(nor_a_sleep_a_wait),
		CASE(a_run_whose_end_was_not_seen_does_not_go_on),
		CASE(a_deadline_thread_s_yield_is_not_credited_early),
		CASE(waits_that_found_no_room_have_an_unknown_cause),
		CASE(a_thread_that_has_gone_is_marked_after_a_scan_and_its_tid_is_free),
		CASE(a_sleeper_that_cgroup_v1_freezes_is_stopped_between_the_scans_that_find_it_so),
		CASE(a_thread_that_ran_between_two_scans_was_not_frozen_all_that_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
