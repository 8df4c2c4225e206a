/* A process that puts the terminal back if we die without doing so: by SIGKILL, or in a crash. */
#pragma once

#include <sys/types.h>
#include <termios.h>

#include "base/error.h"

/* All zeros may be stopped. */
struct tty_guard {
	pid_t pid;
	int lifeline; /* a pipe, whose closing tells it that we have gone */
};

/* Call once the terminal has its new modes. `undo` is written to it, and it gets `before` back. */
int tty_guard_start(struct tty_guard *guard, const struct termios *before, const char *undo,
		    struct error *err);

/* Ends it without its touching the terminal. */
void tty_guard_stop(struct tty_guard *guard);
