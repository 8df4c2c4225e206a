/*
 * RUN/NAME.sock, where clients get their pages. It has a thread of its own and reads nothing from
 * a client, so none can hold up a decision.
 */
#pragma once

#include "base/error.h"
#include "governor/clients.h"
#include "governor/membership.h"

struct listener;

struct listener_opts {
	const char *run_dir;
	const char *name; /* claimed already, so a socket of that name is a dead governor's */
	struct membership membership;
	struct clients *clients;
	int decision_fd;
};

/* Listens. Clients queue until listener_start(). */
int listener_open(const struct listener_opts *opts, struct listener **out, struct error *err);
int listener_start(struct listener *listener, struct error *err);
void listener_close(struct listener *listener); /* accepts NULL; removes the socket */
