/* Keys on the command line, in text and in JSON. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "cli/options.h"
#include "stats/key.h"

/* What ps, ftrace and kubectl call some of the keys. */
extern const struct option_alias key_aliases[];

/* Reads a list of names, or "none", into a struct key_list. */
int option_keys(void *field, const char *text, struct error *err);

/* "comm: nginx           , pid:       1617", with each value as wide as its column. */
void keys_print(FILE *out, const struct key *key, const struct key_list *keys);

/* A member for each key, in the open object. */
void keys_json(struct json *json, const struct key *key, const struct key_list *keys);

void waker_print(FILE *out, const struct waker *waker, int width);
void waker_json(struct json *json, const struct waker *waker);
