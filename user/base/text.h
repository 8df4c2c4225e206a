/* Names are hostile bytes. These functions turn them into text that is safe to print. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* As `max`: the name ends at its NUL. */
#define WHOLE_STRING ((size_t)INT32_MAX)

/* Room for the escaped form of `bytes` bytes, and its NUL. */
#define ESCAPED_SIZE(bytes) (4 * (bytes) + 1)

/*
 * Copies `name`, up to its NUL or `max` bytes, with each backslash, control character and byte
 * that is not valid UTF-8 as \xNN. Different names stay different. If `size` is too small, the
 * copy ends after a whole character. Returns `out`.
 */
char *text_escape(char *out, size_t size, const char *name, size_t max);

/*
 * Undoes that, in place, if the text is just what text_escape() makes of some name. So systemd's
 * own spelling of a unit, with \x2d for a dash, stays as it is.
 */
void text_unescape(char *text);

/* As text_escape(), to a stream, then spaces up to `width` columns. A longer name is not cut. */
void text_print(FILE *out, const char *name, size_t max, int width);

/* The terminal columns of the escaped name: two for a wide character, none for a combining one. */
int text_columns(const char *name, size_t max);

/* Room for text_fit(): the padding, and characters that each carry a combining mark or two. */
#define FITTED_SIZE(columns) (10 * (columns) + 1)

/* The escaped name in exactly `columns`: padded with spaces, or cut and marked with a '+'. */
char *text_fit(char *out, size_t size, const char *name, size_t max, int columns);

/* For a sentence that may quote names that are escaped already: backslashes stay. */
void text_print_message(FILE *out, const char *message);

enum {
	TEXT_PIECE_SIZE = 5
};

/* One step of the above: the next character's text, and how many bytes it stands for. */
size_t text_next_piece(char piece[TEXT_PIECE_SIZE], const char *name, size_t left);

/* Escapes the text, and breaks it at spaces. It starts in column `at`, and goes on at `indent`. */
void text_print_wrapped(FILE *out, const char *text, int at, int indent, int columns);

/* The length of what comes before `suffix`; 0 if the name does not end with it. */
size_t length_before(const char *name, const char *suffix);
