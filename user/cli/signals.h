/* The signals that end a run in good order: with a last report, and nothing left behind. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Each signal that another process may send, that would kill us, and that we can catch. */
sigset_t stop_signals(void);

/* A descriptor that is readable while one of them is blocked and pending, or -errno. */
int stop_signals_fd(void);

bool stop_signal_pending(void);
