/*
 * One JSON line, read in little more memory than its text. json-c's tree takes 25 times as much,
 * so the line's lists, such as its rows, are parsed one element at a time.
 */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

enum {
	JSON_MAX_PIECE_BYTES = 512 << 10, /* of an element, and of the line without its lists */
	JSON_MAX_NAME_BYTES = 4096,	  /* longer ones are cut */
};

/* All zeros is ready for json_line_parse(). */
struct json_line {
	json_object *head; /* the line's object; read its lists with json_line_each() */
	const char *text;
	size_t length;
	struct json_tokener *tokener;
	VECTOR(char) head_text;
};

/* `text` starts with '{', and must outlive the line's use. Returns 1 if the object has no end. */
int json_line_parse(struct json_line *line, const char *text, size_t length, struct error *err);
void json_line_release(struct json_line *line);

/* Calls `visit` for each element of the list `name`, if there is one, until an error. */
int json_line_each(struct json_line *line, const char *name,
		   int (*visit)(json_object *element, void *context, struct error *err),
		   void *context, struct error *err);

/* NULL unless `object` has this member, of this type. */
json_object *member(json_object *object, const char *name, json_type type);

/* Whether `value` is a whole number from 0, of at most 63 bits. */
bool as_number(json_object *value, uint64_t *number);
int read_number(json_object *object, const char *name, uint64_t *number, struct error *err);

/* For members that may be missing: they are then 0, NaN or "". */
uint64_t member_number(json_object *object, const char *name);
double member_real(json_object *object, const char *name);
const char *member_text(json_object *object, const char *name);

/* The bytes for which a name's \xNN stand, so that they are not escaped twice. Returns `bytes`. */
char *unescape(char bytes[JSON_MAX_NAME_BYTES], const char *text);

/* Sets `err`, and returns -EINVAL. */
int bad_member(const char *name, const char *kind, struct error *err);
