/* A group's name, and all the places where its decisions appear under that name. */
#pragma once

#include "client/name.h"
#include "governor/decision_page.h"
#include "governor/claim.h"
#include "sys/directory.h"
#include "governor/listener.h"
#include "governor/pin.h"

struct publishers_opts {
	const char *name;    /* NULL: the program's */
	const char *program; /* its path or name */
	pid_t pid;	     /* is added to the program's name if that is taken */
	const char *pin_dir;
	const char *run_dir;
	struct membership membership;
};

struct publishers {
	char name[GROUP_NAME_SIZE];
	struct directory run_dir;
	struct claim claim;
	struct pin *pin;
	struct decision_writer decisions;
	struct clients *clients;
	struct listener *listener;
};

/* Starts no thread. After a failure nothing is left, and there is nothing to close. */
int publishers_open(struct publishers *publishers, const struct publishers_opts *opts,
		    struct error *err);

/* After a failed start, also removes the directories and the map that it made. */
void publishers_close(struct publishers *publishers, bool failed_start);
