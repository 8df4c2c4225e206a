/* Text that a person typed: scanning it, and errors that point into it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/nearest.h"

enum {
	SOURCE_MAX = 4096, /* bytes of a trigger or a synthetic event */
	NAME_SIZE = 64,	   /* of a field, variable or table, with its NUL */
};

struct source {
	const char *text;
	struct error *err;
};

/* A piece of a source's text. */
struct span {
	const char *at, *end;
};

/* Bad input, with the text and a caret under `at`. Evaluates to a negative errno. */
#define source_fail(source, at, ...) (source_set_error(source, at, __VA_ARGS__), -EINVAL)
__attribute__((format(printf, 3, 4))) void
source_set_error(const struct source *source, const char *at, const char *format, ...);

/* Adds the text and the caret to an error that is set already. */
void source_point(const struct source *source, const char *at);

/* Refuses a text past SOURCE_MAX; otherwise gives it without the white space around it. */
int source_whole(const struct source *source, struct span *whole);

/* Takes an identifier from the front of `rest`. `what` names it in the error: "a field". */
int source_name(const struct source *source, struct span *rest, const char *what,
		char name[NAME_SIZE]);

/* Takes a decimal, 0x hexadecimal or 0 octal number from the front of `rest`. */
int source_number(const struct source *source, struct span *rest, uint64_t *value);

struct span span_of(const char *text);
struct span span_trim(struct span span);
bool span_is(struct span span, const char *word);
bool span_is_any_case(struct span span, const char *word);
bool span_take(struct span *rest, const char *prefix);
void span_skip_space(struct span *rest);

/* Moves the text before the next `separator` to `item`. False once all items have been taken. */
bool span_split(struct span *rest, char separator, struct span *item);

static inline int span_size(struct span span)
{
	return (int)(span.end - span.at);
}

static inline bool span_empty(struct span span)
{
	return span.at == span.end;
}

/* The first byte, or NUL at the end. */
static inline unsigned char span_peek(struct span span)
{
	return span_empty(span) ? 0 : (unsigned char)*span.at;
}

bool is_name_byte(unsigned char byte);

/* Strings by value, for use inside one printf: "; did you mean a or b?", or "". */
struct hint {
	char text[NEAREST_PHRASE_SIZE];
};

struct hint hint_of(const struct nearest *nearest);
struct hint hint_among(const char *wrong, const char *const *names); /* ends with NULL */
