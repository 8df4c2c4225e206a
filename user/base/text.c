#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <locale.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <wchar.h>

#define CUT_MARK '+' /* as top(1) marks a name that it has cut */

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

static locale_t utf8_locale;

static void load_utf8_locale(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* Names are written as UTF-8 whatever the user's locale is, so they are measured as that too. */
static int piece_columns(const char *piece)
{
	static once_flag loaded = ONCE_FLAG_INIT;
	size_t length = strlen(piece);
	wchar_t code = piece[0] & (0x7f >> length);
	locale_t former;
	int columns;

	if ((unsigned char)piece[0] < 0x80)
		return (int)length;
	for (size_t i = 1; i < length; i++)
		code = code << 6 | (piece[i] & 0x3f);
	call_once(&loaded, load_utf8_locale);
	former = uselocale(utf8_locale);
	columns = wcwidth(code);
	uselocale(former);
	return columns < 0 ? 1 : columns;
}

int text_columns(const char *name, size_t max)
{
	size_t end = strnlen(name, max);
	char piece[TEXT_PIECE_SIZE];
	int columns = 0;

	for (size_t at = 0; at < end; columns += piece_columns(piece))
		at += text_next_piece(piece, name + at, end - at);
	return columns;
}

/* How many bytes of the name fit in `columns`, and in `room` bytes when escaped. */
static size_t fitting_bytes(const char *name, size_t end, int columns, size_t room)
{
	char piece[TEXT_PIECE_SIZE];
	size_t at = 0;

	while (at < end) {
		size_t length = text_next_piece(piece, name + at, end - at);

		columns -= piece_columns(piece);
		if (columns < 0 || strlen(piece) > room)
			break;
		room -= strlen(piece);
		at += length;
	}
	return at;
}

char *text_fit(char *out, size_t size, const char *name, size_t max, int columns)
{
	size_t end = strnlen(name, max), room, kept, used;

	out[0] = '\0';
	if (columns <= 0 || size <= (size_t)columns)
		return out;
	/* Combining marks take bytes and no column, so the padding's room is set aside. */
	room = size - 1 - columns;
	kept = fitting_bytes(name, end, columns, room);
	if (kept < end)
		kept = fitting_bytes(name, end, columns - 1, room);
	used = strlen(text_escape(out, size, name, kept));
	columns -= text_columns(name, kept);
	memset(out + used, ' ', columns);
	if (kept < end)
		out[used] = CUT_MARK;
	out[used + columns] = '\0';
	return out;
}

void text_print(FILE *out, const char *name, size_t max, int width)
{
	size_t end = strnlen(name, max);
	char piece[TEXT_PIECE_SIZE];

	for (size_t at = 0; at < end;) {
		at += text_next_piece(piece, name + at, end - at);
		fputs_unlocked(piece, out);
		if (width > 0)
			width -= piece_columns(piece);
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

static int break_line(FILE *out, int indent)
{
	fprintf(out, "\n%*s", indent, "");
	return indent;
}

void text_print_wrapped(FILE *out, const char *text, int at, int indent, int columns)
{
	for (bool is_first = true; *text; is_first = false) {
		size_t length = strcspn(text, " ");
		int width = text_columns(text, length);

		if (!is_first && at + 1 + width > columns && indent + width <= columns)
			at = break_line(out, indent);
		else if (!is_first)
			at = at < columns ? at + fprintf(out, " ") : break_line(out, indent);
		while (length) {
			char piece[TEXT_PIECE_SIZE];
			size_t used = text_next_piece(piece, text, length);

			if (at + text_columns(text, used) > columns)
				at = break_line(out, indent);
			at += text_columns(text, used);
			fputs(piece, out);
			text += used;
			length -= used;
		}
		text += *text == ' ';
	}
	fputc('\n', out);
}

void text_unescape(char *text)
{
	char bytes[PATH_MAX] = "", again[PATH_MAX];
	size_t length = 0;

	for (const char *at = text; *at && length < sizeof(bytes) - 1; length++) {
		bool is_escape = at[0] == '\\' && at[1] == 'x' && isxdigit((unsigned char)at[2]) &&
				 isxdigit((unsigned char)at[3]);

		bytes[length] =
			is_escape ? (char)strtoul((char[]){ at[2], at[3], '\0' }, NULL, 16) : *at;
		at += is_escape ? 4 : 1;
	}
	if (strcmp(text, bytes) &&
	    !strcmp(text, text_escape(again, sizeof(again), bytes, WHOLE_STRING)))
		memcpy(text, bytes, length + 1);
}

size_t length_before(const char *name, const char *suffix)
{
	size_t length = strlen(name), tail = strlen(suffix);

	return length > tail && !strcmp(name + length - tail, suffix) ? length - tail : 0;
}
