/* hist --list */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Prints the events that match `glob`, or all if it is NULL; for just one, its fields too. */
int hist_list(const char *glob, bool as_json, struct error *err);
