/* Findings from made-up threads, over ten seconds. */
#include <stdio.h>

#include "base/units.h"
#include "explain/findings.h"
#include "unit/unit.h"

#define MS NS_PER_MS
#define SPAN_NS (10 * NS_PER_S)

enum {
	NEIGHBOUR = 100,
	OTHER_NEIGHBOUR,
	OWN,
};

static struct interval *interval;
static struct summary summary;
static struct findings findings;
static bool is_part;

static int start(void **state)
{
	(void)state;
	interval = interval_new();
	summary = summary_empty(SPAN_NS);
	is_part = false;
	return !interval;
}

static int clean_up(void **state)
{
	(void)state;
	findings_release(&findings);
	summary_release(&summary);
	interval_free(interval);
	return 0;
}

/* It runs for that long, and is idle in a poll for whatever nothing else takes. */
static struct thread_times *thread(uint64_t running_ns)
{
	struct thread_times *times = interval_thread(interval, interval->threads.count);

	times->ns[ACTIVITY_RUNNING] = running_ns;
	times->ns[ACTIVITY_POLL] = SPAN_NS - running_ns;
	return times;
}

static void spend(struct thread_times *times, enum activity activity, uint64_t ns)
{
	times->ns[activity] += ns;
	times->ns[ACTIVITY_POLL] -= ns;
}

/* `what` is a cause, or the pid of a holder. */
static void add_cause(struct blame *blame, int what, uint64_t ns)
{
	if (what < CAUSES)
		blame->ns[what] += ns;
	else
		blame_add_holder(blame, (struct holder_key){ .pid = what, .is_own = what == OWN },
				 ns);
}

static void add_time(struct thread_times *times, int what, uint64_t ns, bool is_slow)
{
	spend(times, ACTIVITY_WAITING, ns);
	add_cause(&times->blame, what, ns);
	times->slow_ns[what < CAUSES ? what : CAUSE_CONTENTION] += is_slow ? ns : 0;
	times->slow_own_ns += is_slow && what == OWN ? ns : 0;
}

static void waits(struct thread_times *times, int what, uint64_t count, uint64_t each_ns)
{
	add_time(times, what, count * each_ns, each_ns >= SLOW_WAIT_NS);
	summary.waits.count += count;
	summary.waits.max_ns = MAX(summary.waits.max_ns, each_ns);
	histogram_add(&summary.waits.fine, fine_bucket(each_ns), count);
	for (uint64_t i = 0; each_ns >= DEFAULT_STALL_NS && i < count; i++) {
		struct blame blame = blame_empty();

		add_cause(&blame, what, each_ns);
		stalls_add_wait(&times->stalls,
				(struct time_span){ i * each_ns, (i + 1) * each_ns }, &blame);
		blame_clear(&blame);
	}
}

static void still_waits(struct thread_times *times, int what, uint64_t ns)
{
	add_time(times, what, ns, true);
	add_cause(&times->open_blame, what, ns);
	times->open_ns = ns;
}

static void blocked_by(struct thread_times *times, struct named_link root, uint64_t count,
		       uint64_t each_ns)
{
	const struct blockage blockage = { count,    count * each_ns,	       each_ns, 1, 1,
					   { root }, .activity = ACTIVITY_LOCK };

	spend(times, ACTIVITY_LOCK, blockage.ns);
	blockages_add(&times->blockages, &blockage, false);
}

/* `kinds` has their names in order, each followed by a space. */
static void assert_findings(const char *kinds, const char *verdict)
{
	char found[256] = "";

	for (size_t i = 0; i < interval->threads.count; i++)
		assert_int_equal(summary_add(&summary, interval->threads.items[i]), 0);
	assert_int_equal(summary_finish(&summary), 0);
	assert_int_equal(blame_total_ns(&summary.blame), summary.ns[ACTIVITY_WAITING]);
	assert_int_equal(findings_of(&summary, is_part, &findings), 0);
	for (size_t i = 0; i < findings.count; i++)
		snprintf(found + strlen(found), sizeof(found) - strlen(found), "%s ",
			 finding_names[findings.items[i].kind]);
	assert_string_equal(found, kinds);
	assert_string_equal(findings_verdict(&findings, &summary), verdict);
}

static uint32_t first_culprit(size_t finding)
{
	return blame_sorted(&findings.items[finding].behind)[0]->key.pid;
}

TEST(no_thread_is_no_match)
{
	assert_findings("no-match ", "no-match");
}

TEST(an_idle_part_of_a_program_is_no_all_clear)
{
	thread(MS);
	is_part = true;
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
	assert_int_equal(findings.items[0].behind.holders.count, 1);
	assert_int_equal(first_culprit(1), NEIGHBOUR);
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

TEST(a_few_stalls_that_fill_the_time_are_both)
{
	waits(thread(200 * MS), NEIGHBOUR, 3, 3000 * MS);
	assert_findings("stall neighbours ", "stall");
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
	assert_findings("cpu-bound ", "no-waits");
}

TEST(small_losses_do_not_make_such_a_thread_well)
{
	struct thread_times *times = thread(8800 * MS);

	waits(times, NEIGHBOUR, 6000, 200 * NS_PER_US);
	times->interrupted_ns = 1400 * MS;
	assert_findings("cpu-bound ", "fine");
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
	assert_findings("disk ", "no-waits");
}

TEST(reclaim_counts_as_memory_also_on_the_cpu)
{
	thread(3000 * MS)->reclaim_ns = 2000 * MS;
	assert_findings("memory ", "no-waits");
}

TEST(a_little_reclaim_and_the_reads_after_it_count_together)
{
	struct thread_times *times = thread(6500 * MS);

	spend(times, ACTIVITY_DISK, 1500 * MS);
	spend(times, ACTIVITY_MEMORY, 200 * MS);
	assert_findings("disk memory ", "no-waits");
}

TEST(a_cause_comes_before_the_blocks_that_it_led_to)
{
	struct thread_times *writer = thread(100 * MS);
	const struct named_link root = { .who.is_selected = true, .activity = ACTIVITY_DISK };

	spend(writer, ACTIVITY_DISK, 3000 * MS);
	writer->ns[PART_SLOW_DISK] = 3000 * MS;
	for (int i = 0; i < 4; i++)
		blocked_by(thread(100 * MS), root, 30, 100 * MS);
	assert_findings("disk blocked ", "no-waits");
	assert_int_equal(findings.items[1].blockage->threads, 4);
}

TEST(two_faults_come_in_the_order_of_their_cost)
{
	struct thread_times *times = thread(500 * MS);

	waits(times, NEIGHBOUR, 500, 3 * MS);
	blocked_by(times, (struct named_link){ .activity = ACTIVITY_TIMER }, 10, 450 * MS);
	assert_findings("blocked neighbours ", "neighbours");
}

TEST(a_few_short_blocks_are_no_finding)
{
	blocked_by(thread(500 * MS), (struct named_link){ .activity = ACTIVITY_TIMER }, 5, 15 * MS);
	assert_findings("", "no-waits");
}

TEST(a_lock_that_is_never_let_go_is_a_finding)
{
	struct thread_times *times = thread(0);

	spend(times, ACTIVITY_LOCK, SPAN_NS);
	times->open_block_ns = SPAN_NS;
	times->open_block_activity = ACTIVITY_LOCK;
	assert_findings("blocked ", "no-waits");
}

/* Whatever the mix of causes, a thread that mostly waits in slow waits has a finding. */
TEST(heavy_waiting_is_never_an_all_clear)
{
	static const int causes[] = { NEIGHBOUR,   OWN,		  CAUSE_THROTTLED,
				      CAUSE_IDLE,  CAUSE_UNKNOWN, CAUSE_INTERRUPTS,
				      CAUSE_STEAL, CAUSE_BUDGET };
	uint64_t seed = 7;

	for (int round = 0; round < 2000; round++) {
		struct thread_times *times;

		clean_up(NULL);
		start(NULL);
		times = thread(next_random(&seed) % (5000 * MS));
		for (int part = 0; part < 10; part++) {
			uint64_t each_ns = (UINT64_C(1) << next_random(&seed) % 9) * MS;

			waits(times, causes[next_random(&seed) % ARRAY_SIZE(causes)],
			      512 * MS / each_ns * 9 / 10, each_ns);
		}
		assert_int_equal(summary_add(&summary, times) || summary_finish(&summary) ||
					 findings_of(&summary, false, &findings),
				 0);
		assert_non_null(findings_of_scheduler(&findings));
	}
}

static struct long_block block_by(enum wake_reason reason, enum wait_object object, int waker)
{
	return (struct long_block){ .activity = ACTIVITY_POLL,
				    .object = object,
				    .reason = reason,
				    .chain = { .length = 1, .links[0].activity = waker } };
}

TEST(a_client_never_holds_its_server_up)
{
	for (int waker = 0; waker <= PART_THROTTLED; waker++) {
		struct long_block block = block_by(WOKEN_BY_REQUEST, OBJECT_LISTENER, waker);

		block.was_mid_request = block.waker_was_asked = true;
		assert_false(block_holds_work_up(&block));
	}
}

TEST(news_from_a_slow_thread_holds_no_idle_event_loop_up)
{
	struct long_block block = block_by(WOKEN_BY_HANDOFF, OBJECT_LISTENER, PART_THROTTLED);

	assert_false(block_holds_work_up(&block));
	block.waker_was_asked = true;
	assert_true(block_holds_work_up(&block));
}

TEST(a_backend_does_unless_it_only_had_no_news)
{
	struct long_block block = block_by(WOKEN_BY_REPLY, OBJECT_OTHER, ACTIVITY_RUNNING);

	assert_true(block_holds_work_up(&block));
	block.chain.links[0].activity = ACTIVITY_POLL;
	assert_false(block_holds_work_up(&block));
}

TEST(a_sleeping_thread_holds_up_a_mutex_s_waiters_but_not_a_pool)
{
	struct long_block block = block_by(WOKEN_BY_HANDOFF, OBJECT_CONDITION, ACTIVITY_TIMER);

	assert_false(block_holds_work_up(&block));
	block.was_mid_request = true;
	assert_true(block_holds_work_up(&block));
	block = block_by(WOKEN_BY_HANDOFF, OBJECT_MUTEX, ACTIVITY_TIMER);
	assert_true(block_holds_work_up(&block));
	block.chain.links[0].was_idle = true;
	assert_false(block_holds_work_up(&block));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, start, clean_up)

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
		CASE(one_stall_is_a_stall_and_no_more),
		CASE(a_stall_and_a_steady_neighbour_each_have_their_culprit),
		CASE(waits_that_are_all_long_are_contention),
		CASE(a_few_stalls_that_fill_the_time_are_both),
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
		CASE(waiting_of_unknown_cause_is_no_all_clear),
		CASE(quick_commits_are_no_disk_finding),
		CASE(a_busy_thread_s_many_short_reads_are_one),
		CASE(reclaim_counts_as_memory_also_on_the_cpu),
		CASE(a_little_reclaim_and_the_reads_after_it_count_together),
		CASE(a_cause_comes_before_the_blocks_that_it_led_to),
		CASE(two_faults_come_in_the_order_of_their_cost),
		CASE(a_few_short_blocks_are_no_finding),
		CASE(a_lock_that_is_never_let_go_is_a_finding),
		CASE(heavy_waiting_is_never_an_all_clear),
		CASE(a_client_never_holds_its_server_up),
		CASE(news_from_a_slow_thread_holds_no_idle_event_loop_up),
		CASE(a_backend_does_unless_it_only_had_no_news),
		CASE(a_sleeping_thread_holds_up_a_mutex_s_waiters_but_not_a_pool),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
