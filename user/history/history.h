/* What `serve --history` keeps: findings by workload, each stall, and traces around stalls. */
#pragma once

#include "history/writer.h"
#include "sched/watcher.h"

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

/* Call at the deadline, and with each interval that has ended. It never waits for a disk. */
uint64_t history_deadline(const struct history *history);
int history_advance(struct history *history, struct interval *ended, bool is_last,
		    struct error *err);

struct history_losses history_losses(const struct history *history);
