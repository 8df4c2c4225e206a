/* Recipes as they are pasted. */
#include <inttypes.h>
#include <stdio.h>

#include "cmd/hist/recipe/recipe.h"
#include "unit/unit.h"

/* One line for each command, or the error. The input arrives in pieces of `step` bytes. */
static const char *read_in_pieces(const char *text, size_t length, size_t step)
{
	static const char *const kinds[] = { "trigger", "synthetic", "show", "sleep", "skipped" };
	static struct recipe recipe;
	static char result[4096];
	struct recipe_commands commands = { 0 };
	char *end = result;
	struct error err;
	int ret = 0;

	recipe = (struct recipe){ .commands = &commands };
	for (size_t at = 0; !ret && at < length; at += step)
		for (struct span piece = { text + at, text + MIN(at + step, length) };
		     !ret && !span_empty(piece);)
			ret = recipe_feed(&recipe, &piece, &err);
	if (!ret)
		ret = recipe_finish(&recipe, &err);
	*end = 0;
	foreach (command, &commands.list) {
		end += sprintf(end, "%s%s", kinds[command->kind], command->replace ? "!" : "");
		if (command->kind == RECIPE_SLEEP)
			end += sprintf(end, " %" PRIu64, command->sleep_ns);
		else if (command->kind != RECIPE_SKIPPED)
			end += sprintf(end, " %s|%s", command->event, command->text);
		end = stpcpy(end, "\n");
	}
	if (ret)
		snprintf(result, sizeof(result), "line %u: %s", recipe.line_number, err.text);
	recipe_commands_truncate(&commands, 0);
	return result;
}

static void reads_as(const char *text, const char *want)
{
	assert_string_equal(read_in_pieces(text, strlen(text), 1), want);
	assert_string_equal(read_in_pieces(text, strlen(text), 4096), want);
}

static void refused(const char *text, const char *want)
{
	const char *result = read_in_pieces(text, strlen(text), 4096);

	if (strncmp(result, "line ", 5) != 0 || !strstr(result, want))
		fail_msg("%s gave %s", text, result);
}

TEST(every_spelling_of_one_write_is_the_same)
{
	static const char *const spellings[] = {
		"echo 'hist:keys=pid if comm==\"a b\"' >> /sys/kernel/tracing/events/s/e/trigger",
		"# echo 'hist:keys=pid if comm==\"a b\"' >> "
		"/sys/kernel/debug/tracing/events/s/e/trigger\n",
		"  $ echo -n \"hist:keys=pid if comm==\\\"a b\\\"\">>events/s/e/trigger # note\r\n",
		"root@host:/sys/kernel/tracing# echo 'hist:keys=pid if comm==\"a b\"' >> "
		"./events/s/e/trigger",
		"[me@host tracing]$ echo 'hist:keys=pid if comm==\"a b\"' | sudo tee -a "
		"$T/events/s/e/trigger >/dev/null",
		"\ufeffecho\u00a0\u2018hist:keys=pid if comm==\u201ca b\u201d\u2019 >> "
		"events/s/e/trigger\r\n",
		"# echo 'hist:keys=pid \\\r\n     if comm==\"a b\"' >> \\\r\n    "
		"events/s/e/trigger\r\n",
		"echo 'hist:\\\n\tkeys=pid if\n> comm==\"a b\"' >>\n events/s/e/trigger",
		"#!/bin/sh\nset -e\nT=/x\ncd $T/events/s/other && cd ../e; echo hist:keys=pid if "
		"'comm==\"a b\"' >> trigger",
		"\033]0;title\a\033[01;32mroot@host\033[00m:\033[01;34m~\033(B\033[m# "
		"\033[36mecho\033[0m "
		"'hist:keys=pid if comm==\"a b\"' >> events/s/e/trigger\033[K",
		"su -c \"echo 'hist:keys=pid if comm==\\\"a b\\\"' >> events/s/e/trigger\"",
		"sudo sh -c \"echo 'hist:keys=pid if comm==\\\"a b\\\"' >> events/s/e/trigger\"",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		reads_as(spellings[i], "trigger s/e|hist:keys=pid if comm==\"a b\"\n");
}

TEST(a_transcript_keeps_its_commands_and_loses_its_prose_and_output)
{
	reads_as("# echo the trigger first, and don't sleep\n"
		 "# echo 'lat u64 us; \\\n        pid_t pid' >> "
		 "/sys/kernel/tracing/synthetic_events\n"
		 "Now it's time for the trigger:\n"
		 "# echo 'hist:keys=pid:l=common_timestamp-$ts: \\\n"
		 "        onmatch(s.w).lat($l,\\\n        pid)' > events/s/e/trigger\n"
		 "# sleep for a while\n# sleep 1.5\n# cat events/s/e/hist\n"
		 "# event histogram\n#\n# trigger info: hist:keys=pid [active]\n\n"
		 "{ pid: 1 } hitcount: 2\nTotals:\n    Hits: 2\n"
		 "# echo 1 > events/s/e/enable\n# echo '!hist:keys=pid' >> events/s/e/trigger\n",
		 "synthetic |lat u64 us; pid_t pid\n"
		 "trigger! s/e|hist:keys=pid:l=common_timestamp-$ts:onmatch(s.w).lat($l,pid)\n"
		 "sleep 1500000000\nshow s/e|\nskipped\ntrigger s/e|!hist:keys=pid\n");
}

TEST(other_files_and_times)
{
	reads_as("echo 's:lat u64 us' >> dynamic_events; echo '-:synthetic/lat' >> dynamic_events",
		 "synthetic |lat u64 us\nsynthetic |!lat\n");
	reads_as("sleep 0\rsleep 2m\rcat s/a/hist s/b/hist",
		 "sleep 0\nsleep 120000000000\nshow s/a|\nshow s/b|\n");
	reads_as("echo > events/s/e/trigger\necho done", "trigger! s/e|\n");
}

TEST(a_line_that_changes_no_table_is_skipped)
{
	static const char *const lines[] = {
		"dd if=/dev/zero of=/dev/null count=10",
		"$ wget example",
		"cat trace",
		"# cat trace",
		"cat s/e/hist_debug | head",
		"cat /etc/hostname",
		"echo 3 > /proc/sys/vm/drop_caches",
		"echo x | sh",
		"echo $$ | sudo tee set_ftrace_pid",
		"echo 'enable_event:s:f if comm==x' >> s/e/trigger",
		"grep hist: s/e/trigger",
		"sleep 100 &",
		"sh -c 'sleep 100' &",
		"sort < in > out 2>&1 || exit 1",
		"kill $(pgrep -f 'a; b' | head -1) `cat pid`",
		"for i in $(seq 10); do ls; sleep 1; done",
		"while true; do cat s/e/hist; done &",
		"if you haven't, run it",
		"then look at hist:keys=pid",
	};
	char recipe[256];

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		snprintf(recipe, sizeof(recipe), "%s\necho 'hist:keys=pid' >> s/e/trigger",
			 lines[i]);
		reads_as(recipe, "skipped\ntrigger s/e|hist:keys=pid\n");
	}
	reads_as("load() {\n\tsleep 9\n}\nload\nsleep 1",
		 "skipped\nskipped\nskipped\nskipped\nsleep 1000000000\n");
	reads_as("cd s/e || exit\necho traceoff > trigger", "skipped\ntrigger! s/e|\nskipped\n");
}

TEST(a_line_that_changes_a_table_is_never_skipped)
{
	refused("\n\nprintf 'hist:keys=pid' > s/e/trigger", "line 3: a recipe is never run");
	refused("ehco 'hist:keys=pid' > s/e/trigger", "did you mean echo?");
	refused("# printf hist:keys=pid > s/e/trigger", "only echo can write");
	refused("sudo -i echo hist:keys=pid > s/e/trigger", "only echo can write");
	refused("cat saved > s/e/trigger", "only echo can write");
	refused("cat <<EOF | tee synthetic_events", "only echo can write");
	refused("adb shell \"echo hist:keys=pid > s/e/trigger\"", "only echo can write");
	refused("echo \"$(id)\" > s/e/trigger", "result here instead");
	refused("echo `id` > s/e/trigger", "result here instead");
	refused("echo 'hist:keys=pid' > s/e/triger", "a trigger goes to");
	refused("echo hist:keys=pid if pid < 3 > s/e/trigger", "in quotes");
	refused("echo hist:keys=pid if pid & 3 > s/e/trigger", "in quotes");
	refused("for e in a b\ndo\n\techo 'hist:keys=pid' > s/$e/trigger\ndone",
		"line 3: a recipe is never run");
	refused("if true; then echo 'hist:keys=pid' > s/e/trigger; fi", "no loops, conditions");
	refused("false || echo 'hist:keys=pid' > s/e/trigger", "no loops, conditions");
	refused("echo 12 > set_event_pid", "-p or -t");
	refused("echo 'p:x vfs_read' >> kprobe_events", "perf probe");
}

TEST(what_is_unfinished_or_unclear_is_refused)
{
	static char line[SHELL_LINE_MAX + 2];

	refused("\necho 'hist:keys=pid > s/e/trigger\n\n",
		"line 2: the recipe ends inside a quote");
	refused("echo 'hist:keys=pid' >", "middle of a command");
	refused("# echo 'hist:keys=pid'", "goes nowhere");
	refused("echo 'hist:keys=pid' > trigger", "which event");
	refused("sleep soon", "soon");
	refused(memset(line, 'x', sizeof(line) - 1), "longer than 8191");
	assert_non_null(strstr(read_in_pieces("e\0c\0h\0o\0", 8, 8), "UTF-16"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_of_one_write_is_the_same),
		cmocka_unit_test(a_transcript_keeps_its_commands_and_loses_its_prose_and_output),
		cmocka_unit_test(other_files_and_times),
		cmocka_unit_test(a_line_that_changes_no_table_is_skipped),
		cmocka_unit_test(a_line_that_changes_a_table_is_never_skipped),
		cmocka_unit_test(what_is_unfinished_or_unclear_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
