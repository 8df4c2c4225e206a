/* The report of `doctor`: what was found, and which commands that allows. */
#pragma once

#include <stdio.h>

#include "cmd/doctor/features.h"

/* Long sentences are wrapped at `columns`; with 0, never. */
void doctor_print(FILE *out, const struct checkup *checkup, unsigned int columns);
void doctor_print_json(FILE *out, const struct checkup *checkup);
