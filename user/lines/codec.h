/* One description of a value that both writes it as JSON and reads it back. */
#pragma once

#include "base/json.h"
#include "base/string_pool.h"
#include "lines/fields.h"

/*
 * Each call writes `*value` under `key`, or reads it from there. In an array the key is NULL. What
 * is missing reads as 0 or "".
 */
struct codec {
	struct json *out; /* NULL to read */
	struct field in;
	struct string_pool *strings; /* of what is read */
	bool has_unknown_word;
};

typedef void code_function(struct codec *codec, void *value);

void code_uint(struct codec *codec, const char *key, uint64_t *value);
void code_uint_or_null(struct codec *codec, const char *key, uint64_t *value); /* for 0 */
void code_bool(struct codec *codec, const char *key, bool *value);
void code_time(struct codec *codec, const char *key, uint64_t *realtime_ns);
void code_string(struct codec *codec, const char *key, const char **bytes);
void code_string_or_null(struct codec *codec, const char *key, const char **bytes);

/* An index of `words`, in which there may be gaps. */
void code_word(struct codec *codec, const char *key, unsigned int *value, const char *const *words,
	       size_t count);

/* Any whole number, as code_uint(). */
#define code_number(codec, key, value)                                                             \
	do {                                                                                       \
		uint64_t wide = *(value);                                                          \
                                                                                                   \
		code_uint(codec, key, &wide);                                                      \
		*(value) = wide;                                                                   \
	} while (0)

void code_object(struct codec *codec, const char *key, code_function *code, void *value);

struct coded_array {
	void *items;
	size_t item_size;
	size_t room; /* more are not read */
	size_t *count;
	code_function *code;
	bool has_objects; /* `code` gives an object's fields, and else one value without a key */
};

#define ARRAY_OF(array, count, code, has_objects)                                                  \
	((struct coded_array){ array, sizeof((array)[0]), ARRAY_SIZE(array), count, code,          \
			       has_objects })

void code_array(struct codec *codec, const char *key, struct coded_array array);
