/* A finding in a JSON line. */
#pragma once

#include "base/json.h"
#include "explain/sentences.h"
#include "lines/fields.h"

/* Its fields, in the open object. Returns 0 or -ENOMEM. */
int finding_json(struct json *json, const struct finding *finding);

/* The array `caveats`, for a mask of enum caveat. */
void caveats_json(struct json *json, unsigned int caveats);

/*
 * The sentence of one element of `findings`, from a line `why` of that version. It is made now,
 * from the fields, if they have all that it needs. It is raw bytes, which the caller frees. NULL
 * without memory.
 */
char *finding_line_text(struct field stored, unsigned int version, enum time_zone zone);
