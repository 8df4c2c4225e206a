/* Sums of requests, and the gates on their parts. */
#include "unit/made_up_service.h"

enum {
	ROUNDS = 300
};

static const struct holdup *holdup_like(const struct latencies *latencies,
					const struct holdup *other)
{
	foreach (holdup, &latencies->holdups)
		if (!memcmp(&holdup->slice.key, &other->slice.key, sizeof(other->slice.key)))
			return holdup;
	fail_msg("no holdup of %s", part_name(other->slice.key.part));
	return other;
}

static void assert_alike(const struct latencies *merged, const struct latencies *all,
			 enum request_group group)
{
	struct profile ours, theirs;

	latencies_profile(merged, group, &ours);
	latencies_profile(all, group, &theirs);
	assert_int_equal(merged->holdups.count, all->holdups.count);
	foreach (holdup, &all->holdups) {
		const struct holdup *same = holdup_like(merged, holdup);

		assert_int_equal(same->slice.ns, holdup->slice.ns);
		assert_int_equal(same->requests, holdup->requests);
		assert_int_equal(same->worst_ns, holdup->worst_ns);
		assert_int_equal(span_length(same->slice.longest),
				 span_length(holdup->slice.longest));
		assert_int_equal(ours.ns[same - merged->holdups.items],
				 theirs.ns[holdup - all->holdups.items]);
	}
}

TEST(a_merge_equals_adding_all_to_one)
{
	uint64_t seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		struct latencies all = { 0 }, merged = { 0 }, parts[3] = { 0 };

		for (uint64_t count = next_random(&seed) % 60; count; count--) {
			uint64_t same = seed;

			add_random_requests(&all, &same);
			add_random_requests(&parts[count % ARRAY_SIZE(parts)], &seed);
		}
		for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
			assert_int_equal(latencies_merge(&merged, &parts[i]), 0);
			latencies_release(&parts[i]);
		}
		assert_int_equal(merged.count, all.count);
		for (unsigned int permille = 100; permille <= 1000; permille += 100)
			assert_int_equal(latencies_percentile(&merged, permille),
					 latencies_percentile(&all, permille));
		assert_alike(&merged, &all, TYPICAL);
		assert_alike(&merged, &all, SLOWEST);
		latencies_release(&merged);
		latencies_release(&all);
	}
}

TEST(a_hold_keeps_its_reason_when_its_peers_are_too_many)
{
	for (uint64_t client = 0; client < 10 * HOLDUPS_KEPT; client++) {
		struct slice slice = { .key = { .peer.address = { 1, client },
						.detail = HOLD_NAGLE,
						.part = IN_NETWORK },
				       .ns = 40 * MS };

		add_requests(&summary.service.requests, 1, &slice, 1);
	}
	assert_int_equal(summary.service.requests.holdups.count, HOLDUPS_KEPT + 1);
	thread(0);
	judge();
	assert_int_equal(findings.count, 1);
	assert_int_equal(findings.items[0].hold_reason, HOLD_NAGLE);
}

/* A hundred quick requests of the threads called "app", each with 200 us on a lock. */
static void serve_with_a_little_locking(void)
{
	struct slice slices[] = {
		{ .key.part = IN_WORK, .ns = 300 * NS_PER_US },
		{ .key.part = IN_LOCK,
		  .ns = 200 * NS_PER_US,
		  .longest = { START_NS, START_NS + 1 },
		  .thread = identity("app", 1000, 0) },
	};

	add_requests(&summary.service.requests, 100 * SPAN_NS / NS_PER_S, slices, 2);
}

static size_t findings_beside_a_chain_of(const char *name)
{
	struct thread_times *blocked = thread(0);

	blocked->who = identity(name, 1001, 0);
	blocked_by(blocked, (struct link){ identity("holder", 7, 0), .ns = 300 * MS }, 2, 300 * MS);
	serve_with_a_little_locking();
	judge();
	return findings.count;
}

TEST(a_lock_that_the_workers_wait_long_for_is_felt)
{
	assert_int_equal(findings_beside_a_chain_of("app"), 1);
}

TEST(a_lock_that_only_a_background_thread_waits_long_for_is_not)
{
	assert_int_equal(findings_beside_a_chain_of("refresher"), 0);
}

TEST(nor_is_one_that_it_still_waits_for_while_all_requests_are_answered)
{
	struct thread_times *blocked = thread(0);

	spend(blocked, ACTIVITY_LOCK, SPAN_NS);
	blocked->open_block = (struct open_block){ SPAN_NS, ACTIVITY_LOCK, .object = OBJECT_MUTEX };
	serve_with_a_little_locking();
	judge();
	assert_int_equal(findings.count, 0);
}

static const char *lock_beside_a_wait_for(const char *holder)
{
	const struct identity loader = identity("loader", 7, 0), other = identity(holder, 8, 0);
	struct slice early = { { pool_key_of(&loader), .part = IN_KERNEL_LOCK }, .ns = 300 * MS };
	struct slice late = { { pool_key_of(&other), .detail = LOCK_IS_MMAP_LOCK,
				.part = IN_KERNEL_LOCK },
			      .ns = 100 * MS };

	add_requests(&summary.service.requests, 20, &early, 1);
	add_requests(&summary.service.requests, 5, &late, 1);
	thread(0);
	judge();
	assert_int_equal(findings.items[0].kind, FINDING_KERNEL_LOCK);
	return findings.items[0].lock;
}

TEST(a_wait_from_before_the_attach_takes_the_name_of_its_holder_s_lock)
{
	assert_string_equal(lock_beside_a_wait_for("loader"), "mmap_lock");
}

TEST(and_not_that_of_another_s)
{
	assert_string_equal(lock_beside_a_wait_for("writer"), "");
}

TEST(slow_requests_that_were_not_split_take_the_parts_of_like_ones)
{
	struct latencies *requests = &summary.service.requests;
	uint64_t ns[PARTS];

	add_requests(requests, 1, &(struct slice){ .key.part = IN_BACKEND, .ns = 80 * MS }, 1);
	assert_int_equal(latencies_add(requests, 100 * MS, 1, NULL), 0);
	assert_int_equal(latencies_add(requests, 1000 * MS, 1, NULL), 0);
	assert_int_equal(latencies_add(requests, 5 * MS, 1, NULL), 0);
	latencies_parts(requests, ns);
	assert_int_equal(ns[IN_BACKEND], 180 * MS);
	assert_int_equal(ns[IN_UNKNOWN], 1005 * MS);
}

static bool is_steady(unsigned int part)
{
	return part == IN_WORK || part == IN_BACKEND || part == IN_TIMER || part == IN_INTERNAL ||
	       part == IN_UNKNOWN;
}

/* `count` of 1,000 requests lose `ns` to a few parts. A stream's bytes lose a little to each. */
static bool mixture_is_found(uint64_t ns, uint64_t count, uint64_t *seed)
{
	struct slice slices[8] = { { .key.part = IN_WORK, .ns = 100 * NS_PER_US } };
	size_t parts = 1 + next_random(seed) % (ARRAY_SIZE(slices) - 1);

	clean_up(NULL);
	start(NULL);
	for (size_t i = 1; i <= parts; i++) {
		struct slice brief;
		unsigned int part;

		do
			part = next_random(seed) % PARTS;
		while (count == 1000 && is_steady(part));
		brief = slices[i] = random_slice(part, ns / parts, seed);
		brief.ns = NS_PER_US;
		add_requests(&summary.service.unread, 1, &brief, 1);
	}
	add_requests(&summary.service.requests, 1000 - count, slices, 1);
	add_requests(&summary.service.requests, count, slices, 1 + parts);
	thread(0);
	judge();
	return findings.count;
}

TEST(no_mixture_of_parts_above_the_gate_is_an_all_clear)
{
	uint64_t seed = 2;

	for (int round = 0; round < ROUNDS / 3; round++) {
		assert_true(mixture_is_found(11 * MS, 1000, &seed));
		assert_true(mixture_is_found(TAIL_NS + MS, 20, &seed));
	}
}

TEST(no_mixture_of_parts_below_the_gate_is_a_finding)
{
	uint64_t seed = 3;

	for (int round = 0; round < ROUNDS / 3; round++) {
		assert_false(mixture_is_found(9 * MS, 1000, &seed));
		assert_false(mixture_is_found(TAIL_NS - MS, 20, &seed));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_merge_equals_adding_all_to_one),
		CASE(a_hold_keeps_its_reason_when_its_peers_are_too_many),
		CASE(a_lock_that_the_workers_wait_long_for_is_felt),
		CASE(a_lock_that_only_a_background_thread_waits_long_for_is_not),
		CASE(nor_is_one_that_it_still_waits_for_while_all_requests_are_answered),
		CASE(a_wait_from_before_the_attach_takes_the_name_of_its_holder_s_lock),
		CASE(and_not_that_of_another_s),
		CASE(slow_requests_that_were_not_split_take_the_parts_of_like_ones),
		CASE(no_mixture_of_parts_above_the_gate_is_an_all_clear),
		CASE(no_mixture_of_parts_below_the_gate_is_a_finding),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
