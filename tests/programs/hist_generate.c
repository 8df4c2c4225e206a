/*
 * hist_generate SEED COUNT [old]: prints a recipe of random triggers on the events of
 * hist_workload, for both a shell and wakelat to follow. "old" leaves out what Linux 6.1 lacks.
 *
 * It stays clear of the stated differences: it divides only by fields and powers of two, and gives
 * size=4096 to each table whose order can have ties, which tells hist_normalise to sort its rows.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define PICK(array) ((array)[below(ARRAY_SIZE(array))])

struct sample {
	const char *event;
	const char *numbers[4]; /* the first has small values that are never negative */
	const char *signed_number;
	const char *string;
	const char *ours; /* the filter that keeps other threads out */
};

#define OURS "comm ~ \"hw_*\""

static const struct sample samples[] = {
	{ "syscalls/sys_enter_read",
	  { "count", "fd", "common_pid", "__syscall_nr" },
	  NULL,
	  NULL,
	  OURS },
	{ "syscalls/sys_enter_write", { "count", "fd", "common_cpu", "count" }, NULL, NULL, OURS },
	{ "syscalls/sys_enter_lseek",
	  { "whence", "offset", "fd", "common_pid" },
	  NULL,
	  NULL,
	  OURS },
	{ "syscalls/sys_exit_read", { "common_pid", "ret", "ret", "ret" }, "ret", NULL, OURS },
	{ "raw_syscalls/sys_exit", { "id", "ret", "id", "common_pid" }, "ret", NULL, OURS },
	{ "signal/signal_generate", { "sig", "code", "result", "pid" }, "code", "comm", OURS },
	{ "task/task_rename",
	  { "common_pid", "oom_score_adj", "common_cpu", "common_pid" },
	  NULL,
	  "newcomm",
	  "oldcomm ~ \"hw_*\"" },
	{ "sched/sched_process_exec",
	  { "pid", "old_pid", "pid", "common_pid" },
	  NULL,
	  "filename",
	  OURS },
};

static const char *const constants[] = { "0",	 "1",  "2",   "3",    "8",    "10",
					 "0x10", "64", "100", "0145", "1024", "4096" };

static unsigned short seed[3];
static bool is_old;

static unsigned int below(unsigned int bound)
{
	return nrand48(seed) % bound;
}

static void print_test(const struct sample *sample)
{
	static const char *const comparisons[] = { "==", "!=", "<", "<=", ">", ">=", "&" };
	/* None ends in a class such as [!a], which Linux 6.1 lets match a string's NUL. */
	static const char *const strings[] = {
		"== \"hw_alpha\"", "!= \"hw_beta\"", "~ \"*a\"",       "~ \"*_g*r\"",
		"~ \"hw_[a-b]*\"", "~ \"hw_[!a]*\"", "~ \"hw_?e*\"",   "== \"hw_gamma_15char\"",
		"~ \"hw_b*\"",	   "~ \"!*et*\"",    "== \"hw_alph\"", "~ \"*a*a*a*\"",
	};
	unsigned int kind = below(5);

	if (kind == 0) {
		printf("%s %s", sample->string ? sample->string : "comm", PICK(strings));
		return;
	}
	printf("%s",
	       kind == 1 && sample->signed_number ? sample->signed_number : PICK(sample->numbers));
	printf(" %s ", PICK(comparisons));
	if (kind == 1 && sample->signed_number)
		printf("-%u", below(22));
	else
		printf("%s", PICK(constants));
}

static void print_filter(const struct sample *sample, unsigned int depth)
{
	for (unsigned int terms = 1 + below(3); terms--;) {
		if (depth && !below(3)) {
			printf(below(2) ? "!(" : "(");
			print_filter(sample, depth - 1);
			printf(")");
		} else {
			print_test(sample);
		}
		if (terms)
			printf(below(3) ? " || " : " && ");
	}
}

/* The test of the pid passes always. It keeps two triggers from being identical. */
static void print_end(const struct sample *sample, unsigned int number)
{
	printf(" if %s && common_pid != %u", sample->ours, 1000000 + number);
	if (below(3)) {
		printf(" && (");
		print_filter(sample, 2);
		printf(")");
	}
	printf("' >> events/%s/trigger\n", sample->event);
}

/* The kernel wants both sides of an operator to be equally wide, so there is one field. */
static void print_expression(const char *field)
{
	static const char *const divisors[] = { "2", "4", "64" };
	bool negated = !below(8);

	printf("%s%s", negated ? "-(" : "", field);
	for (unsigned int operators = 1 + below(negated ? 1 : 2); operators--;) {
		char symbol = "+*/-"[below(negated ? 3 : 4)]; /* the kernel refuses -(a-b) */

		printf("%c%s", symbol,
		       !below(4)       ? field
		       : symbol == '/' ? PICK(divisors)
				       : PICK(constants));
	}
	printf(negated ? ")" : "");
}

/* Returns the name to sort it by, or NULL if it has none. */
static const char *print_key(const struct sample *sample, unsigned int index)
{
	static const char *const modifiers[] = { "",	      "", ".hex", ".log2", ".buckets=10",
						 ".buckets=7" };
	const char *field = sample->numbers[(index * 2 + below(2)) % 4];

	if (!index && sample->string && below(2))
		return printf("%s", sample->string), sample->string;
	if (!below(5) && strncmp(field, "common_cpu", 10) != 0)
		return print_expression(field), NULL;
	if (!strcmp(field, "common_pid") && below(2))
		printf("common_pid.execname");
	else if (!strcmp(field, "id") && below(2))
		printf("id.syscall");
	else
		printf("%s%s", field, strcmp(field, "common_cpu") ? PICK(modifiers) : "");
	return field;
}

/* Returns the name of a val to sort by. */
static const char *print_vals(const struct sample *sample)
{
	static const char *const shares[] = { ".percent", ".graph" };
	const char *field = sample->numbers[below(2)];

	if (!below(3))
		return "hitcount";
	printf(":vals=%s%s", field, below(4) ? "" : ".hex");
	if (!is_old && below(2)) {
		printf(",%s", below(2) ? "hitcount" : sample->numbers[0]);
		printf("%s", PICK(shares));
	}
	if (!is_old && !below(4))
		printf(":nohitcount");
	return field;
}

static void print_table(unsigned int number)
{
	static const char *const directions[] = { "", ".ascending", ".descending" };
	const struct sample *sample = &PICK(samples);
	unsigned int count = 1 + below(3);
	const char *keys[3] = { 0 }, *val;

	printf("echo 'hist:keys=");
	for (unsigned int i = 0; i < count; i++) {
		printf(i ? "," : "");
		keys[i] = print_key(sample, i);
	}
	val = print_vals(sample);
	if (count == 1 && keys[0] && strcmp(keys[0], val) != 0) {
		printf(":sort=%s%s", val, PICK(directions));
		printf(",%s%s:size=%u", keys[0], PICK(directions), 65 + below(200));
	} else if (count == 2 && keys[0] && keys[1] && strcmp(keys[0], keys[1]) != 0 &&
		   !strcmp(val, "hitcount")) {
		printf(":sort=%s%s", keys[1], PICK(directions));
		printf(",%s%s", keys[0], PICK(directions));
	} else {
		printf(":size=4096");
	}
	if (!below(4)) {
		printf(":v%u=", number);
		print_expression(sample->numbers[1]);
		printf(":%s($v%u).save(%s)", below(2) ? "onmax" : "onchange", number,
		       sample->numbers[0]);
	}
	print_end(sample, number);
}

/* A read's entry sets variables, its exit reads them, and a synthetic event counts the result. */
static void print_chain(unsigned int n)
{
	const struct sample *enter = &samples[below(2)], *leave = &samples[3];

	printf("echo 'chain%u u64 calc; u64 fd; long got' >> synthetic_events\n", n);
	printf("echo 'hist:keys=common_pid:size=4096:fd%u=fd:want%u=", n, n);
	print_expression("count");
	print_end(enter, n);
	printf("echo 'hist:keys=common_pid:size=4096:vals=$fd%u:calc%u=$want%u", n, n, n);
	printf(below(3) ? "%cret" : "%c3", "+-*"[below(3)]);
	if (below(2))
		printf(":onmatch(syscalls.%s)", strchr(enter->event, '/') + 1);
	else
		printf(":%s($calc%u)", below(2) ? "onmax" : "onchange", n);
	printf(".trace(chain%u,$calc%u,$fd%u,ret)", n, n, n);
	print_end(leave, n);
	printf("echo 'hist:keys=calc%s,fd:vals=got:sort=fd,calc' >> "
	       "events/synthetic/chain%u/trigger\n",
	       below(2) ? ".log2" : "", n);
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: hist_generate SEED COUNT [old]\n", stderr);
		return 2;
	}
	seed[1] = strtoul(argv[1], NULL, 10);
	is_old = argc > 3;
	for (unsigned int number = strtoul(argv[2], NULL, 10); number--;)
		(number % 8 ? print_table : print_chain)(number);
	return 0;
}
