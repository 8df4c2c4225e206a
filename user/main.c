/* Finds the command, runs it, and prints its error. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "cli/command.h"

extern const struct command watch_command, top_command, why_command, slow_command, record_command,
	govern_command, status_command, replay_command, ping_command, hist_command, callers_command,
	serve_command, report_command, doctor_command;

static const struct command *const commands[] = {
	&watch_command,	  &top_command,	   &why_command,    &slow_command,   &record_command,
	&govern_command,  &status_command, &replay_command, &ping_command,   &hist_command,
	&callers_command, &serve_command,  &report_command, &doctor_command,
};

static void print_help(void)
{
	puts("Usage: wakelat [COMMAND] [OPTIONS]\n\n"
	     "Who waits for a CPU, why, and should this program spin or park.\n\n"
	     "Commands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-9s %s\n", commands[i]->name, commands[i]->summary);
	puts("\nWithout a command, wakelat runs watch. 'wakelat COMMAND --help' lists the\n"
	     "options, and 'wakelat --version' prints the version.\n\n"
	     "Examples:\n"
	     "  wakelat -d 5                 every process's waits, over five seconds\n"
	     "  wakelat why -p 1617 -d 10    is process 1617 held up by the scheduler, and by "
	     "whom");
}

static const struct command *command_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	return NULL;
}

static int dispatch(int argc, char **argv, struct error *err)
{
	const char *first = argc > 1 ? argv[1] : "-";
	const struct command *command = command_named(first);

	if (command)
		return command->run(argc - 1, argv + 1, err);
	if (!strcmp(first, "help") && argc == 3 && command_named(argv[2]))
		return command_named(argv[2])->run(2, (char *[]){ argv[2], "--help", NULL }, err);
	if (!strcmp(first, "--help") || !strcmp(first, "-h") || !strcmp(first, "help")) {
		print_help();
		return EXIT_SUCCESS;
	}
	if (!strcmp(first, "--version") || !strcmp(first, "-V")) {
		puts("wakelat " WAKELAT_VERSION);
		return EXIT_SUCCESS;
	}
	/* An option, or the INTERVAL of watch. */
	if (*first && strchr("-.0123456789", *first))
		return watch_command.run(argc, argv, err);
	return error_input(err, "'%s' is not a command; 'wakelat --help' lists them", first);
}

/*
 * With a standard descriptor closed, the next file to be opened would get its output.
 * Writing to a closed standard output must still fail, or the results would be lost unnoticed.
 */
static void fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 &&
		    open("/dev/null", fd == STDOUT_FILENO ? O_RDONLY : O_RDWR) < 0)
			exit(EXIT_FAILED);
}

static void do_nothing(int number)
{
	(void)number;
}

/*
 * A failed write is then an error that can be handled, not the end of the process. An exec resets a
 * handler and keeps SIG_IGN, so a command gets the signal as our own parent left it.
 */
static void survive(int number)
{
	struct sigaction action;

	if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_DFL)
		sigaction(number,
			  &(struct sigaction){ .sa_handler = do_nothing, .sa_flags = SA_RESTART },
			  NULL);
}

int main(int argc, char **argv)
{
	struct error err = { .status = EXIT_FAILED };
	int status;

	fill_standard_descriptors();
	survive(SIGPIPE);
	survive(SIGXFSZ);
	setvbuf(stderr, NULL, _IOLBF, 0);

	status = dispatch(argc, argv, &err);
	if (status >= 0 && fflush(stdout) && errno != EPIPE)
		status = error_system(&err, -errno, "write to standard output");
	if (status >= 0)
		return status;
	note("%s", err.text[0] ? err.text : strerror(-status));
	fputs(err.detail, stderr);
	return err.status;
}
