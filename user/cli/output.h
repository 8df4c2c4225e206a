/* Where a command's results go: a stream of whole reports, to standard output or a file. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

struct output;

/*
 * `path` and `option` are as for outfile_open(). An existing file keeps its contents until
 * output_begin(). Once a stop signal is pending, a reader that takes nothing for two seconds is
 * given up on.
 */
int output_new(const char *path, const char *option, struct output **out, struct error *err);

/* A file that it makes is for calling_user() alone, as a trace names every process. */
int output_new_private(const char *path, const char *option, struct output **out,
		       struct error *err);

/* Accepts NULL. A file that we made is removed if the run never began or wrote nothing whole. */
void output_free(struct output *output);

/* The same after a failed start: a file that we made is removed in any case. */
void output_discard(struct output *output);

int output_begin(struct output *output, struct error *err);

FILE *output_stream(const struct output *output);
int output_fd(const struct output *output);

/*
 * Ends a report. -EPIPE, without an error, if the reader has gone. After another failure a file
 * is cut back to its last whole report.
 */
int output_flush(struct output *output, struct error *err);
