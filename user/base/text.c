#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* C0 and C1 controls, and the marks that reorder or break a terminal's line. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* The length of the printable UTF-8 character at `bytes`, or 0 if there is none. */
static size_t printable_length(const unsigned char *bytes, size_t left)
{
	static const uint32_t shortest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint32_t code = bytes[0];
	size_t length;

	if (code < 0x80)
		return !is_control(code);
	if (code < 0xc0 || code > 0xf4)
		return 0;
	length = code < 0xe0 ? 2 : code < 0xf0 ? 3 : 4;
	if (length > left)
		return 0;
	code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < shortest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return is_control(code) ? 0 : length;
}

size_t text_next_piece(char piece[TEXT_PIECE_SIZE], const char *name, size_t left)
{
	size_t length = *name == '\\' ? 0 : printable_length((const unsigned char *)name, left);

	if (!length) {
		snprintf(piece, TEXT_PIECE_SIZE, "\\x%02x", (unsigned char)*name);
		return 1;
	}
	memcpy(piece, name, length);
	piece[length] = '\0';
	return length;
}

char *text_escape(char *out, size_t size, const char *name, size_t max)
{
	size_t end = strnlen(name, max), used = 0;
	char piece[TEXT_PIECE_SIZE];

	for (size_t at = 0; at < end;) {
		size_t length;

		at += text_next_piece(piece, name + at, end - at);
		length = strlen(piece);
		if (used + length >= size)
			break;
		memcpy(out + used, piece, length);
		used += length;
	}
	out[used] = '\0';
	return out;
}

void text_print(FILE *out, const char *name, size_t max, int width)
{
	size_t end = strnlen(name, max);
	char piece[TEXT_PIECE_SIZE];

	for (size_t at = 0; at < end;) {
		at += text_next_piece(piece, name + at, end - at);
		fputs_unlocked(piece, out);
		width -= piece[0] == '\\' ? 4 : 1;
	}
	while (width-- > 0)
		putc_unlocked(' ', out);
}

void text_print_message(FILE *out, const char *message)
{
	size_t end = strlen(message);
	char piece[TEXT_PIECE_SIZE];

	for (size_t at = 0; at < end;) {
		bool backslash = message[at] == '\\';

		at += text_next_piece(piece, message + at, end - at);
		fputs(backslash ? "\\" : piece, out);
	}
}
