/* A process that puts the terminal back if we die without doing so: by SIGKILL, or in a crash. */
#pragma once

#include <termios.h>

#include "base/error.h"
#include "sys/helper.h"

/*
 * Call once the terminal has its new modes. `undo` is written to it, and it gets `before` back.
 * helper_kill() ends the guard without its touching the terminal.
 */
int tty_guard_start(struct helper *guard, const struct termios *before, const char *undo,
		    struct error *err);
