/* A collector inside a session: the run loop of every command that watches the scheduler. */
#pragma once

#include "cli/session.h"
#include "explain/names.h"
#include "sched/options.h"

/* On the stack of the command; all zeros may be closed. */
struct watcher {
	struct session *session;
	struct collector *collector;
	struct namer names;
	uint32_t row_count;
	uint64_t reports;   /* the intervals before the present one */
	uint64_t dropped;   /* in all of those */
	uint64_t explained; /* how many of those the user has been told of */
};

enum {
	WATCHER_STOP = 1 /* from a hook: the run is over, without a last interval */
};

/* Each hook returns 0, WATCHER_STOP or a negative errno. Only on_interval is required. */
struct watcher_hooks {
	/* When on_wake is next due, on the monotonic clock; or NO_DEADLINE. */
	uint64_t (*deadline)(void *context);
	/* At that deadline, when a watched descriptor is readable, and after each drain. */
	int (*on_wake)(void *context, struct error *err);
	/* Then the output is flushed, and the interval freed unless it was set to NULL. */
	int (*on_interval)(struct interval **interval, bool is_last, void *context,
			   struct error *err);
	void *context;
};

/* The session stays the caller's. Loads the probes; session_start() is left to the caller. */
int watcher_open(struct watcher *watcher, struct session *session,
		 const struct collector_opts *opts, struct error *err);
void watcher_close(struct watcher *watcher);

/* Until the session ends or a hook stops it. Says so when waits are first dropped. */
int watcher_run(struct watcher *watcher, const struct watcher_hooks *hooks, struct error *err);

/* After the last report: says how many waits were dropped in all. Returns the exit status. */
int watcher_finish(struct watcher *watcher);
