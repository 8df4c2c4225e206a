/* What an experiment has found, for a report or a replay. */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "fastpath/gain.h"

/* The lines `Gain` and `Latency`, as far as they are known. */
void gain_print_text(FILE *out, const struct gain *gain);

/* Adds the fields "gain" and "latency" to an open object. */
void gain_print_json(struct json *json, const struct gain *gain);
