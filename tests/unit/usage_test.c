/* What the CPUs' logs say of quotas, and of time taken from running threads. */
#include "unit/made_up_kernel.h"

static struct demand *follow(struct cpu_limit limit)
{
	assert_int_equal(usage_follow(&usage, &limit), 0);
	return interval_demand(members.interval, &limit);
}

static void read_to(uint64_t ms)
{
	assert_int_equal(usage_read(&usage, ms * MS), 0);
}

static uint64_t used_ms(const struct demand *demand)
{
	return blame_total_ns(&demand->users) / MS;
}

TEST(a_quota_is_charged_once_with_all_that_ran_below_it)
{
	struct demand *slice, *service;

	switch_to(11, 0);
	switch_to(12, 30);
	switch_to(21, 50);
	read_to(60);
	slice = follow(quota_of(1));
	read_to(70);
	assert_int_equal(used_ms(slice), 50);
	switch_to(12, 100);
	read_to(110);
	service = follow(quota_of(12));
	read_to(125);
	assert_int_equal(used_ms(slice), 75);
	assert_int_equal(used_ms(service), 45);
	assert_int_equal(slice->users.holders.count, 2);
}

TEST(real_time_threads_use_no_quota)
{
	struct demand *demand = follow(quota_of(1));

	switch_to(11, 0)->rank = 50;
	switch_to(12, 30);
	read_to(40);
	assert_int_equal(used_ms(demand), 10);
}

TEST(any_number_of_quotas_is_followed)
{
	for (uint32_t tid = 100; tid < THREADS; tid++) {
		switch_to(tid, UINT64_C(2) * tid);
		follow(quota_of(tid));
	}
	read_to(UINT64_C(2) * THREADS);
	for (uint32_t tid = 100; tid < THREADS; tid++)
		assert_int_equal(used_ms(follow(quota_of(tid))), 2);
}

TEST(a_changed_quota_starts_afresh)
{
	struct cpu_limit raised = quota_of(1);
	struct demand *demand;

	switch_to(11, 0);
	follow(quota_of(1));
	read_to(500);
	raised.quota_ns *= 2;
	demand = follow(raised);
	read_to(600);
	assert_int_equal(used_ms(demand), 100);
	assert_int_equal(members.interval->demands.count, 1);
}

static void interrupt(uint32_t tid, uint64_t end_ms, uint16_t source, uint8_t flags)
{
	interrupts[cpu_log.counts[LOG_INTERRUPTS]++] = (struct interrupt_entry){
		.end_ns = end_ms * MS, .ns = MS, .kernel_tid = tid, .source = source, .flags = flags
	};
}

TEST(interrupts_and_reclaim_go_to_the_selected_thread_that_ran)
{
	join(1, 0);
	interrupt(1, 10, IRQ_NET_RX, 0);
	interrupt(1, 12, IRQ_NET_RX, INTERRUPT_IS_OWN_WORK);
	interrupt(2, 14, IRQ_NET_RX, 0);
	interrupt(1, 16, IRQ_TIMER, 0);
	interrupt(1, 20, IRQ_TIMER, INTERRUPT_IN_RECLAIM);
	interrupt(1, 40, IRQ_NET_RX, 0);
	read_to(30);
	assert_int_equal(times_of(1)->interrupted_ns, 3 * MS);
	assert_int_equal(times_of(1)->reclaim_ns, 4 * MS);
	read_to(50);
	assert_int_equal(times_of(1)->interrupted_ns, 4 * MS);
	assert_int_equal(members.interval->threads.count, 1);
}

TEST(steal_time_is_booked_once_though_a_new_quota_reads_the_log_again)
{
	join(1, 0);
	switch_to(1, 0);
	switch_to(0, 100)->steal = cpu_log.steal = 1000;
	read_to(200);
	follow(quota_of(1));
	read_to(300);
	assert_int_equal(times_of(1)->stolen_ns, 1000 << STEAL_SHIFT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_quota_is_charged_once_with_all_that_ran_below_it),
		CASE(real_time_threads_use_no_quota),
		CASE(any_number_of_quotas_is_followed),
		CASE(a_changed_quota_starts_afresh),
		CASE(interrupts_and_reclaim_go_to_the_selected_thread_that_ran),
		CASE(steal_time_is_booked_once_though_a_new_quota_reads_the_log_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
