/*
 * The period loop: drain, step, publish. It has a thread of its own, so that a report that nobody
 * reads cannot hold up a decision.
 */
#pragma once

#include "sched/roles.h"
#include "governor/idle_guard.h"
#include "governor/publishers.h"
#include "governor/recorder.h"
#include "governor/view.h"

/* What the pointers name stays the caller's, and must not be used while the governor runs. */
struct governor_opts {
	struct fastpath_settings settings; /* but for `cpus`, which the governor finds */
	struct roles *roles;
	const struct roles_config *rules;
	struct publishers *publishers;
	struct recorder *recorder; /* or NULL */
	struct idle_guard *guard;  /* with settings.idle_poll */
	bool exact;		   /* the scheduler's probes are never detached */
	pid_t first_pid;	   /* the group's process, or 0 */
};

struct governor;

/* Begins the recording, admits clients, and runs. */
int governor_start(const struct governor_opts *opts, struct governor **out, struct error *err);

/* Takes a last, partial period. The governor can still be viewed. */
void governor_stop(struct governor *governor);
void governor_free(struct governor *governor); /* accepts NULL, and stops it */

void governor_view(struct governor *governor, struct group_view *view);

/* Readable when governor_poll() has something to do. */
int governor_event_fd(const struct governor *governor);

/* Does the slow work that the governor asked for. Returns 0 for nothing, 1 with a warning, or the
 * negative errno that has stopped the governor. */
int governor_poll(struct governor *governor, struct error *err);
