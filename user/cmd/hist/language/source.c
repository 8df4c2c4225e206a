#include "cmd/hist/language/source.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* A longer text is shown in part, so that the caret stays under its place. */
enum {
	SHOWN_BEFORE = 150,
	SHOWN_AFTER = 150,
};

void source_point(const struct source *source, const char *at)
{
	bool cut = at - source->text > SHOWN_BEFORE;
	const char *next = cut ? at - SHOWN_BEFORE : source->text;
	char line[ESCAPED_SIZE(SHOWN_BEFORE + SHOWN_AFTER + TEXT_PIECE_SIZE)] = "";
	int column = cut ? 3 : 0;
	size_t used = 0;

	while (*next && next - at < SHOWN_AFTER) {
		char piece[TEXT_PIECE_SIZE] = { isspace((unsigned char)*next) ? ' ' : '\\' };
		size_t bytes = 1;

		if (piece[0] != ' ' && *next != '\\')
			bytes = text_next_piece(piece, next, strnlen(next, TEXT_PIECE_SIZE));
		if (next < at)
			column += piece[0] == '\\' ? (int)strlen(piece)
						   : text_columns(piece, WHOLE_STRING);
		used += snprintf(line + used, sizeof(line) - used, "%s", piece);
		next += bytes;
	}
	snprintf(source->err->detail, sizeof(source->err->detail), "  %s%s%s\n  %*s^\n",
		 cut ? "..." : "", line, *next ? "..." : "", column, "");
}

void source_set_error(const struct source *source, const char *at, const char *format, ...)
{
	char message[sizeof(source->err->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	error_set(source->err, EXIT_BAD_INPUT, "%s", message);
	source_point(source, at);
}

int source_whole(const struct source *source, struct span *whole)
{
	if (strnlen(source->text, SOURCE_MAX + 1) > SOURCE_MAX)
		return source_fail(source, source->text + SOURCE_MAX,
				   "the text is longer than the limit of %d bytes", SOURCE_MAX);
	*whole = span_trim(span_of(source->text));
	return 0;
}

bool is_name_byte(unsigned char byte)
{
	return isalnum(byte) || byte == '_';
}

static struct span take_word(struct span *rest)
{
	const char *start = rest->at;

	while (is_name_byte(span_peek(*rest)))
		rest->at++;
	return (struct span){ start, rest->at };
}

int source_name(const struct source *source, struct span *rest, const char *what,
		char name[NAME_SIZE])
{
	struct span word = take_word(rest);

	if (span_empty(word))
		return source_fail(source, word.at, "expected %s", what);
	if (span_size(word) >= NAME_SIZE)
		return source_fail(source, word.at, "a name has at most %d bytes", NAME_SIZE - 1);
	snprintf(name, NAME_SIZE, "%.*s", span_size(word), word.at);
	return 0;
}

int source_number(const struct source *source, struct span *rest, uint64_t *value)
{
	struct span word = take_word(rest);
	char *end;

	if (!isdigit(span_peek(word)))
		return source_fail(source, word.at, "expected a number");
	errno = 0;
	*value = strtoull(word.at, &end, 0);
	if (end != word.end)
		return source_fail(source, word.at,
				   "%.*s is not a number; write it like 42, 0x2a or 052",
				   span_size(word), word.at);
	if (errno)
		return source_fail(source, word.at, "this number does not fit in 64 bits");
	return 0;
}

struct span span_of(const char *text)
{
	return (struct span){ text, text + strlen(text) };
}

void span_skip_space(struct span *rest)
{
	while (isspace(span_peek(*rest)))
		rest->at++;
}

struct span span_trim(struct span span)
{
	span_skip_space(&span);
	while (!span_empty(span) && isspace((unsigned char)span.end[-1]))
		span.end--;
	return span;
}

bool span_take(struct span *rest, const char *prefix)
{
	size_t length = strlen(prefix);

	if ((size_t)span_size(*rest) < length || memcmp(rest->at, prefix, length))
		return false;
	rest->at += length;
	return true;
}

bool span_is(struct span span, const char *word)
{
	return span_take(&span, word) && span_empty(span);
}

bool span_is_any_case(struct span span, const char *word)
{
	return (size_t)span_size(span) == strlen(word) && !strncasecmp(span.at, word, strlen(word));
}

bool span_split(struct span *rest, char separator, struct span *item)
{
	const char *found;

	if (!rest->at)
		return false;
	found = memchr(rest->at, separator, span_size(*rest));
	*item = (struct span){ rest->at, found ? found : rest->end };
	*rest = found ? (struct span){ found + 1, rest->end } : (struct span){ 0 };
	return true;
}

struct hint hint_of(const struct nearest *nearest)
{
	struct hint hint;

	nearest_phrase(nearest, hint.text);
	return hint;
}

struct hint hint_among(const char *wrong, const char *const *names)
{
	struct nearest nearest;

	nearest_init(&nearest, wrong);
	for (; *names; names++)
		nearest_offer(&nearest, *names);
	return hint_of(&nearest);
}
