/* What the lines `history`, `workloads` and `usual` begin with. */
#pragma once

#include "base/json.h"
#include "base/span.h"

/* `span` is on the monotonic clock. End the line with json_end_line(). */
struct json history_line_begin(FILE *out, const char *type, struct time_span span);
