/* Keys as fields of a JSON line. */
#pragma once

#include "base/json.h"
#include "stats/key.h"

/* A field for each key, in the open object. */
void keys_json(struct json *json, const struct key *key, const struct key_list *keys);

void waker_json(struct json *json, const struct waker *waker);
