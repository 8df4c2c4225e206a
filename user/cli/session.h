/*
 * One run of a tracing command: its selection, command, output, signals and report times.
 *
 *	session_new(); load the probes with session_selector(); session_start();
 *	do {
 *		event = session_wait(session, deadline, err);
 *		at SESSION_REPORT and SESSION_END: print to session_output(), session_flush();
 *	} while (event != SESSION_END);
 *	status = session_finish(); free the probes; session_free();
 */
#pragma once

#include <stdio.h>

#include "base/clock.h"
#include "cli/child.h"
#include "cli/session_options.h"

struct session;

enum session_event {
	SESSION_TIMEOUT, /* the caller's deadline has come */
	SESSION_READY,	 /* a descriptor given to session_watch() is readable */
	SESSION_REPORT,	 /* an interval is over */
	SESSION_END,	 /* time for the last report */
};

/* `opts` must outlive the session. From here on the signals of stop_signals() end the run. */
int session_new(const struct session_opts *opts, struct session **out, struct error *err);
void session_free(struct session *session); /* accepts NULL; ends a command that still runs */

const struct session_opts *session_options(const struct session *session);
struct selector *session_selector(const struct session *session);
struct child *session_child(const struct session *session); /* NULL without a command */

FILE *session_output(const struct session *session);
bool session_on_terminal(const struct session *session);
bool session_in_colour(const struct session *session); /* a terminal, and no NO_COLOR */

/* Optional: forks the command early, so that its pid is known. It waits for session_start(). */
int session_fork(struct session *session, struct error *err);

/* Prints "Tracing WHAT of WHOM ...", starts the command and starts the clock. */
int session_start(struct session *session, const char *what, struct error *err);

/*
 * Optional, before session_start(): the command then waits for session_release_command(), which
 * does nothing if it was not held.
 */
void session_hold_command(struct session *session);
int session_release_command(struct session *session, struct error *err);

/*
 * Without an interval, a terminal gets a live line each second until the first output. `write` adds
 * a few figures to it, in ASCII and without any name. It is called inside session_wait().
 */
struct live_figures {
	int (*write)(char *text, size_t size, void *context, struct error *err);
	void *context;
};

void session_show_figures(struct session *session, struct live_figures figures);

/* While `fd` is readable, session_wait() returns at once. Closing it stops that. */
int session_watch(struct session *session, int fd, struct error *err);

/* `deadline_ns` is monotonic, or NO_DEADLINE. Returns the event or a negative errno. */
int session_wait(struct session *session, uint64_t deadline_ns, struct error *err);

/* Ends a report. A closed pipe is no error: it ends the run. */
int session_flush(struct session *session, struct error *err);

/* Call while the probes are still loaded. Returns the exit status: the command's, if it ended. */
int session_finish(struct session *session);
