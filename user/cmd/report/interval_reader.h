/* Adds a line `interval`, of watch or govern, to a run. */
#pragma once

#include "cmd/report/reading.h"

int interval_read(struct run_reading *reading, const struct json_line *line, struct error *err);
