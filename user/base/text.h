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

/* The same, to a stream, then spaces up to `width` characters. */
void text_print(FILE *out, const char *name, size_t max, int width);

/* For a sentence that may quote names that are escaped already: backslashes stay. */
void text_print_message(FILE *out, const char *message);

enum {
	TEXT_PIECE_SIZE = 5
};

/* One step of the above: the next character's text, and how many bytes it stands for. */
size_t text_next_piece(char piece[TEXT_PIECE_SIZE], const char *name, size_t left);
