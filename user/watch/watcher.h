/* A collector inside a session: the loop and the report that the scheduler commands share. */
#pragma once

#include "cli/session.h"
#include "watch/options.h"

/* On the stack of the command; all zeros may be closed. */
struct watcher {
	struct session *session;
	struct collector *collector;
	struct interval *interval; /* from a report time until watcher_end_report(); else NULL */
	uint32_t row_count;
	uint64_t reports;
	uint64_t dropped;   /* in all reports so far */
	uint64_t explained; /* how many of those the user has been told of */
};

/* The session stays the caller's. Loads the probes; session_start() is left to the caller. */
int watcher_open(struct watcher *watcher, struct session *session,
		 const struct collector_opts *opts, struct error *err);
void watcher_close(struct watcher *watcher);

/*
 * session_wait(), polling the collector meanwhile. With causes it returns after each poll. At
 * SESSION_REPORT and SESSION_END there is an interval: print it, then call watcher_end_report().
 */
int watcher_wait(struct watcher *watcher, uint64_t deadline_ns, struct error *err);

/* Flushes the report and frees its interval. Says so when waits are first dropped. */
int watcher_end_report(struct watcher *watcher, struct error *err);

/* What a command adds below the table, or to the JSON line. */
struct report_extra {
	void (*print)(FILE *out, void *context);
	void (*json)(struct json *json, void *context);
	void *context;
};

/* Prints the table as the session asks, and ends the report. `extra` may be NULL. */
int watcher_report(struct watcher *watcher, const struct waits_style *style,
		   const struct report_extra *extra, struct error *err);

/* After the last report: says how many waits were dropped in all. Returns the exit status. */
int watcher_finish(struct watcher *watcher);
