/* Reads a recording, or several that were joined, one period at a time. */
#pragma once

#include "base/error.h"
#include "fastpath/period.h"

struct playback;

enum playback_item {
	PLAYBACK_END,
	PLAYBACK_HEADER, /* a recording starts; this always comes first */
	PLAYBACK_PERIOD,
};

/* "-" is standard input. */
int playback_open(const char *path, struct playback **out, struct error *err);
void playback_close(struct playback *playback);

/* Returns the item, or an error that names the line. */
int playback_next(struct playback *playback, struct period *period, struct error *err);

/* Those of the last header. */
const struct fastpath_settings *playback_settings(const struct playback *playback);
