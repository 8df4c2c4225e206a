/* Reads a recording, plain or compressed, one period at a time. */
#pragma once

#include "base/error.h"
#include "fastpath/period.h"

struct playback;

/* "-" is standard input. Reads the header into `settings`. */
int playback_open(const char *path, struct playback **out, struct fastpath_settings *settings,
		  struct error *err);
void playback_close(struct playback *playback);

/* Returns 1 with a period, 0 at the end, or an error that names the line. */
int playback_next(struct playback *playback, struct period *period, struct error *err);
