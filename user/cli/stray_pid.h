/* runqlat's INTERVAL is a bare number, and so is a pid that was typed without -p. */
#pragma once

#include "probe/select.h"

/* Prints a note if `word`, which was read as an interval, is more probably a pid. */
void note_if_pid(const char *word, const struct id_list *given_pids);
