/*
 * Only root may open the pinned map, and a governor may pin it long after serve has stopped being
 * root. So a child process keeps the user id, but no capability, and does nothing but read the map.
 */
#pragma once

#include "governor/decisions.h"

struct group_reader;

/* Forks, and the child keeps our mappings: call it before loading probes. */
int group_reader_new(const char *pin_dir, struct group_reader **out, struct error *err);
void group_reader_free(struct group_reader *reader); /* accepts NULL */

/* Returns the number of entries, which hold until the next call. No map gives 0. */
int group_reader_read(struct group_reader *reader, const struct decision_entry **entries,
		      struct error *err);
