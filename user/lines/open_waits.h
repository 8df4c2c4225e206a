/* Waits that had not ended when an interval did, which no row has counted yet. */
#pragma once

#include "base/json.h"
#include "explain/interval.h"

/* Nothing if there are none. Both sort the interval's threads. */
void open_waits_print(FILE *out, struct interval *interval);
void open_waits_json(struct json *json, struct interval *interval); /* the field open_waits */

/* One item of that array. */
void open_wait_json(struct json *json, const struct identity *who, uint64_t ns);
