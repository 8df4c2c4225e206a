/* Both ends of the pages, in one process. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/link.h"
#include "client/name.h"
#include "client/wakelat.h"
#include "fastpath/recording.h"
#include "governor/decision_page.h"
#include "governor/clients.h"
#include "governor/reports.h"
#include "unit/unit.h"

static const struct machine_status spinning = {
	.state = STATE_BOTH,
	.roles = { { .spin_ns = 7000 }, { .spin_ns = 9000 } },
};

static struct decision_writer decisions;
static struct report_reader *reader;
static int report_fd;

static int join(void **state)
{
	struct error err;

	(void)state;
	report_fd = report_reader_new(0, &reader);
	if (report_fd < 0 || decision_page_open(&decisions, &err))
		return -1;
	decision_page_publish(&decisions, &spinning, monotonic_ns() + LEASE_NS);
	return wakelat_link_adopt(decisions.fd, report_fd);
}

static int leave(void **state)
{
	(void)state;
	decision_page_close(&decisions);
	report_reader_free(reader);
	return close(report_fd);
}

TEST(a_client_parks_unless_it_can_trust_the_page)
{
	struct machine_status endless = { .roles = { { .spin_ns = UINT32_MAX } } };

	assert_int_equal(wakelat_spin_ns(WAKELAT_DISPATCHER), 7000);
	decisions.page->header.sequence++;
	assert_int_equal(wakelat_spin_ns(WAKELAT_DISPATCHER), 0);
	decisions.page->header.sequence++;
	decision_page_publish(&decisions, &spinning, monotonic_ns());
	assert_int_equal(wakelat_spin_ns(WAKELAT_DISPATCHER), 0);
	decision_page_publish(&decisions, &spinning, UINT64_MAX);
	assert_int_equal(wakelat_spin_ns(WAKELAT_DISPATCHER), 0);
	decision_page_publish(&decisions, &endless, monotonic_ns() + LEASE_NS);
	assert_int_equal(wakelat_spin_ns(WAKELAT_DISPATCHER), SPIN_LIMIT_NS);
	decision_page_close(&decisions);
	assert_int_equal(wakelat_spin_ns(WAKELAT_DISPATCHER), 0);
}

TEST(a_thread_follows_the_role_that_the_governor_gives_it)
{
	struct role_table table = { .default_role = NO_ROLE, .count = 1 };

	assert_int_equal(wakelat_spin_ns(WAKELAT_AUTO), 9000);
	table.threads[0] = (uint32_t)gettid() << PAGE_ROLE_BITS | DISPATCHER;
	decision_page_publish_roles(&decisions, &table);
	assert_int_equal(wakelat_spin_ns(WAKELAT_AUTO), 7000);
	table.count = 0;
	decision_page_publish_roles(&decisions, &table);
	assert_int_equal(wakelat_spin_ns(WAKELAT_AUTO), 0);
}

TEST(a_client_can_neither_resize_a_page_nor_change_the_decision)
{
	const int fds[] = { decisions.fd, report_fd };

	for (int i = 0; i < 2; i++) {
		assert_int_equal(ftruncate(fds[i], 0), -1);
		assert_int_equal(ftruncate(fds[i], 1 << 20), -1);
		assert_int_equal(fcntl(fds[i], F_ADD_SEALS, F_SEAL_FUTURE_WRITE), -1);
	}
	assert_int_equal(pwrite(decisions.fd, "x", 1, 0), -1);
	assert_ptr_equal(mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, decisions.fd, 0), MAP_FAILED);
	assert_int_equal(mprotect((void *)wakelat_link.decision, 4096, PROT_WRITE), -1);
}

TEST(a_page_of_another_kind_or_without_seals_is_not_mapped)
{
	int unsealed = memfd_create("unsealed", MFD_CLOEXEC);

	assert_int_equal(write(unsealed, decisions.page, sizeof(*decisions.page)),
			 sizeof(*decisions.page));
	assert_int_equal(wakelat_link_adopt(unsealed, report_fd), -EPROTO);
	assert_int_equal(wakelat_link_adopt(report_fd, report_fd), -EPROTO);
	decisions.page->header.version++;
	assert_int_equal(wakelat_link_adopt(decisions.fd, report_fd), -EPROTO);
	close(unsealed);
}

TEST(only_a_won_spin_is_a_latency_and_it_is_drained_once)
{
	struct period period = { 0 };
	const struct period_role *worker = &period.roles[WORKER];

	wakelat_report_won(WAKELAT_WORKER, 6000, 2500);
	wakelat_report_parked(WAKELAT_WORKER, 50000, 9000);
	wakelat_report_parked(WAKELAT_WORKER, 50000, 0);
	for (int i = 0; i < 2; i++)
		report_reader_drain(reader, NS_PER_S, FASTPATH_BUCKET_NS, &period);
	for (int i = 0; i < WINDOW_BUCKETS; i++)
		assert_int_equal(worker->latencies[i], i == 2);
	assert_int_equal(worker->won[gap_bucket(6000)], 1);
	assert_int_equal(worker->parked[gap_bucket(50000)], 2);
	assert_int_equal(worker->lost, 1);
	assert_int_equal(worker->spun_ns, 15000);
}

TEST(progress_is_drained_once_and_a_negative_count_is_rejected)
{
	struct period period = { 0 };

	wakelat_progress(3);
	wakelat_progress(UINT64_C(1) << 40);
	assert_int_equal(report_reader_drain(reader, 1, 1, &period).progress,
			 3 + (UINT64_C(1) << 40));
	assert_int_equal(report_reader_drain(reader, 2, 1, &period).progress, 0);
	wakelat_progress((uint64_t)-1);
	assert_int_equal(report_reader_drain(reader, 3, 1, &period).rejected, 1);
	wakelat_progress(5);
	assert_int_equal(report_reader_drain(reader, 4, 1, &period).progress, 5);
}

TEST(counters_may_wrap)
{
	struct period period = { 0 };

	wakelat_spin_ns(WAKELAT_WORKER);
	wakelat_link.report->slots[0][WORKER].quick = UINT32_MAX - 1;
	report_reader_drain(reader, 1, FASTPATH_BUCKET_NS, &period);
	wakelat_link.report->slots[0][WORKER].quick += 5;
	report_reader_drain(reader, 2, FASTPATH_BUCKET_NS, &period);
	assert_int_equal(period.roles[WORKER].won[0], 5);
}

TEST(nonsense_in_a_report_is_counted_and_left_out)
{
	uint64_t *words = (uint64_t *)wakelat_link.report;
	uint64_t seed = 1;

	for (uint64_t round = 1; round <= 20; round++) {
		struct period period = { 0 };
		struct report_reading reading;

		for (size_t i = 0; i < sizeof(struct report_page) / sizeof(*words); i++)
			words[i] = next_random(&seed);
		reading = report_reader_drain(reader, round * 10 * NS_PER_MS, 1, &period);
		assert_int_equal(reading.rejected, REPORT_SLOTS * ROLES + 1);
		assert_int_equal(reading.progress, 0);
		assert_int_equal(gaps_total(period.roles[WORKER].won), 0);
	}
}

static int admit(struct clients *clients, pid_t pid, uid_t uid)
{
	int stand_in = dup(STDERR_FILENO);
	int fd = clients_admit(clients, pid, uid, stand_in);

	close(fd < 0 ? stand_in : fd);
	return fd < 0 ? fd : 0;
}

TEST(the_clients_of_one_user_and_of_one_process_are_limited)
{
	struct clients *clients = clients_new();

	for (int i = 0; i < 20; i++)
		assert_int_equal(admit(clients, 1, 1000), 0);
	assert_int_equal(clients_totals(clients).present, 1);
	assert_int_equal(clients_totals(clients).joined, 1);
	for (int i = CLIENTS_PER_PROCESS; i < CLIENTS_PER_UID; i++)
		assert_int_equal(admit(clients, 10 + i, 1000), 0);
	assert_int_equal(admit(clients, 2, 1000), -EUSERS);
	assert_int_equal(admit(clients, 2, 1001), 0);
	clients_free(clients);
}

TEST(a_programs_name_is_made_to_fit)
{
	static const struct {
		const char *program;
		int pid;
		const char *name;
	} cases[] = {
		{ "/usr/bin/python3.11", 0, "python3.11" },
		{ "-bash", 0, "_bash" },
		{ "..", 0, "_." },
		{ "", 7, "_-7" },
		{ "a b\xff\n", 0, "a_b__" },
		{ "0123456789012345678901234567890123", 0, "0123456789012345678901234567890" },
		{ "0123456789012345678901234567890123", 4194304,
		  "01234567890123456789012-4194304" },
	};
	char name[GROUP_NAME_SIZE];

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		group_name_from(name, cases[i].program, cases[i].pid);
		assert_string_equal(name, cases[i].name);
		assert_true(group_name_valid(name));
	}
}

#define JOINED(test) cmocka_unit_test_setup_teardown(test, join, leave)

int main(void)
{
	const struct CMUnitTest tests[] = {
		JOINED(a_client_parks_unless_it_can_trust_the_page),
		JOINED(a_thread_follows_the_role_that_the_governor_gives_it),
		JOINED(a_client_can_neither_resize_a_page_nor_change_the_decision),
		JOINED(a_page_of_another_kind_or_without_seals_is_not_mapped),
		JOINED(only_a_won_spin_is_a_latency_and_it_is_drained_once),
		JOINED(progress_is_drained_once_and_a_negative_count_is_rejected),
		JOINED(counters_may_wrap),
		JOINED(nonsense_in_a_report_is_counted_and_left_out),
		cmocka_unit_test(the_clients_of_one_user_and_of_one_process_are_limited),
		cmocka_unit_test(a_programs_name_is_made_to_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
