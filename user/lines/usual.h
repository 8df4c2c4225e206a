/* The line `usual` of a history, and the field `usual` of the line `why`. */
#pragma once

#include "base/json.h"
#include "explain/usual.h"
#include "lines/fields.h"

/* As the field `requests`, with the same keys as in the line `why`. */
void outline_json(struct json *json, const struct outline *outline, double seen_share);

/* From that field of either line. Its count is 0 if there is none. */
struct outline outline_read(struct field requests, struct peer_text *backend);

/* Writes nothing if no usual minute is known. */
void change_json(struct json *json, const struct change *change);
