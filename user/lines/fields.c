#include "lines/fields.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define ESCAPE_LETTERS "\"\\/bfnrt"
#define ESCAPED_BYTES "\"\\/\b\f\n\r\t"

enum {
	MAX_DEPTH = 32,
	WORD_SIZE = 64,
	REPLACEMENT_CHARACTER = 0xfffd,
};

static const char *end_of(struct field value)
{
	return value.at ? value.at + value.length : NULL;
}

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

/* The value of so many hexadecimal digits, or -1. */
static int hex_at(const char *at, const char *end, int digits)
{
	int value = 0;

	if (end - at < digits)
		return -1;
	for (; digits--; at++) {
		int letter = *at | 0x20;

		if (!is_digit(*at) && (letter < 'a' || letter > 'f'))
			return -1;
		value = 16 * value + (is_digit(*at) ? *at - '0' : letter - 'a' + 10);
	}
	return value;
}

/*
 * Each skip_ and check_ function takes a position, and gives the one behind what it passes over. It
 * gives NULL if that is not there, and when it is given NULL.
 */

static inline const char *skip_blanks(const char *at, const char *end)
{
	while (at && at < end && *at <= ' ' &&
	       (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n'))
		at++;
	return at;
}

static inline const char *skip_byte(const char *at, const char *end, char byte)
{
	return at && at < end && *at == byte ? at + 1 : NULL;
}

static inline const char *skip_mark(const char *at, const char *end, char mark)
{
	return skip_blanks(skip_byte(skip_blanks(at, end), end, mark), end);
}

/*
 * Up to a quote, a backslash or a control character, eight bytes at a time. Subtracting from a byte
 * that is too small sets its top bit, and the lowest such bit is never a false one.
 */
static inline const char *skip_plain_bytes(const char *at, const char *end)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t word, found;

	for (; end - at >= (ptrdiff_t)sizeof(word); at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		word = le64toh(word);
		found = ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) |
			(word - ones * ' ');
		found &= ~word & ones * 0x80;
		if (found)
			return at + __builtin_ctzll(found) / 8;
	}
	while (at < end && *at != '"' && *at != '\\' && (uint8_t)*at >= ' ')
		at++;
	return at;
}

static inline const char *skip_string(const char *at, const char *end)
{
	for (at = skip_byte(at, end, '"'); at && (at = skip_plain_bytes(at, end)) < end; at++) {
		if (*at == '"')
			return at + 1;
		if (*at == '\\' && ++at == end)
			break;
	}
	return NULL;
}

static const char *skip_brackets(const char *at, const char *end)
{
	size_t depth = 0;

	while (at && at < end) {
		if (*at == '"') {
			at = skip_string(at, end);
			continue;
		}
		depth += *at == '{' || *at == '[';
		if ((*at == '}' || *at == ']') && !--depth)
			return at + 1;
		at++;
	}
	return NULL;
}

static inline const char *skip_value(const char *at, const char *end)
{
	const char *start = at;

	if (!at || at == end)
		return NULL;
	if (*at == '"')
		return skip_string(at, end);
	if (*at == '{' || *at == '[')
		return skip_brackets(at, end);
	while (at < end && *at != ',' && *at != '}' && *at != ']' && *at > ' ')
		at++;
	return at > start ? at : NULL;
}

static inline const char *check_string(const char *at, const char *end)
{
	for (at = skip_byte(at, end, '"'); at && (at = skip_plain_bytes(at, end)) < end; at++) {
		if (*at == '"')
			return at + 1;
		if (*at != '\\' || ++at == end || !*at ||
		    (*at == 'u' ? hex_at(at + 1, end, 4) < 0 : !strchr(ESCAPE_LETTERS, *at)))
			break;
	}
	return NULL;
}

static inline const char *check_digits(const char *at, const char *end)
{
	const char *start = at;

	while (at < end && is_digit(*at))
		at++;
	return at > start ? at : NULL;
}

static inline const char *check_number(const char *at, const char *end)
{
	at = check_digits(skip_byte(at, end, '-') ?: at, end);
	if (skip_byte(at, end, '.'))
		at = check_digits(at + 1, end);
	if (!at || at == end || (*at != 'e' && *at != 'E'))
		return at;
	at++;
	return check_digits(skip_byte(at, end, '+') ?: skip_byte(at, end, '-') ?: at, end);
}

static const char *check_word(const char *at, const char *end)
{
	static const char *const words[] = {
		"null", "true", "false", "NaN", "Infinity", "-Infinity",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		size_t length = strlen(words[i]);

		if ((size_t)(end - at) >= length && !memcmp(at, words[i], length))
			return at + length;
	}
	return NULL;
}

/* The keys that one pass over an object looks for. */
struct search {
	const char *const *names;
	struct field *values;
	size_t count;
	size_t found;
};

static void offer_pair(struct search *search, struct field key, struct field value)
{
	const char *name = key.at + 1, *end = end_of(key);
	size_t length = key.length - 2;
	char decoded[WORD_SIZE];

	if (skip_plain_bytes(name, end_of(value)) != end - 1) {
		name = field_text(key, decoded, sizeof(decoded));
		length = strlen(name);
	}
	for (size_t i = 0; i < search->count; i++) {
		const char *wanted = search->names[i];

		if (*wanted != *name || search->values[i].at || strncmp(wanted, name, length) ||
		    wanted[length])
			continue;
		search->values[i] = value;
		search->found++;
	}
}

/* `search` is NULL, or is offered the pairs of this object. */
static const char *check_brackets(const char *at, const char *end, int depth, struct search *search)
{
	char closing = *at == '{' ? '}' : ']';

	while (depth < MAX_DEPTH) {
		at = skip_blanks(at + 1, end);
		if (skip_byte(at, end, closing))
			return at + 1;

		const char *key = at, *key_end = closing == '}' ? check_string(at, end) : NULL;
		const char *value = closing == '}' ? skip_mark(key_end, end, ':') : at;

		if (!value || value == end)
			break;
		if (*value == '"')
			at = check_string(value, end);
		else if (*value == '{' || *value == '[')
			at = check_brackets(value, end, depth + 1, NULL);
		else
			at = check_number(value, end) ?: check_word(value, end);
		if (at && search)
			offer_pair(search, (struct field){ key, key_end - key },
				   (struct field){ value, at - value });
		at = skip_blanks(at, end);
		if (!skip_byte(at, end, ','))
			return skip_byte(at, end, closing);
	}
	return NULL;
}

static int check_object(struct field text, struct search *search, struct error *err)
{
	const char *end = end_of(text), *start = skip_blanks(text.at, end), *behind;

	if (!skip_byte(start, end, '{'))
		return error_input(err, "it is not a JSON object; remove it");
	behind = skip_blanks(check_brackets(start, end, 0, search), end);
	if (behind == end)
		return 0;
	if (behind)
		return error_input(err, "text follows its JSON object; keep to one object a line");
	if (skip_brackets(start, end))
		return error_input(err, "it is not valid JSON; remove it");
	error_set(
		err, EXIT_BAD_INPUT,
		"it is not one whole JSON object; remove it, or undo pretty-printing with 'jq -c'");
	return -ENODATA;
}

int field_check(struct field text, struct error *err)
{
	return check_object(text, NULL, err);
}

enum field_type field_type(struct field value)
{
	switch (value.length ? *value.at : 'n') {
	case 'n':
		return FIELD_NULL;
	case 't':
	case 'f':
		return FIELD_BOOL;
	case '"':
		return FIELD_STRING;
	case '[':
		return FIELD_ARRAY;
	case '{':
		return FIELD_OBJECT;
	default:
		return FIELD_NUMBER;
	}
}

bool field_next(struct field array, struct field *element)
{
	const char *end = end_of(array);
	const char *at =
		element->at ? skip_mark(end_of(*element), end, ',') : skip_mark(array.at, end, '[');
	const char *value_end = skip_value(at, end);

	if (value_end)
		*element = (struct field){ at, value_end - at };
	return value_end;
}

bool field_next_pair(struct field object, struct field *key, struct field *value)
{
	const char *end = end_of(object);
	const char *at =
		value->at ? skip_mark(end_of(*value), end, ',') : skip_mark(object.at, end, '{');
	const char *key_end = skip_string(at, end), *value_at = skip_mark(key_end, end, ':');
	const char *value_end = skip_value(value_at, end);

	if (!value_end)
		return false;
	*key = (struct field){ at, key_end - at };
	*value = (struct field){ value_at, value_end - value_at };
	return true;
}

void field_members(struct field object, const char *const *names, size_t count,
		   struct field *values)
{
	struct field key, value = { 0 };
	struct search search = { names, values, count, 0 };

	memset(values, 0, count * sizeof(*values));
	while (search.found < count && field_next_pair(object, &key, &value))
		offer_pair(&search, key, value);
}

struct field field_member(struct field object, const char *name)
{
	struct field value;

	field_members(object, &name, 1, &value);
	return value;
}

double field_real(struct field value)
{
	char text[WORD_SIZE];

	if (field_type(value) != FIELD_NUMBER || value.length >= sizeof(text) ||
	    check_number(value.at, end_of(value)) != end_of(value))
		return NAN;
	memcpy(text, value.at, value.length);
	text[value.length] = '\0';
	return strtod(text, NULL);
}

bool field_is_whole(struct field value, uint64_t *number)
{
	uint64_t sum = 0;
	size_t i = 0;
	double real;

	for (; i < value.length && is_digit(value.at[i]); i++)
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, value.at[i] - '0', &sum))
			return false;
	if (i && i == value.length) {
		*number = sum;
		return true;
	}
	real = field_real(value);
	if (!(real >= 0 && real < 0x1p64) || real != (double)(uint64_t)real)
		return false;
	*number = (uint64_t)real;
	return true;
}

uint64_t field_number(struct field value)
{
	uint64_t number = 0;

	field_is_whole(value, &number);
	return number;
}

bool field_is_true(struct field value)
{
	return value.length && *value.at == 't';
}

bool field_is(struct field value, const char *text)
{
	char word[WORD_SIZE];

	return field_type(value) == FIELD_STRING &&
	       !strcmp(field_text(value, word, sizeof(word)), text);
}

static size_t encode_utf8(int code, char piece[4])
{
	size_t length = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	for (size_t i = length - 1; i; i--, code >>= 6)
		piece[i] = (char)(0x80 | (code & 0x3f));
	piece[0] = (char)(length > 1 ? 0xff00 >> length | code : code);
	return length;
}

/* `*at` is at the four digits of a \u, and moves past them and a pair's second half. */
static size_t decode_unicode(const char **at, const char *end, char piece[4])
{
	int code = hex_at(*at, end, 4), low = -1;

	*at += 4;
	if (!code) {
		memcpy(piece, (char[]){ '\\', 'x', '0', '0' }, 4);
		return 4;
	}
	if (code >= 0xd800 && code < 0xdc00 && skip_byte(skip_byte(*at, end, '\\'), end, 'u'))
		low = hex_at(*at + 2, end, 4);
	if (low >= 0xdc00 && low < 0xe000) {
		*at += 6;
		code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
	}
	return encode_utf8(code >= 0xd800 && code < 0xe000 ? REPLACEMENT_CHARACTER : code, piece);
}

/* `*at` is behind a backslash, and moves past the escape. Returns the length of `piece`. */
static size_t decode_escape(const char **at, const char *end, bool as_bytes, char piece[4])
{
	char letter = *(*at)++;
	const char *known = letter ? strchr(ESCAPE_LETTERS, letter) : NULL;
	int byte;

	if (letter == 'u' && hex_at(*at, end, 4) >= 0)
		return decode_unicode(at, end, piece);
	piece[0] = (char)(known ? ESCAPED_BYTES[known - ESCAPE_LETTERS] : letter);
	byte = as_bytes && letter == '\\' && skip_byte(*at, end, 'x') ? hex_at(*at + 1, end, 2) : 0;
	if (byte > 0) {
		piece[0] = (char)byte;
		*at += 3;
	}
	return 1;
}

static char *copy_string(struct field value, bool as_bytes, char *out, size_t size)
{
	const char *at = skip_byte(value.at, end_of(value), '"');
	const char *end = at ? end_of(value) - 1 : NULL;
	size_t used = 0;

	while (at && at < end && used + 1 < size) {
		char piece[4];
		size_t length;

		if (*at != '\\' || at + 1 == end) {
			out[used++] = *at++;
			continue;
		}
		at++;
		length = decode_escape(&at, end, as_bytes, piece);
		if (used + length >= size)
			break;
		memcpy(out + used, piece, length);
		used += length;
	}
	out[used] = '\0';
	return out;
}

char *field_text(struct field value, char *out, size_t size)
{
	return copy_string(value, false, out, size);
}

char *field_bytes(struct field value, char *out, size_t size)
{
	return copy_string(value, true, out, size);
}

int field_require_whole(struct field value, const char *name, uint64_t *number, struct error *err)
{
	if (field_is_whole(value, number) && *number <= INT64_MAX)
		return 0;
	return error_field(err, name, "a whole number from 0");
}

static void store(struct field value, enum field_form form, void *member)
{
	switch (form) {
	case AS_FIELD:
		*(struct field *)member = value;
		break;
	case AS_WHOLE:
		*(uint64_t *)member = field_number(value);
		break;
	case AS_REAL:
		*(double *)member = field_real(value);
		break;
	case AS_BOOL:
		*(bool *)member = field_is_true(value);
		break;
	}
}

static int read_specs(struct field object, bool checks, const struct field_spec *specs,
		      size_t count, void *into, struct error *err)
{
	const char *names[MAX_FIELD_SPECS] = { 0 };
	struct field values[MAX_FIELD_SPECS];
	int result = 0;

	if (count > MAX_FIELD_SPECS)
		abort();
	for (size_t i = 0; i < count; i++) {
		names[i] = specs[i].name;
		values[i] = (struct field){ 0 };
	}
	if (checks)
		result = check_object(object, &(struct search){ names, values, count, 0 }, err);
	else
		field_members(object, names, count, values);
	for (size_t i = 0; i < count; i++) {
		void *member = (char *)into + specs[i].offset;

		store(values[i], specs[i].form, member);
		if (specs[i].is_required && !result)
			result = field_require_whole(values[i], specs[i].name, member, err);
	}
	return result;
}

int field_read(struct field object, const struct field_spec *specs, size_t count, void *into,
	       struct error *err)
{
	return read_specs(object, false, specs, count, into, err);
}

int field_check_and_read(struct field object, const struct field_spec *specs, size_t count,
			 void *into, struct error *err)
{
	return read_specs(object, true, specs, count, into, err);
}
