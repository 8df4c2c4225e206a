/* Reading and printing tables that are filled in here, as the BPF program would. */
#include <stdlib.h>
#include <sys/syscall.h>

#include "cmd/hist/run/print.h"
#include "sys/syscalls.h"
#include "unit/trigger_fixture.h"
#include "unit/unit.h"

static struct trigger_set *set;
static const struct trigger *trigger;
static uint64_t *table;

static void start(const char *event, const char *text)
{
	struct error err;

	assert_int_equal(set_new((struct event_source){ fixture_open, NULL }, &set, &err), 0);
	assert_int_equal(fixture_write(set, event, text, false, &err), 0);
	trigger = set->triggers[0];
	table = calloc(table_words(&trigger->shape), sizeof(*table));
}

static int teardown(void **state)
{
	(void)state;
	free(table);
	set_free(set);
	return 0;
}

static uint64_t *put(unsigned int place, unsigned int state, int64_t key, uint64_t hits,
		     int64_t sum)
{
	uint64_t *row = table + HIST_LINE_WORDS + place * trigger->shape.row_words;

	row[HIST_ROW_TAG] = 0x100 | state;
	row[HIST_ROW_HITS] = hits;
	row[HIST_ROW_KEY] = key;
	if (trigger->sum_count)
		row[trigger->sums[0].word] = sum;
	return row;
}

static void assert_prints(const uint64_t *now, const uint64_t *earlier, const char *want)
{
	char text[2048] = "";
	struct hist_report report = { .out = fmemopen(text, sizeof(text), "w") };
	struct readout readout;

	assert_int_equal(readout_read(trigger, now, earlier, &readout), 0);
	assert_int_equal(hist_print_text(&report, &readout), 0);
	fclose(report.out);
	readout_release(&readout);
	if (!strstr(text, want))
		fail_msg("%s", text);
}

TEST(a_refused_row_is_dropped_and_an_unfinished_one_waits)
{
	start("io/exit", "hist:keys=fd:vals=ret.percent");
	put(9, HIST_ROW_READY, 1, 2, -30);
	put(255, HIST_ROW_READY, -1, 2, -10);
	put(3, HIST_ROW_REFUSED, 0, 5, 0);
	put(4, HIST_ROW_CLAIMED, 7, 1, 0);
	table[HIST_TABLE_DROPPED] = 1;
	assert_prints(table, NULL,
		      "\n{ fd:         -1 } hitcount:          2  ret (%):  25.00\n"
		      "{ fd:          1 } hitcount:          2  ret (%):  75.00\n"
		      "\nTotals:\n    Hits: 4\n    Entries: 2\n    Dropped: 6\n");
}

TEST(a_sum_that_arrives_after_its_hit_is_in_the_next_interval)
{
	struct hist_table *rows;

	start("io/exit", "hist:keys=fd:vals=ret");
	rows = trigger->table;
	put(0, HIST_ROW_READY, 1, 1, 0);
	put(1, HIST_ROW_READY, 2, 4, 9);
	assert_int_equal(table_end_interval(rows, table, 1), 0);
	put(0, HIST_ROW_READY, 1, 1, -11);
	assert_int_equal(table_end_interval(rows, table, 2), 0);
	assert_int_equal(table_end_interval(rows, table, 2), 0); /* by a trigger of the same name */
	assert_prints(rows->copies[0], rows->copies[1],
		      "#\n\n{ fd:          1 } hitcount:          0  ret:        -11\n\nTotals:\n  "
		      "  Hits: 0\n");
}

TEST(names_stay_text_and_the_idle_task_has_the_kernel_s_name)
{
	start("io/exit", "hist:keys=common_pid.execname");
	memcpy(put(0, HIST_ROW_READY, 5, 2, 0) + trigger->shape.comm_at, "a\033[2J\n", 7);
	memcpy(put(1, HIST_ROW_READY, 0, 1, 0) + trigger->shape.comm_at, "swapper/1", 10);
	assert_prints(table, NULL,
		      "{ common_pid: <idle>          [         0] } hitcount:          1\n"
		      "{ common_pid: a\\x1b[2J\\x0a    [         5] } hitcount:          2\n");
}

TEST(the_last_bucket_ends_at_the_largest_number)
{
	start("io/enter", "hist:keys=count.buckets=10");
	put(0, HIST_ROW_READY, -6, 1, 0);
	assert_prints(table, NULL, "{ count: ~ 18446744073709551610-18446744073709551615 }");
}

TEST(a_better_size_is_one_that_exists)
{
	start("io/exit", "hist:keys=fd");
	assert_int_equal(readout_better_size(&(struct readout){ trigger, .dropped = 1 }), 4096);
	assert_int_equal(readout_better_size(&(struct readout){ trigger, .dropped = 3000 }), 8192);
	assert_int_equal(readout_better_size(&(struct readout){ trigger, .dropped = 1 << 30 }),
			 16384);
	set->triggers[0]->shape.size = TABLE_MAX_SIZE;
	assert_int_equal(readout_better_size(&(struct readout){ trigger, .dropped = 1 }), 0);
}

TEST(system_calls_have_the_names_of_their_events)
{
	assert_string_equal(syscall_name(SYS_read), "sys_read");
	assert_string_equal(syscall_name(SYS_fstat), "sys_newfstat");
	assert_string_equal(syscall_name(SYS_rseq), "sys_rseq");
	assert_string_equal(syscall_name(SYS_clone3), "sys_clone3");
	assert_string_equal(syscall_name(400), "unknown_syscall");
	assert_string_equal(syscall_name(UINT64_MAX), "unknown_syscall");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_refused_row_is_dropped_and_an_unfinished_one_waits,
					  teardown),
		cmocka_unit_test_teardown(a_sum_that_arrives_after_its_hit_is_in_the_next_interval,
					  teardown),
		cmocka_unit_test_teardown(names_stay_text_and_the_idle_task_has_the_kernel_s_name,
					  teardown),
		cmocka_unit_test_teardown(the_last_bucket_ends_at_the_largest_number, teardown),
		cmocka_unit_test_teardown(a_better_size_is_one_that_exists, teardown),
		cmocka_unit_test(system_calls_have_the_names_of_their_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
