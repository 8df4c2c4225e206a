/* The lines of a `.periods` file, to and from text. The format is in docs/formats.md. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "fastpath/period.h"

#define RECORDING_VERSION 4

/* No line is longer, with its NUL. A period with every field at its limit needs 6,500. */
#define RECORDING_LINE_SIZE 8192

/* Removes a comment and a byte order mark. Returns the rest, or NULL if it is blank. */
char *recording_content(char *line);

/* Both take what recording_content() returned, and write in it. */
int recording_parse_header(char *line, struct fastpath_settings *settings, struct error *err);
int recording_parse_period(char *line, const struct fastpath_settings *settings,
			   struct period *period, struct error *err);

/* Each returns the length of the line, which has no newline yet. */
size_t recording_format_header(char line[RECORDING_LINE_SIZE],
			       const struct fastpath_settings *settings);
size_t recording_format_period(char line[RECORDING_LINE_SIZE],
			       const struct fastpath_settings *settings,
			       const struct period *period);

/* Brings every figure within the limits that a recording may hold. */
void period_clamp(struct period *period);
