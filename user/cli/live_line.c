#include "cli/live_line.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE "\r\033[K"
#define USUAL_COLUMNS 80

/* Other threads write notes and recordings. */
static atomic_bool shown, retired;

bool live_line_possible(void)
{
	const char *terminal = getenv("TERM");

	return isatty(STDERR_FILENO) && terminal && *terminal && strcmp(terminal, "dumb") != 0;
}

/* After Ctrl-Z and bg, the line that the cursor is on is the shell's. */
static bool in_foreground(void)
{
	return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

/* A terminal that was stopped with Ctrl-S must not hold up the measurement. */
static bool has_room(void)
{
	return poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, 0) > 0;
}

void live_line_show(const char *text)
{
	struct winsize size = { 0 };

	if (retired || !in_foreground() || !has_room())
		return;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	/* A line that wrapped could not be erased, and the terminal may add "^C" to it. */
	fprintf(stderr, ERASE "%.*s", (size.ws_col > 3 ? size.ws_col : USUAL_COLUMNS) - 3, text);
	fflush(stderr);
	shown = true;
}

void live_line_erase(void)
{
	if (atomic_exchange(&shown, false) && in_foreground()) {
		fputs(ERASE, stderr);
		fflush(stderr);
	}
}

void live_line_retire(void)
{
	retired = true;
	live_line_erase();
}

bool live_line_retired(void)
{
	return retired;
}
