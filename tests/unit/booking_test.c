/* Waits and blocks are booked to their threads once, and under the right limit. */
#include "unit/made_up_kernel.h"

enum {
	APP = 1,
	HOG,
	OTHER_HOG,
};

static struct wait_event wait_of(uint64_t start_ms, uint64_t end_ms)
{
	return (struct wait_event){ identities[APP],
				    start_ms * MS,
				    start_ms * MS,
				    end_ms * MS,
				    .weight_ns = (end_ms - start_ms) * MS,
				    .affinity = { 1 },
				    .kind = WAIT_PREEMPTED,
				    .rank = FAIR };
}

static void book(struct wait_event wait)
{
	assert_int_equal(book_wait(&booking, &wait, NULL), 0);
}

static void book_open(struct wait_event wait)
{
	const struct {
		struct thread_sample sample;
		struct wait_event wait;
	} scanned = { { identities[APP], wait.end_ns, APP, .activity = ACTIVITY_WAITING }, wait };

	assert_int_equal(book_sample(&booking, &scanned.sample), 0);
}

static uint64_t behind(const struct blame *blame, uint32_t tid)
{
	struct holder_key key = holder_key_of(&identities[tid], false);
	const struct holder *holder = hash_map_find(&blame->holders, &key);

	return holder ? holder->ns : 0;
}

TEST(a_short_wait_stands_for_its_weight)
{
	struct wait_event wait = wait_of(100, 102);

	switch_to(HOG, 0);
	wait.weight_ns = 16 * MS;
	book(wait);
	assert_int_equal(behind(&times_of(APP)->blame, HOG), 16 * MS);
	assert_int_equal(times_of(APP)->slow_ns[CAUSE_CONTENTION], 16 * MS);
	assert_null(times_of(APP)->stalls);
}

TEST(a_wait_that_was_blamed_while_open_is_booked_once_and_is_one_stall)
{
	join(APP, 0);
	switch_to(HOG, 0);
	book_open(wait_of(100, 400));
	assert_int_equal(blame_total_ns(&times_of(APP)->blame), 300 * MS);
	next_interval(400);
	switch_to(OTHER_HOG, 500);
	book(wait_of(100, 700));
	assert_int_equal(behind(&times_of(APP)->blame, HOG), 100 * MS);
	assert_int_equal(behind(&times_of(APP)->blame, OTHER_HOG), 200 * MS);
	assert_int_equal(times_of(APP)->stalls->counts[CAUSE_CONTENTION], 1);
	assert_int_equal(behind(&times_of(APP)->stalls->blame, HOG), 400 * MS);
	/* A scan that saw it just before its end adds nothing. */
	book_open(wait_of(100, 690));
	assert_int_equal(blame_total_ns(&times_of(APP)->blame), 300 * MS);
}

static void throttle(uint64_t cgroup, uint64_t start_ms, uint64_t end_ms)
{
	struct wait_event wait = wait_of(start_ms, end_ms);

	wait.throttled_ns = wait.weight_ns;
	wait.flags = WAIT_BEGAN_THROTTLED;
	wait.limit = quota_of(cgroup);
	book(wait);
}

TEST(each_limit_keeps_its_own_time)
{
	const struct throttles *throttles;

	throttle(1, 50, 100);
	throttle(1, 160, 200);
	throttle(12, 290, 300);
	throttles = &times_of(APP)->throttles;
	assert_int_equal(throttles->count, 2);
	assert_int_equal(throttles->items[0].ns, 90 * MS);
	assert_int_equal(throttles->items[0].stalls, 1);
	assert_int_equal(throttles->items[1].limit.cgroup, 12);
	assert_int_equal(throttles->items[1].ns, 10 * MS);
	assert_int_equal(members.interval->demands.count, 2);
}

TEST(long_waits_are_not_held_against_the_sampler)
{
	switch_to(HOG, 0);
	for (uint64_t i = 0; i < 100; i++)
		book(wait_of(100 * i, 100 * i + 90));
	assert_int_equal(booking.sampled_work, 0);
	book(wait_of(10000, 10001));
	assert_true(booking.sampled_work > 0 && booking.sampled_work < booking.other_work);
}

static struct block_record block_behind_a_waiter(void)
{
	struct block_record record = {
		.who = identities[APP],
		.block = { 100 * MS, 400 * MS, .activity = ACTIVITY_LOCK, .object = OBJECT_MUTEX,
			   .reason = WOKEN_BY_HANDOFF },
		.waker = identities[OTHER_HOG],
		.wakers_time[ACTIVITY_WAITING] = 290 * MS >> CHECKPOINT_SHIFT,
		.wait_from_ns = 105 * MS,
		.wait_us = 290000,
	};

	return record;
}

TEST(a_waker_s_wait_is_blamed_from_the_logs)
{
	const struct block_record record = block_behind_a_waiter();
	const struct link *root;

	switch_to(HOG, 0);
	assert_int_equal(book_block(&booking, &record), 0);
	root = chain_root(&times_of(APP)->chains.items[0].chain);
	assert_int_equal(root->cause, CAUSE_CONTENTION);
	assert_int_equal(root->behind.pid, HOG);
}

TEST(a_block_outside_the_selection_makes_no_member)
{
	struct block_record record = block_behind_a_waiter();

	record.who.is_selected = false;
	assert_int_equal(book_block(&booking, &record), 0);
	assert_int_equal(members.map.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_short_wait_stands_for_its_weight),
		CASE(a_wait_that_was_blamed_while_open_is_booked_once_and_is_one_stall),
		CASE(each_limit_keeps_its_own_time),
		CASE(long_waits_are_not_held_against_the_sampler),
		CASE(a_waker_s_wait_is_blamed_from_the_logs),
		CASE(a_block_outside_the_selection_makes_no_member),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
