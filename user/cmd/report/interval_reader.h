/* Checks one parsed line of watch or govern, and adds it to a run. */
#pragma once

#include "base/error.h"
#include "cmd/report/run.h"

struct json_object;

/* A line of another type than "interval" is passed over. For `without_ids`, see run_read(). */
int interval_read(struct json_object *line, bool without_ids, struct run *run, struct error *err);
