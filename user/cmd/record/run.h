/* The two ways in which `record` runs. Each returns the exit status, or a negative errno. */
#pragma once

#include "trace/log_copy.h"
#include "sched/watcher.h"

struct record_opts {
	struct session_opts session;
	const char *directory; /* of -o, with --trigger */
	uint64_t min_ns;
	uint64_t min_request_ns;
	bool no_requests;
	uint64_t trigger_ns; /* 0 without --trigger */
	uint64_t before_ns;
	uint64_t after_ns;
	uint64_t max_traces; /* 0: no limit */
	uint64_t keep_bytes;
	uint64_t log_entries;
	uint64_t row_count;
};

int record_all(const struct record_opts *opts, struct error *err);
int record_triggered(const struct record_opts *opts, struct error *err);

/* What both share. */
int record_open_watcher(struct watcher *watcher, struct session *session,
			const struct record_opts *opts, struct causes_opts causes,
			struct error *err);
void record_note_losses(const struct log_copy_totals *totals, uint64_t lost_waits);
