/* What triggers are accepted, how they read back, and where the caret of a refusal stands. */
#include <stdlib.h>

#include "base/array.h"
#include "unit/trigger_fixture.h"
#include "unit/unit.h"

static struct trigger_set *set;
static struct error err;

static int setup(void **state)
{
	(void)state;
	return set_new((struct event_source){ fixture_open, NULL }, &set, &err);
}

static int teardown(void **state)
{
	(void)state;
	set_free(set);
	return 0;
}

static void add(const char *event, const char *text)
{
	if (fixture_write(set, event, text, false, &err))
		fail_msg("%s: %s", text, err.text);
}

static void define(const char *definition)
{
	if (set_define(set, definition, &err))
		fail_msg("%s: %s", definition, err.text);
}

static void assert_info(unsigned int index, const char *want)
{
	char *info = trigger_info(set->triggers[index], INFO_WHOLE);

	assert_string_equal(info, want);
	free(info);
}

/* `marked` is the text with a ^ before the fault. With no event, it defines a synthetic one. */
static void refuse(const char *event, const char *marked, const char *message)
{
	unsigned int before = set->trigger_count;
	int column = (int)strcspn(marked, "^");
	char text[256], detail[600];

	snprintf(text, sizeof(text), "%.*s%s", column, marked, marked + column + 1);
	snprintf(detail, sizeof(detail), "  %s\n  %*s^\n", text, column, "");
	if ((event ? fixture_write(set, event, text, false, &err) : set_define(set, text, &err)) >=
	    0)
		fail_msg("accepted: %s", text);
	if (!strstr(err.text, message) || strcmp(err.detail, detail) != 0)
		fail_msg("%s\n%s", err.text, err.detail);
	assert_int_equal(err.status, EXIT_BAD_INPUT);
	assert_int_equal(set->trigger_count, before);
}

TEST(triggers_read_back_in_canonical_form)
{
	static const char *const cases[][2] = {
		{ "hist:sort=count.descending,fd.ascending:val=count.hex:key=buf:key=fd.log2",
		  "hist:keys=fd.log2:vals=hitcount,count.hex:sort=count.hex.descending,fd.log2:"
		  "size=2048" },
		{ " hist:keys=cpu,stacktrace:sort=cpu:size=0x41\n",
		  "hist:keys=common_cpu,common_stacktrace:vals=hitcount:sort=common_cpu:size=128" },
		{ "hist:keys=FD.Log2,Common_Pid.EXECNAME,Buf.Sym-Offset:vals=HitCount,COUNT:sort="
		  "Count.DESCENDING:size=16K",
		  "hist:keys=fd.log2,common_pid.execname,buf.sym-offset:vals=hitcount,count:sort="
		  "count.descending:size=16384" },
		{ "hist:keys=count+2*3,2+2+count,count+2+2:size=129",
		  "hist:keys=count+6,4+count,count+2+2:vals=hitcount:sort=hitcount:size=256" },
		{ "hist:keys=count*2*3,1+2*count,-(010-0x2)",
		  "hist:keys=count*2*3,1+2*count,-(6):vals=hitcount:sort=hitcount:size=2048" },
		{ "hist:keys=$b,buf.sym-offset:b=count.bucket=0x10:clock=boot",
		  "hist:keys=count.buckets=16,buf.sym-offset:vals=hitcount:b=count.buckets=16:sort="
		  "hitcount:size=2048" },
		{ "hist:NOHC:name=n:vals=hitcount.graph:keys=fd:t=common_timestamp:clock=boot  "
		  "if(fd==1)",
		  "hist:name=n:keys=fd:vals=hitcount.graph:t=common_timestamp:sort=hitcount:size="
		  "2048:clock=boot:nohitcount if (fd==1)" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		add("io/enter", cases[i][0]);
		assert_info(i, cases[i][1]);
	}
}

TEST(wrong_parts_are_pointed_at)
{
	static const char *const cases[][2] = {
		{ "^keys=fd", "starts with 'hist:'" },
		{ "hist:vals=count^", "has no keys" },
		{ "hist:^kyes=fd", "did you mean keys=" },
		{ "hist:keys=^cuont", "did you mean count?" },
		{ "hist:keys=^zzzzzz", "it has fd, buf, count" },
		{ "hist:keys=fd,^", "expected a field" },
		{ "hist:keys=fd,^ count", "no spaces" },
		{ "hist:keys=^comm", "common_pid.execname" },
		{ "hist:keys=^args", "it is an array" },
		{ "hist:keys=fd if common_flags & ^1", "whether interrupts are off" },
		{ "enable_hist:io^", "expected :SUBSYSTEM:EVENT" },
		{ "enable_hist:^io:nothing", "there is no event io/nothing" },
		{ "disable_hist:io:exit:^often", "expected a number" },
		{ "disable_hist:io:exit if ^ret > 0", "has no field ret" },
		{ "hist:keys=^hitcount", "only a val" },
		{ "hist:keys=fd.^hx", "did you mean hex?" },
		{ "hist:keys=fd.hex.^log2", "one modifier" },
		{ "hist:keys=fd.^percent", "vals only" },
		{ "hist:keys=fd.^usecs", "is for common_timestamp" },
		{ "hist:keys=fd.buckets=^0", "at least 1" },
		{ "hist:keys=fd:vals=^stacktrace", "not a number" },
		{ "hist:keys=buf.ustring,stacktrace,^fd", "more than 384 bytes" },
		{ "hist:keys=fd:size=^131073", "from 65 to 131072" },
		{ "hist:keys=fd:size=^2m", "not a number" },
		{ "hist:keys=fd:clock=^x86-tsc", "the clock is" },
		{ "hist:keys=fd:^puase", "did you mean pause?" },
		{ "hist:keys=fd:pause:^clear", "one of pause" },
		{ "hist:keys=fd:sort=^hitcuont", "did you mean hitcount?" },
		{ "hist:keys=fd:a=fd,^a=count", "set twice" },
		{ "hist:keys=fd+1+2+3^+4", "at most 3 operators" },
		{ "hist:keys=fd*^(1+2)", "parentheses" },
		{ "hist:keys=fd+1/^0", "divides by zero" },
		{ "hist:keys=fd+^99999999999999999999", "64 bits" },
		{ "hist:keys=fd:a=count*2:vals=^$a", "only its actions" },
		{ "hist:keys=fd:a=count:onmax($a).snapshot(^fd)", "takes nothing" },
		{ "hist:keys=fd:onmatch(io.exit).^snapshot()", "goes with onmax" },
		{ "hist:keys=fd:a=count:onmax(^$b).save(fd)", "does not set $b" },
		{ "hist:keys=fd:onmatch(io.exit).^save(fd)", "onmax or onchange" },
		{ "hist:keys=fd:onmatch(^io.gone).e(fd)", "no event io/gone" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		refuse("io/enter", cases[i][0], cases[i][1]);
}

TEST(wrong_filters_are_pointed_at)
{
	static const char *const cases[][2] = {
		{ "^", "expected a field" },
		{ "pid ^= 1", "expected one of" },
		{ "pid ^&& prio", "expected one of" },
		{ "pid ^~ 1", "is for strings" },
		{ "pid == ^'1'", "not a string" },
		{ "far == ^'x'", "far.ustring" },
		{ "far > ^-1", "unsigned" },
		{ "pid == ^08", "not a number" },
		{ "comm ^< 'a'", "only ==, != and ~" },
		{ "comm == ^sh", "in quotes" },
		{ "comm == ^\"sh", "never closed" },
		{ "^(pid == 1", "never closed" },
		{ "pid == 1^)", "closes nothing" },
		{ "pid == 1 ^and prio == 2", "expected && or ||" },
		{ "^pid.ustring == 'a'", "needs a pointer" },
		{ "^mac == 'a'", "it is an array" },
	};
	char text[128];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(text, sizeof(text), "hist:keys=pid if%s%s", i ? " " : "", cases[i][0]);
		refuse("sched/wake", text, cases[i][1]);
	}
}

static int write_repeated(const char *head, const char *piece, int times, const char *tail)
{
	static char text[4 * SOURCE_MAX];
	char *end = stpcpy(text, head);

	while (times--)
		end = stpcpy(end, piece);
	stpcpy(end, tail);
	return fixture_write(set, "io/enter", text, false, &err);
}

TEST(limits_hold_exactly)
{
	assert_int_equal(write_repeated("hist:keys=fd if ", "!", FILTER_MAX_DEPTH, "fd==1"), 0);
	assert_int_equal(write_repeated("hist:keys=fd if ", "!", FILTER_MAX_DEPTH + 1, "fd==1"),
			 -EINVAL);
	assert_non_null(strstr(err.text, "nests at most 32"));
	assert_int_equal(write_repeated("hist:keys=fd if ", "fd==1||", 255, "fd==2"), 0);
	assert_int_equal(write_repeated("hist:keys=fd if ", "fd==1||", 256, "fd==2"), -EINVAL);
	assert_int_equal(write_repeated("hist:keys=fd if comm~'", "?", 255, "'"), 0);
	assert_int_equal(write_repeated("hist:keys=fd if comm~'", "?", 256, "'"), -EINVAL);
	assert_int_equal(write_repeated("hist:keys=fd", " ", SOURCE_MAX - 12, ""), 0);
	assert_int_equal(write_repeated("hist:keys=buf", " ", SOURCE_MAX - 12, ""), -EINVAL);
	assert_non_null(strstr(err.text, "4096 bytes"));
}

TEST(the_caret_allows_for_escapes_and_wide_characters)
{
	assert_int_equal(write_repeated("hist:keys=fd if comm=='\033\xc3\xa9' ", "", 0, "x"),
			 -EINVAL);
	assert_string_equal(err.detail, "  hist:keys=fd if comm=='\\x1b\xc3\xa9' x\n"
					"                                ^\n");
}

TEST(synthetic_events_are_checked)
{
	define("a u64 x;unsigned int y ; char n[16]; char[] s; long[] st;");
	define("old_style u64 lat pid_t pid");
	refuse(NULL, "^a u64 z", "already");
	refuse(NULL, "b^", "expected fields");
	refuse(NULL, "b ^u65 x", "did you mean u64");
	refuse(NULL, "b u64^;", "the field's name");
	refuse(NULL, "b u64 x; int ^x", "a field x already");
	refuse(NULL, "b ^int x[4]", "an array is");
	refuse(NULL, "b char x[^257]", "from 1 to 256");
	add("synthetic/a", "hist:keys=s,st.stacktrace");
	refuse(NULL, "!^a", "still uses");
	define("!old_style u64 lat pid_t pid");
	assert_int_equal(set_define(set, "!old_style", &err), SET_NOTHING_REMOVED);
}

TEST(parameters_fit_by_name_or_by_size_and_sign)
{
	define("narrow unsigned int fd");
	define("wide u64 v");
	define("named char n[8]");
	add("io/enter", "hist:keys=fd:v=fd:onchange($v).narrow(fd)");
	add("io/exit", "hist:keys=fd:v=ret:onchange($v).trace(wide, ret)");
	refuse("io/exit", "hist:keys=fd:w=ret:onchange($w).wide(^$w)", "declare that as s64");
	refuse("sched/wake", "hist:keys=pid:w=pid:onchange($w).named(^comm)",
	       "declare that as char[]");
	refuse("sched/wake", "hist:keys=pid:w=pid:onchange($w).^wdie(pid)", "did you mean wide?");
}

TEST(variables_are_found_and_protected)
{
	define("e u64 v");
	add("io/enter", "hist:keys=common_pid:ts=common_timestamp,kept=fd");
	add("sched/wake", "hist:keys=pid:ts=common_timestamp");
	refuse("io/enter", "hist:keys=fd:^ts=count", "another trigger on this event");
	refuse("io/exit", "hist:keys=common_pid:vals=^$kpet", "did you mean kept?");
	refuse("io/exit", "hist:keys=^$kept", "cannot be a key");
	refuse("io/exit", "hist:keys=common_pid:d=common_timestamp-^$ts", "several events");
	add("io/exit", "hist:keys=common_pid:d=common_timestamp-$ts:onmatch(io.enter).e($kept)");
	assert_ptr_equal(set->triggers[2]->references[0].owner, set->triggers[0]);
	assert_true(set->triggers[2]->references[0].once);
	assert_false(set->triggers[2]->references[1].once);
	refuse("io/enter", "^!hist:keys=common_pid:ts=common_timestamp,kept=fd",
	       "reads this one's");
}

TEST(a_borrowed_field_brings_a_trigger_and_takes_it_away)
{
	define("e u64 v");
	refuse("io/exit", "hist:keys=common_pid:onmatch(io.enter).e(^count)",
	       "first give that event");
	add("io/enter", "hist:keys=common_pid if fd > 2");
	add("io/exit", "hist:keys=common_pid:onmatch(io.enter).e(count)");
	assert_info(1, "hist:keys=common_pid:vals=hitcount:synthetic_count=count:sort=hitcount:"
		       "size=2048 if fd > 2");
	add("io/exit", "!hist:keys=common_pid:onmatch(io.enter).e(count)");
	assert_int_equal(set->trigger_count, 1);
}

TEST(events_that_emit_each_other_are_refused)
{
	define("a u64 v");
	define("b u64 v");
	add("synthetic/a", "hist:keys=v:onmatch(synthetic.a).b(v)");
	refuse("synthetic/b", "hist:keys=v:^onmatch(synthetic.b).a(v)", "without end");
}

TEST(a_plan_that_explodes_is_refused_and_changes_nothing)
{
	char event[32], action[64];

	define("e0 u64 v");
	add("synthetic/e0", "hist:keys=v");
	for (int level = 1; level < 10; level++) {
		char text[600] = "hist:keys=v", *end = text + strlen(text);

		snprintf(action, sizeof(action), "e%d u64 v", level);
		define(action);
		for (int i = 0; i < TRIGGER_MAX_ACTIONS; i++)
			end += sprintf(end, ":onmatch(io.enter).e%d(v)", level - 1);
		snprintf(event, sizeof(event), "synthetic/e%d", level);
		add(event, text);
	}
	refuse("io/enter", "^hist:keys=fd:onmatch(io.exit).e9(count)",
	       "more than 8192 instructions");
	add("io/enter", "hist:keys=fd:onmatch(io.exit).e2(count)");
}

TEST(names_share_a_table_only_among_alike_triggers)
{
	add("io/enter", "hist:name=n:keys=common_pid:size=200");
	add("io/exit", "hist:name=n:keys=common_pid if ret < 0");
	assert_ptr_equal(set->triggers[0]->table, set->triggers[1]->table);
	assert_int_equal(set->triggers[1]->shape.size, 256);
	add("io/enter", "hist:name=f:keys=fd");
	refuse("io/exit", "hist:name=^f:keys=fd", "other types");
}

TEST(the_shell_s_replace_removes_earlier_triggers_unless_it_fails)
{
	add("io/enter", "hist:keys=fd");
	add("io/enter", "hist:keys=count");
	assert_int_equal(fixture_write(set, "io/enter", "hist:keys=nope", true, &err), -EINVAL);
	assert_int_equal(fixture_write(set, "io/enter", "hist:keys=fd:pause", true, &err), 0);
	assert_int_equal(set->trigger_count, 2);
	assert_true(set->triggers[0]->paused);
	assert_int_equal(fixture_write(set, "io/enter", "hist:keys=fd", true, &err), 0);
	assert_int_equal(set->trigger_count, 1);
	assert_int_equal(fixture_write(set, "io/enter", "!hist:keys=buf", false, &err),
			 SET_NOTHING_REMOVED);
	assert_int_equal(fixture_write(set, "io/enter", "\n", true, &err), 0);
	assert_int_equal(set->trigger_count, 0);
}

TEST(an_event_has_one_enable_trigger_for_each_target)
{
	add("io/exit", "hist:keys=ret:pause");
	add("sched/wake", "enable_hist:io:exit:3 if comm==wget && pid > 1");
	assert_true(set->triggers[0]->is_switched);
	assert_int_equal(set->enables[0]->count, 3);
	refuse("sched/wake", "^disable_hist:io:exit", "switches io/exit already");
	add("sched/wake", "disable_hist:io:enter:unlimited");
	add("io/enter", "hist:keys=fd");
	assert_true(set->triggers[1]->is_switched);
	add("sched/wake", "!disable_hist:io:exit");
	assert_int_equal(set->enable_count, 1);
	assert_int_equal(fixture_write(set, "sched/wake", "!enable_hist:io:exit", false, &err),
			 SET_NOTHING_REMOVED);
}

TEST(replacing_removes_triggers_of_both_kinds_unless_it_fails)
{
	add("io/exit", "hist:keys=ret");
	add("io/exit", "enable_hist:io:enter");
	assert_int_equal(fixture_write(set, "io/exit", "enable_hist:io:nothing", true, &err),
			 -EINVAL);
	assert_int_equal(set->trigger_count + set->enable_count, 2);
	assert_int_equal(fixture_write(set, "io/exit", "disable_hist:io:enter", true, &err), 0);
	assert_int_equal(set->trigger_count, 0);
	assert_int_equal(set->enable_count, 1);
	assert_false(set->enables[0]->enables);
	assert_int_equal(fixture_write(set, "io/exit", "hist:keys=ret", true, &err), 0);
	assert_int_equal(set->enable_count, 0);
	define("e u64 a");
	add("io/exit", "enable_hist:synthetic:e");
	refuse(NULL, "!^e", "still uses e");
}

TEST(what_is_given_only_in_part_has_a_caveat)
{
	add("io/exit", "hist:keys=common_preempt_count if common_flags & 8");
	assert_int_equal(set->caveats, 0);
	add("io/exit", "hist:keys=ret if ret > 0 || common_flags == 9");
	assert_int_equal(set->caveats, CAVEAT_IRQS_OFF);
	add("io/exit", "hist:keys=fd:a=ret:onmax($a).snapshot()");
	assert_int_equal(set->caveats, CAVEAT_IRQS_OFF | CAVEAT_SNAPSHOT);
}

#define WITH_SET(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SET(an_event_has_one_enable_trigger_for_each_target),
		WITH_SET(replacing_removes_triggers_of_both_kinds_unless_it_fails),
		WITH_SET(what_is_given_only_in_part_has_a_caveat),
		WITH_SET(triggers_read_back_in_canonical_form),
		WITH_SET(wrong_parts_are_pointed_at),
		WITH_SET(wrong_filters_are_pointed_at),
		WITH_SET(limits_hold_exactly),
		WITH_SET(the_caret_allows_for_escapes_and_wide_characters),
		WITH_SET(synthetic_events_are_checked),
		WITH_SET(parameters_fit_by_name_or_by_size_and_sign),
		WITH_SET(variables_are_found_and_protected),
		WITH_SET(a_borrowed_field_brings_a_trigger_and_takes_it_away),
		WITH_SET(events_that_emit_each_other_are_refused),
		WITH_SET(a_plan_that_explodes_is_refused_and_changes_nothing),
		WITH_SET(names_share_a_table_only_among_alike_triggers),
		WITH_SET(the_shell_s_replace_removes_earlier_triggers_unless_it_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
