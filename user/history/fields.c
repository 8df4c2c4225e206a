#include "history/fields.h"

#include <string.h>

#include "base/json_skip.h"

/* Each of these takes a position, and gives the one behind what it skips; NULL passes through. */

static const char *skip_blanks(const char *at, const char *end)
{
	while (at && at < end && (*at == ' ' || *at == '\t' || *at == '\r'))
		at++;
	return at;
}

static const char *skip_mark(const char *at, const char *end, char mark)
{
	at = skip_blanks(at, end);
	return at && at < end && *at == mark ? skip_blanks(at + 1, end) : NULL;
}

static const char *skip_value(const char *at, const char *end)
{
	const char *start = at;

	if (!at || at == end)
		return NULL;
	if (*at == '"')
		return json_skip_string(at, end);
	if (*at == '{' || *at == '[')
		return json_skip_brackets(at, end);
	while (at < end && *at != ',' && *at != '}' && *at != ']' && *at != ' ')
		at++;
	return at > start ? at : NULL;
}

bool field_is(struct field value, const char *text)
{
	return value.length >= 2 && value.at[0] == '"' && value.at[1] == (*text ? *text : '"') &&
	       strlen(text) == value.length - 2 && !memcmp(value.at + 1, text, value.length - 2);
}

bool field_members(struct field object, const char *const *names, size_t count,
		   struct field *values)
{
	const char *end = object.at ? object.at + object.length : NULL;
	const char *at = skip_mark(object.at, end, '{');
	size_t found = 0;

	memset(values, 0, count * sizeof(*values));
	if (skip_mark(at, end, '}') == end)
		return at;
	while (at && found < count) {
		const char *key_end = json_skip_string(at, end),
			   *value = skip_mark(key_end, end, ':');
		const char *value_end = skip_value(value, end);

		if (!value_end)
			return false;
		for (size_t i = 0; i < count; i++) {
			if (values[i].at || !field_is((struct field){ at, key_end - at }, names[i]))
				continue;
			values[i] = (struct field){ value, value_end - value };
			found++;
		}
		at = skip_mark(value_end, end, ',');
		if (!at)
			return skip_mark(value_end, end, '}') == end;
	}
	return at;
}

struct field field_member(struct field object, const char *name)
{
	struct field value;

	field_members(object, &name, 1, &value);
	return value;
}

bool field_next(struct field array, struct field *element)
{
	const char *end = array.at ? array.at + array.length : NULL;
	const char *at = element->at ? skip_mark(element->at + element->length, end, ',')
				     : skip_mark(array.at, end, '[');
	const char *value_end = skip_value(at, end);

	if (value_end)
		*element = (struct field){ at, value_end - at };
	return value_end;
}

bool field_is_true(struct field value)
{
	return value.length && value.at[0] == 't';
}

uint64_t field_number(struct field value)
{
	uint64_t number = 0;

	for (size_t i = 0; i < value.length; i++)
		if (value.at[i] < '0' || value.at[i] > '9' ||
		    __builtin_mul_overflow(number, 10, &number) ||
		    __builtin_add_overflow(number, value.at[i] - '0', &number))
			return 0;
	return number;
}

char *field_text(struct field value, char *out, size_t size)
{
	size_t length = 0;

	for (size_t i = 1; i + 1 < value.length && value.at[0] == '"' && length + 1 < size; i++) {
		if (value.at[i] == '\\' && strchr("\\\"/", value.at[i + 1]))
			i++;
		out[length++] = value.at[i];
	}
	out[length] = '\0';
	return out;
}
