/* What `status` prints: the entries of the pinned map. `now_ns` is CLOCK_MONOTONIC. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "governor/decisions.h"

void decisions_print_heading(FILE *out);
void decisions_print_text(FILE *out, const struct decision_entry *entry, uint64_t now_ns);
void decisions_print_json(FILE *out, const struct decision_entry *entry, uint64_t now_ns);
