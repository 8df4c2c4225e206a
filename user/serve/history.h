/* What `serve --history` keeps: findings by workload, each stall, and traces around stalls. */
#pragma once

#include "watch/watcher.h"

struct history_opts {
	const char *directory; /* NULL: none is kept */
	uint64_t max_size;     /* 0: the default */
};

extern const struct option_spec history_options[]; /* --history --history-size */

struct history;

/*
 * Call before a thread is started, and before giving up root. Without a directory it sets *out to
 * NULL, which all of the other calls accept. With one, it cuts the session's interval to 10 s.
 */
int history_new(const struct history_opts *opts, struct session_opts *session, struct history **out,
		struct error *err);
void history_free(struct history *history);

/* Before the probes are loaded: asks for what a history needs. */
void history_configure(struct history *history, struct causes_opts *causes);
int history_start(struct history *history, struct watcher *watcher, struct error *err);

/* Call with each result of watcher_wait(), before the report is ended. It never waits for a disk.
 */
uint64_t history_deadline(const struct history *history);
int history_advance(struct history *history, enum session_event event, struct error *err);
