/* Reads saved JSON lines back into a run. */
#pragma once

#include "base/lines.h"
#include "history/span.h"
#include "cmd/report/run.h"

#define RUN_MAX_LINE_BYTES ((size_t)256 << 20)

/*
 * Adds the lines to `run`, which the caller releases even after an error. With `without_ids`, pids
 * and tids are no part of a row's key. An end that is cut short becomes a notice.
 */
int run_read(struct line_reader *in, bool without_ids, struct saved_run *run, struct error *err);

/* The same for the part of a history that overlaps `span`. What is damaged becomes a notice. */
int run_read_history(const char *directory, struct time_span span, struct saved_run *run,
		     struct error *err);
