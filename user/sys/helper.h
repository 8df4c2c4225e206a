/*
 * A forked process that does one job for us, and learns from a socket that we have ended, however
 * that came about: no handler runs at SIGKILL. It takes no signal and has a name of its own, so it
 * outlasts a signal to our process group or to our name.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct helper_opts {
	const char *name;
	bool keeps_messages_apart; /* SOCK_SEQPACKET, not SOCK_STREAM */
	bool has_own_session;	   /* so that even SIGKILL to our process group spares it */

	/* The rest are closed, or a link would stay attached and a pipe open. */
	int kept_fds[2];
	size_t kept_count;

	/* It has a copy of our memory as it is now, and our shared mappings. Returns its status. */
	int (*run)(int socket, void *context);
	void *context;
};

/* All zeros is none, which may be stopped. */
struct helper {
	pid_t pid;
	int socket; /* our end */
};

/* Returns 0 once it is set up, or a negative errno. */
int helper_start(struct helper *helper, const struct helper_opts *opts);

/* Closes our end, and waits until it has ended. */
void helper_stop(struct helper *helper);

/* Ends it before it can act. */
void helper_kill(struct helper *helper);

/* For `run`: returns when our end has been closed. */
void helper_wait_for_close(int socket);
