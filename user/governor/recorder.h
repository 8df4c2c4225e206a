/* Writes a recording. One named *.gz is compressed. */
#pragma once

#include "base/error.h"
#include "fastpath/machine.h"

struct recorder;

/* A file that is already there keeps its contents until recorder_begin(). */
int recorder_open(const char *path, struct recorder **out, struct error *err);

/* Writes the header, right through to the file. */
int recorder_begin(struct recorder *recorder, const struct fastpath_settings *settings,
		   struct error *err);

/* A decision that differs from the one before is noted in a comment. */
int recorder_add(struct recorder *recorder, const struct period *period,
		 const struct machine_status *after, struct error *err);
int recorder_flush(struct recorder *recorder, struct error *err);

/* Accepts NULL. After a failed start, removes the file if it made it. */
int recorder_close(struct recorder *recorder, bool failed_start, struct error *err);
