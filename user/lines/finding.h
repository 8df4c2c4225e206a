/* A finding in a JSON line. */
#pragma once

#include "lines/fields.h"

/*
 * The sentence of one element of `findings`, from a line `why` of that version. It is raw bytes,
 * which the caller frees. NULL without memory.
 */
char *finding_line_text(struct field finding, unsigned int version);
