#include "lines/codec.h"

#include "base/timestamp.h"

static struct field value_at(const struct codec *codec, const char *key)
{
	return key ? field_member(codec->in, key) : codec->in;
}

void code_uint(struct codec *codec, const char *key, uint64_t *value)
{
	if (codec->out)
		json_uint(codec->out, key, *value);
	else
		*value = field_number(value_at(codec, key));
}

void code_uint_or_null(struct codec *codec, const char *key, uint64_t *value)
{
	if (codec->out && !*value)
		json_null(codec->out, key);
	else
		code_uint(codec, key, value);
}

void code_bool(struct codec *codec, const char *key, bool *value)
{
	if (codec->out)
		json_bool(codec->out, key, *value);
	else
		*value = field_is_true(value_at(codec, key));
}

void code_time(struct codec *codec, const char *key, uint64_t *realtime_ns)
{
	struct error ignored;
	char text[48];

	if (codec->out)
		json_time(codec->out, key, *realtime_ns);
	else if (parse_utc_timestamp(field_text(value_at(codec, key), text, sizeof(text)),
				     realtime_ns, &ignored))
		codec->has_unknown_word = true;
}

void code_string(struct codec *codec, const char *key, const char **bytes)
{
	struct field value;
	char *copy;

	if (codec->out) {
		json_string(codec->out, key, *bytes ? *bytes : "");
		return;
	}
	value = value_at(codec, key);
	copy = malloc(value.length + 1);
	codec->strings->has_failed |= !copy;
	*bytes = string_pool_add(codec->strings,
				 copy ? field_bytes(value, copy, value.length + 1) : "",
				 WHOLE_STRING);
	free(copy);
}

void code_string_or_null(struct codec *codec, const char *key, const char **bytes)
{
	if (codec->out && !*bytes)
		json_null(codec->out, key);
	else if (codec->out || field_type(value_at(codec, key)) == FIELD_STRING)
		code_string(codec, key, bytes);
}

void code_word(struct codec *codec, const char *key, unsigned int *value, const char *const *words,
	       size_t count)
{
	struct field word;

	if (codec->out) {
		json_string(codec->out, key,
			    *value < count && words[*value] ? words[*value] : words[0]);
		return;
	}
	word = value_at(codec, key);
	for (*value = 0; *value < count; ++*value)
		if (words[*value] && field_is(word, words[*value]))
			return;
	*value = 0;
	codec->has_unknown_word = true;
}

static void read_within(struct codec *codec, struct field in, code_function *code, void *value)
{
	struct field outer = codec->in;

	codec->in = in;
	code(codec, value);
	codec->in = outer;
}

void code_object(struct codec *codec, const char *key, code_function *code, void *value)
{
	if (!codec->out) {
		read_within(codec, value_at(codec, key), code, value);
		return;
	}
	json_begin_object(codec->out, key);
	code(codec, value);
	json_end_object(codec->out);
}

void code_array(struct codec *codec, const char *key, struct coded_array array)
{
	struct field list = codec->out ? (struct field){ 0 } : value_at(codec, key),
		     element = { 0 };
	char *item = array.items;

	if (!codec->out) {
		for (*array.count = 0; *array.count < array.room && field_next(list, &element);
		     ++*array.count, item += array.item_size)
			read_within(codec, element, array.code, item);
		return;
	}
	json_begin_array(codec->out, key);
	for (size_t i = 0; i < *array.count; i++, item += array.item_size) {
		if (array.has_objects)
			code_object(codec, NULL, array.code, item);
		else
			array.code(codec, item);
	}
	json_end_array(codec->out);
}
