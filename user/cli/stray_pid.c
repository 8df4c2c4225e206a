#include "cli/stray_pid.h"

#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/units.h"
#include "cli/command.h"

enum {
	LONGEST_USUAL_S = 3600,
	PROGRAM_SIZE = 64,
};

/* A kernel thread has no command line; their low pids are the most usual intervals. */
static bool read_program(uint64_t pid, char program[PROGRAM_SIZE])
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%u/cmdline", (unsigned int)pid);
	return !read_small_file(path, program, PROGRAM_SIZE) && *program;
}

static bool is_usual_interval(uint64_t seconds)
{
	return seconds <= 10 ||
	       (seconds <= LONGEST_USUAL_S && seconds % (seconds < 120 ? 5 : 60) == 0);
}

/* As after `-p $(pidof x)`, however low the pids are in a container. */
static bool is_sibling(uint64_t pid, const char *program, const struct id_list *given_pids)
{
	char given[PROGRAM_SIZE];

	return given_pids->count && given_pids->ids[0] != pid &&
	       read_program(given_pids->ids[0], given) && !strcmp(given, program);
}

void note_if_pid(const char *word, const struct id_list *given_pids)
{
	char program[PROGRAM_SIZE];
	struct error ignored;
	uint64_t number;
	bool probable;

	if (parse_number(word, 2, INT32_MAX, &number, &ignored))
		return;
	if (read_program(number, program))
		probable = !is_usual_interval(number) || is_sibling(number, program, given_pids);
	else
		probable = number > LONGEST_USUAL_S && number % 60;
	if (probable && given_pids->count)
		note("%s is read as an interval of %s seconds; if it is another pid, "
		     "quote the list or join it with commas, "
		     "as in -p \"$(pidof NAME)\" or -p %u,%s",
		     word, word, given_pids->ids[0], word);
	else if (probable)
		note("%s is read as an interval of %s seconds; if it is a pid, write -p %s", word,
		     word, word);
}
