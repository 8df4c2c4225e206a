/* Idle or blocked, and the chains, from made-up blocks. Times are in milliseconds. */
#include "explain/blocks.h"
#include "unit/made_up_facts.h"

enum {
	APP = 1,
	CACHE,
	STORE,
};

static struct block_judge block_judge;
static struct chain_total total;

static int reset(void **state)
{
	(void)state;
	block_judge_release(&block_judge);
	block_judge = block_judge_empty(&made_up_names);
	return 0;
}

/* From 1000 to 1400. Each thread is a service of its own, and the waker did one thing meanwhile. */
static struct block_fact block_of(uint32_t tid, enum wait_object object, enum wake_reason reason,
				  uint32_t waker, int wakers_counter)
{
	struct block_fact fact = {
		.record = { .who = identity("thread", tid, tid),
			    .waker = identity("thread", waker, waker),
			    .block = { 1000 * MS, 1400 * MS, .lock_word = tid, .waker_tid = waker,
				       .activity =
					       object == OBJECT_MUTEX || object == OBJECT_CONDITION
						       ? ACTIVITY_LOCK
						       : ACTIVITY_POLL,
				       .object = object, .reason = reason } },
		.wait_cause = CAUSE_UNKNOWN,
	};

	fact.record.wakers_time[wakers_counter] = 400 * MS >> CHECKPOINT_SHIFT;
	if (wakers_counter == PART_THROTTLED)
		fact.record.wakers_time[ACTIVITY_WAITING] = fact.record.wakers_time[PART_THROTTLED];
	return fact;
}

static int counts(struct block_fact fact)
{
	return block_judge_take(&block_judge, &fact, &total);
}

TEST(a_client_never_holds_its_server_up)
{
	for (int counter = 0; counter <= PART_THROTTLED; counter++) {
		struct block_fact fact =
			block_of(APP, OBJECT_LISTENER, WOKEN_BY_REQUEST, CACHE, counter);

		fact.record.block.was_mid_request = true;
		fact.record.wakers_block =
			(struct long_block){ .end_ns = 1001 * MS, .waker_tid = APP };
		assert_int_equal(counts(fact), 0);
		assert_false(block_judge_counted(&block_judge, APP));
	}
}

TEST(news_from_a_slow_thread_holds_no_idle_event_loop_up)
{
	struct block_fact fact =
		block_of(APP, OBJECT_LISTENER, WOKEN_BY_HANDOFF, CACHE, PART_THROTTLED);

	assert_int_equal(counts(fact), 0);
	fact.record.wakers_block = (struct long_block){ .end_ns = 1000 * MS, .waker_tid = APP };
	assert_int_equal(counts(fact), 1);
	assert_true(block_judge_counted(&block_judge, APP));
	assert_int_equal(chain_root(&total.chain)->cause, CAUSE_THROTTLED);
}

TEST(a_backend_does_unless_it_only_had_no_news)
{
	assert_int_equal(
		counts(block_of(APP, OBJECT_OTHER, WOKEN_BY_REPLY, CACHE, ACTIVITY_RUNNING)), 1);
	assert_int_equal(counts(block_of(APP, OBJECT_OTHER, WOKEN_BY_REPLY, CACHE, ACTIVITY_POLL)),
			 0);
}

TEST(nor_does_a_busy_one_that_pushes_to_a_subscriber)
{
	struct block_fact fact =
		block_of(APP, OBJECT_OTHER, WOKEN_BY_REPLY, CACHE, ACTIVITY_RUNNING);

	fact.record.block.is_news = true;
	assert_int_equal(counts(fact), 0);
}

TEST(a_sleeping_thread_holds_up_a_mutex_s_waiters_but_not_a_pool)
{
	struct block_fact fact =
		block_of(APP, OBJECT_CONDITION, WOKEN_BY_HANDOFF, CACHE, ACTIVITY_TIMER);

	assert_int_equal(counts(fact), 0);
	fact.record.block.was_mid_request = true;
	assert_int_equal(counts(fact), 1);
	assert_int_equal(
		counts(block_of(APP, OBJECT_MUTEX, WOKEN_BY_HANDOFF, CACHE, ACTIVITY_TIMER)), 1);
}

TEST(workers_that_queue_for_their_turn_to_accept_are_idle)
{
	struct block_fact fact =
		block_of(APP, OBJECT_MUTEX, WOKEN_BY_HANDOFF, CACHE, ACTIVITY_POLL);

	assert_int_equal(counts(fact), 1);
	fact.record.wakers_block = (struct long_block){ .end_ns = 1399 * MS,
							.activity = ACTIVITY_POLL,
							.object = OBJECT_LISTENER,
							.reason = WOKEN_BY_REQUEST };
	assert_int_equal(counts(fact), 0);
}

TEST(a_helper_of_a_program_that_is_held_up_only_lacks_work)
{
	struct block_fact fact =
		block_of(APP, OBJECT_CONDITION, WOKEN_BY_HANDOFF, CACHE, ACTIVITY_DISK);

	assert_int_equal(counts(fact), 1);
	fact.record.waker.cgroup = APP;
	assert_int_equal(counts(fact), 0);
}

TEST(nobody_waits_for_work_on_a_full_pipe_or_a_kernel_lock)
{
	struct block_fact fact =
		block_of(APP, OBJECT_CONDITION, WOKEN_BY_HANDOFF, CACHE, ACTIVITY_TIMER);

	assert_int_equal(counts(fact), 0);
	fact.record.block.object = OBJECT_KERNEL_LOCK;
	fact.record.block.activity = ACTIVITY_LOCK;
	assert_int_equal(counts(fact), 1);
	assert_int_equal(total.activity, LINK_KERNEL_LOCK);
	fact.record.block.object = OBJECT_OUTPUT;
	fact.record.block.activity = ACTIVITY_POLL;
	assert_int_equal(counts(fact), 1);
	assert_int_equal(total.activity, LINK_PIPE);
	assert_int_equal(total.ns, 400 * MS);
}

TEST(a_block_s_length_is_as_measured_and_its_cost_what_the_waker_explains)
{
	struct block_fact fact =
		block_of(APP, OBJECT_CONDITION, WOKEN_BY_HANDOFF, CACHE, ACTIVITY_DISK);

	fact.record.wakers_time[ACTIVITY_DISK] = 1000;
	assert_int_equal(counts(fact), 1);
	assert_int_equal(total.longest_ns, 400 * MS);
	assert_int_equal(total.ns, HANDOFF_FACTOR * 1000 << CHECKPOINT_SHIFT);
}

TEST(a_chain_goes_on_through_threads_that_are_not_selected)
{
	struct block_fact cache =
		block_of(CACHE, OBJECT_MUTEX, WOKEN_BY_HANDOFF, STORE, ACTIVITY_WAITING);
	struct block_fact app = block_of(APP, OBJECT_MUTEX, WOKEN_BY_HANDOFF, CACHE, ACTIVITY_LOCK);

	cache.record.who.is_selected = false;
	cache.wait_cause = CAUSE_STEAL;
	app.record.wakers_block = cache.record.block;
	assert_int_equal(counts(cache), 0);
	assert_int_equal(counts(app), 1);
	assert_int_equal(total.chain.length, 2);
	assert_int_equal(chain_root(&total.chain)->who.tid, STORE);
	assert_int_equal(chain_root(&total.chain)->cause, CAUSE_STEAL);
	/* A later block of the waker, whose record was lost, is not taken for that one. */
	app.record.wakers_block.end_ns++;
	assert_int_equal(counts(app), 1);
	assert_int_equal(total.chain.length, 1);
}

TEST(its_memory_is_bounded_and_keeps_the_latest)
{
	for (uint32_t tid = 10; tid < 20000; tid++) {
		struct block_fact fact =
			block_of(tid, OBJECT_MUTEX, WOKEN_BY_HANDOFF, STORE, ACTIVITY_TIMER);

		fact.record.block.end_ns += tid * MS;
		assert_int_equal(counts(fact), 1);
		assert_true(tid < 1000 || block_judge_counted(&block_judge, tid - 900));
	}
	assert_true(block_judge.last_blocks.count <= 4096);
}

#undef CASE
#define CASE(name) cmocka_unit_test_setup_teardown(name, reset, reset)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_client_never_holds_its_server_up),
		CASE(news_from_a_slow_thread_holds_no_idle_event_loop_up),
		CASE(a_backend_does_unless_it_only_had_no_news),
		CASE(nor_does_a_busy_one_that_pushes_to_a_subscriber),
		CASE(a_sleeping_thread_holds_up_a_mutex_s_waiters_but_not_a_pool),
		CASE(workers_that_queue_for_their_turn_to_accept_are_idle),
		CASE(a_helper_of_a_program_that_is_held_up_only_lacks_work),
		CASE(nobody_waits_for_work_on_a_full_pipe_or_a_kernel_lock),
		CASE(a_block_s_length_is_as_measured_and_its_cost_what_the_waker_explains),
		CASE(a_chain_goes_on_through_threads_that_are_not_selected),
		CASE(its_memory_is_bounded_and_keeps_the_latest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
