#include "cmd/report/json_line.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/json_skip.h"

#define BLANKS " \t\r\n"

static int too_large(struct error *err)
{
	return error_input(err, "a part of it takes more than %d kB, so it is no report",
			   JSON_MAX_PIECE_BYTES >> 10);
}

static int add_to_head(struct json_line *line, const char *text, size_t size, struct error *err)
{
	if (line->head_text.count + size > JSON_MAX_PIECE_BYTES)
		return too_large(err);
	if (!vector_reserve(&line->head_text, size))
		return error_no_memory(err);
	memcpy(line->head_text.items + line->head_text.count, text, size);
	line->head_text.count += size;
	return 0;
}

/* Copies the object with each of its lists as [OFFSET], and moves `at` past it. */
static int copy_head(struct json_line *line, const char **at, struct error *err)
{
	const char *end = line->text + line->length;
	int result = add_to_head(line, (*at)++, 1, err);

	for (char first = 0; !result && first != '}';) {
		const char *next = *at + 1;
		char offset[32];

		if (*at == end)
			return 1;
		first = **at;
		if (first == '"')
			next = json_skip_string(*at, end);
		else if (first == '[' || first == '{')
			next = json_skip_brackets(*at, end);
		if (!next)
			return 1;
		if (first == '[')
			result = add_to_head(
				line, offset,
				snprintf(offset, sizeof(offset), "[%td]", *at - line->text), err);
		else
			result = add_to_head(line, *at, next - *at, err);
		*at = next;
	}
	return result;
}

static const char *skip_any(const struct json_line *line, const char *at, const char *bytes)
{
	while (at < line->text + line->length && *at && strchr(bytes, *at))
		at++;
	return at;
}

static int not_json(struct error *err)
{
	return error_input(err, "it is not valid JSON; remove it");
}

int json_line_parse(struct json_line *line, const char *text, size_t length, struct error *err)
{
	const char *at = text;
	int result;

	json_object_put(line->head);
	line->head = NULL;
	line->head_text.count = 0;
	line->text = text;
	line->length = length;
	if (!line->tokener && !(line->tokener = json_tokener_new()))
		return error_no_memory(err);
	result = copy_head(line, &at, err);
	if (result)
		return result;
	json_tokener_reset(line->tokener);
	line->head = json_tokener_parse_ex(line->tokener, line->head_text.items,
					   (int)line->head_text.count);
	if (!line->head)
		return not_json(err);
	if (skip_any(line, at, BLANKS) != text + length)
		return error_input(err, "text follows its JSON object; keep to one object a line");
	return 0;
}

void json_line_release(struct json_line *line)
{
	json_object_put(line->head);
	if (line->tokener)
		json_tokener_free(line->tokener);
	free(line->head_text.items);
	*line = (struct json_line){ 0 };
}

/* Parses the value at `at`, and moves `at` past it. */
static int parse_element(struct json_line *line, const char **at, json_object **element,
			 struct error *err)
{
	size_t size = MIN((size_t)(line->text + line->length - *at), JSON_MAX_PIECE_BYTES);
	enum json_tokener_error fault;

	json_tokener_reset(line->tokener);
	*element = json_tokener_parse_ex(line->tokener, *at, (int)size);
	fault = json_tokener_get_error(line->tokener);
	*at += json_tokener_get_parse_end(line->tokener);
	if (fault == json_tokener_continue && size == JSON_MAX_PIECE_BYTES)
		return too_large(err);
	return fault == json_tokener_success ? 0 : not_json(err);
}

int json_line_each(struct json_line *line, const char *name,
		   int (*visit)(json_object *element, void *context, struct error *err),
		   void *context, struct error *err)
{
	json_object *list = member(line->head, name, json_type_array);
	uint64_t offset;
	const char *at;
	int result = 0;

	if (!list)
		return 0;
	if (!as_number(json_object_array_get_idx(list, 0), &offset) || offset >= line->length)
		return not_json(err);
	for (at = line->text + offset + 1; !result;) {
		json_object *element;

		at = skip_any(line, at, "," BLANKS);
		if (at == line->text + line->length || *at == ']')
			break;
		result = parse_element(line, &at, &element, err);
		if (!result)
			result = visit(element, context, err);
		json_object_put(element);
	}
	return result;
}

json_object *member(json_object *object, const char *name, json_type type)
{
	json_object *value = json_object_object_get(object, name);

	return json_object_is_type(value, type) ? value : NULL;
}

/* A line that went through jq or a data frame may have 1e+17 or 5.0 for a whole number. */
bool as_number(json_object *value, uint64_t *number)
{
	double real = json_object_get_double(value);

	if (!(real >= 0 && real < 0x1p63))
		return false;
	if (json_object_is_type(value, json_type_int))
		*number = json_object_get_uint64(value);
	else if (json_object_is_type(value, json_type_double) && real == floor(real))
		*number = (uint64_t)real;
	else
		return false;
	return true;
}

int bad_member(const char *name, const char *kind, struct error *err)
{
	return error_input(err, "\"%s\" is missing or not %s; give the lines as wakelat wrote them",
			   name, kind);
}

int read_number(json_object *object, const char *name, uint64_t *number, struct error *err)
{
	return as_number(json_object_object_get(object, name), number)
		       ? 0
		       : bad_member(name, "a whole number from 0", err);
}

uint64_t member_number(json_object *object, const char *name)
{
	uint64_t number = 0;

	as_number(json_object_object_get(object, name), &number);
	return number;
}

double member_real(json_object *object, const char *name)
{
	json_object *value = json_object_object_get(object, name);

	return json_object_is_type(value, json_type_int) ||
			       json_object_is_type(value, json_type_double)
		       ? json_object_get_double(value)
		       : NAN;
}

const char *member_text(json_object *object, const char *name)
{
	const char *text = json_object_get_string(member(object, name, json_type_string));

	return text ? text : "";
}

char *unescape(char bytes[JSON_MAX_NAME_BYTES], const char *text)
{
	size_t used = 0;

	while (*text && used < JSON_MAX_NAME_BYTES - 1) {
		bool escape = text[0] == '\\' && text[1] == 'x' && isxdigit((uint8_t)text[2]) &&
			      isxdigit((uint8_t)text[3]);
		long byte = escape ? strtol((char[]){ text[2], text[3], 0 }, NULL, 16) : 0;

		bytes[used++] = (char)(byte ? byte : *text);
		text += byte ? 4 : 1;
	}
	bytes[used] = '\0';
	return bytes;
}
