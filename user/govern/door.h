/*
 * RUN/NAME.sock, where clients get their pages. It has a thread of its own and reads nothing from
 * a client, so none can hold up a decision.
 */
#pragma once

#include "base/error.h"
#include "govern/clients.h"
#include "govern/membership.h"

struct door;

struct door_opts {
	const char *run_dir;
	const char *name; /* claimed already, so a socket of that name is a dead governor's */
	struct membership membership;
	struct clients *clients;
	int decision_fd;
};

/* Listens. Clients queue until door_start(). */
int door_open(const struct door_opts *opts, struct door **out, struct error *err);
int door_start(struct door *door, struct error *err);
void door_close(struct door *door); /* accepts NULL; removes the socket */
